package driverpb

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"sync"
	"time"
)

// Convert returns a value of package sdk as the wire type that mirrors it, or the other way round.
//
// Fields pair by name, in any letter case. On the wire, a name may end in Json, for
// raw JSON, or in Ms, for a time in milliseconds. A field with no twin is left out.
func Convert[To any](from any) (to To) {
	assign(reflect.ValueOf(&to).Elem(), reflect.ValueOf(from))
	return to
}

func assign(to, from reflect.Value) {
	if from.Kind() == reflect.Pointer {
		from = from.Elem()
	}
	if !from.IsValid() || from.IsZero() && to.Kind() != reflect.Pointer {
		return
	}
	if to.Kind() == reflect.Pointer {
		to.Set(reflect.New(to.Type().Elem()))
		to = to.Elem()
	}
	switch to.Kind() {
	case reflect.Struct:
		for _, twin := range twins(to.Type(), from.Type()) {
			assign(to.Field(twin[0]), from.Field(twin[1]))
		}
	case reflect.Slice:
		assignSlice(to, from)
	case reflect.Map:
		to.Set(reflect.MakeMapWithSize(to.Type(), from.Len()))
		for key, value := range from.Seq2() {
			element := reflect.New(to.Type().Elem()).Elem()
			assign(element, value)
			to.SetMapIndex(key, element)
		}
	case reflect.String:
		to.SetString(Valid(from.String()))
	case reflect.Bool:
		to.SetBool(from.Bool())
	case reflect.Int, reflect.Int32, reflect.Int64:
		assignInteger(to, from)
	case reflect.Uint64:
		to.SetUint(from.Uint())
	default:
		panic(fmt.Sprintf("a %s can't cross the wire", to.Type()))
	}
}

func assignSlice(to, from reflect.Value) {
	if to.Type().Elem().Kind() == reflect.Uint8 {
		to.SetBytes(from.Bytes())
		return
	}
	to.Set(reflect.MakeSlice(to.Type(), from.Len(), from.Len()))
	for i := range from.Len() {
		assign(to.Index(i), from.Index(i))
	}
}

func assignInteger(to, from reflect.Value) {
	n, duration := from.Int(), reflect.TypeFor[time.Duration]()
	switch {
	case from.Type() == duration:
		n = time.Duration(n).Milliseconds()
	case to.Type() == duration:
		n *= int64(time.Millisecond)
	case to.OverflowInt(n):
		n = math.MaxInt32
	}
	to.SetInt(n)
}

var knownTwins sync.Map

// twins returns the indexes of the fields that two types have in common.
func twins(to, from reflect.Type) [][2]int {
	key := [2]reflect.Type{to, from}
	if known, ok := knownTwins.Load(key); ok {
		return known.([][2]int)
	}
	var pairs [][2]int
	for i := range to.NumField() {
		for j := range from.NumField() {
			if to.Field(i).IsExported() && from.Field(j).IsExported() && plainName(to.Field(i)) == plainName(from.Field(j)) {
				pairs = append(pairs, [2]int{i, j})
			}
		}
	}
	knownTwins.Store(key, pairs)
	return pairs
}

func plainName(field reflect.StructField) string {
	return strings.ToLower(strings.TrimSuffix(strings.TrimSuffix(field.Name, "Json"), "Ms"))
}

// Valid guards text that may quote a program's output: protobuf rejects bad UTF-8.
func Valid(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

// NewLists returns the wire form of some strings for each path.
func NewLists(byPath map[string][]string) *Lists {
	lists := &Lists{ByPath: map[string]*Strings{}}
	for path, values := range byPath {
		lists.ByPath[path] = &Strings{Values: values}
	}
	return lists
}

// Map undoes [NewLists].
func (l *Lists) Map() map[string][]string {
	byPath := map[string][]string{}
	for path, list := range l.GetByPath() {
		byPath[path] = list.GetValues()
	}
	return byPath
}
