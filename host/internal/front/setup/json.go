package setup

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/houstonlsp/houston-lsp/host/internal/settings"
)

// A document is a JSON file with its comments and layout. hujson's own Patch
// and Format would lay the whole file out anew.
type document struct {
	top             *hujson.Object
	newline, indent string
	changed         bool
}

var firstIndent = regexp.MustCompile(`(?m)^[ \t]+`)

func editJSON(source, newline string, edit func(*document) error) (string, error) {
	value, err := settings.ParseJSON([]byte(source))
	if err != nil {
		return "", err
	}
	top, ok := value.Value.(*hujson.Object)
	if !ok {
		return "", errors.New("it does not hold a JSON object")
	}
	d := &document{top: top, newline: newline, indent: "  "}
	if len(top.Members) > 0 {
		if lead := firstIndent.FindAll(top.Members[0].Name.BeforeExtra, -1); lead != nil {
			d.indent = string(lead[len(lead)-1])
		}
	}
	if err := edit(d); err != nil || !d.changed {
		return source, err
	}
	edited := string(value.Pack())
	if strings.TrimSpace(source) != "" && !strings.HasSuffix(source, "\n") {
		edited = strings.TrimSuffix(edited, "\n") // the parser needed it
	}
	if strings.TrimSpace(edited) == "{}" {
		return "", nil
	}
	return edited, nil
}

func indexOf(object *hujson.Object, key string) int {
	// The last of two counts, as in JavaScript.
	for i, member := range slices.Backward(object.Members) {
		if member.Name.Value.(hujson.Literal).String() == key {
			return i
		}
	}
	return -1
}

// child returns the object or array at a key, and adds the empty one if asked to. Depth is the key's.
func child[T hujson.Object | hujson.Array](d *document, object *hujson.Object, key string, depth int, create bool) (*T, error) {
	i := indexOf(object, key)
	if i < 0 && !create {
		return nil, nil
	} else if i < 0 {
		d.addMember(object, key, any(new(T)).(hujson.ValueTrimmed), depth)
		i = len(object.Members) - 1
	}
	found, ok := any(object.Members[i].Value.Value).(*T)
	if !ok {
		return nil, fmt.Errorf("%q does not hold what the agent expects there", key)
	}
	return found, nil
}

// makeRoom returns what goes before a new last item. Comments that followed the
// old last item stay with it, and the bracket stays as it was, for a removal to restore.
func (d *document) makeRoom(closing *hujson.Extra, items, depth int) hujson.Extra {
	d.changed = true
	comments := bytes.TrimRight(*closing, " \t\r\n")
	lead := hujson.Extra(string(comments) + d.newline + strings.Repeat(d.indent, depth))
	*closing = (*closing)[len(comments):]
	if items == 0 && !bytes.ContainsRune(*closing, '\n') {
		*closing = hujson.Extra(d.newline + strings.Repeat(d.indent, depth-1))
	}
	return lead
}

// closeGap is the reverse: it keeps the comments in what stood before a removed item.
func (d *document) closeGap(lead hujson.Extra, next *hujson.Extra, emptied bool) {
	d.changed = true
	comments := bytes.TrimRight(lead, " \t\r\n")
	if len(comments) > 0 && !bytes.ContainsRune(*next, '\n') {
		*next = slices.Concat([]byte(d.newline), *next)
	}
	*next = slices.Concat(comments, *next)
	if emptied && len(bytes.TrimSpace(*next)) == 0 {
		*next = nil
	}
}

func (d *document) addMember(object *hujson.Object, key string, value hujson.ValueTrimmed, depth int) {
	member := hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: d.makeRoom(&object.AfterExtra, len(object.Members), depth), Value: hujson.String(key)},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: value},
	}
	if n := len(object.Members); n > 0 && object.Members[n-1].Value.AfterExtra != nil {
		member.Value.AfterExtra = hujson.Extra{} // keeps the trailing comma
	}
	object.Members = append(object.Members, member)
}

func (d *document) removeMember(object *hujson.Object, key string) {
	if i := indexOf(object, key); i >= 0 {
		next := &object.AfterExtra
		if i+1 < len(object.Members) {
			next = &object.Members[i+1].Name.BeforeExtra
		} else if i > 0 && object.Members[i].Value.AfterExtra != nil {
			object.Members[i-1].Value.AfterExtra = append(hujson.Extra{}, object.Members[i-1].Value.AfterExtra...)
		}
		d.closeGap(object.Members[i].Name.BeforeExtra, next, len(object.Members) == 1)
		object.Members = slices.Delete(object.Members, i, i+1)
	}
}

func (d *document) removeElement(array *hujson.Array, i int) {
	next := &array.AfterExtra
	if i+1 < len(array.Elements) {
		next = &array.Elements[i+1].BeforeExtra
	} else if i > 0 && array.Elements[i].AfterExtra != nil {
		array.Elements[i-1].AfterExtra = append(hujson.Extra{}, array.Elements[i-1].AfterExtra...)
	}
	d.closeGap(array.Elements[i].BeforeExtra, next, len(array.Elements) == 1)
	array.Elements = slices.Delete(array.Elements, i, i+1)
}

func (d *document) render(v any, depth int) hujson.ValueTrimmed {
	data, _ := json.MarshalIndent(v, strings.Repeat(d.indent, depth), d.indent)
	value, _ := hujson.Parse(bytes.ReplaceAll(data, []byte("\n"), []byte(d.newline)))
	return value.Value
}
