package sdk

import (
	"reflect"
	"testing"
	"time"

	"github.com/houstonlsp/houston-lsp/sdk/driverpb"
)

// fill gives every exported field a value that is not zero.
func fill(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case reflect.Struct:
		for _, field := range v.Fields() {
			fill(field)
		}
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case reflect.Map:
		element := reflect.New(v.Type().Elem()).Elem()
		fill(element)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.ValueOf("key"), element)
	case reflect.String:
		v.SetString("text")
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int, reflect.Int64:
		v.SetInt(int64(2 * time.Millisecond))
	default:
		v.SetUint(7)
	}
}

func crosses[Own, Wire any](t *testing.T) {
	var sent Own
	fill(reflect.ValueOf(&sent).Elem())
	if got := driverpb.Convert[Own](driverpb.Convert[*Wire](sent)); !reflect.DeepEqual(got, sent) {
		t.Errorf("a field of %T has no twin on the wire:\n got %+v\nwant %+v", sent, got, sent)
	}
}

func TestEveryFieldCrossesTheWire(t *testing.T) {
	crosses[DescribeRequest, driverpb.DescribeRequest](t)
	crosses[Language, driverpb.Language](t)
	crosses[DiscoverRequest, driverpb.DiscoverRequest](t)
	crosses[Discovery, driverpb.Discovery](t)
	crosses[DiagnoseRequest, driverpb.DiagnoseRequest](t)
	crosses[Verdict, driverpb.Verdict](t)
	crosses[PrepareRequest, driverpb.PrepareRequest](t)
	crosses[Readiness, driverpb.Readiness](t)
	crosses[RenameRequest, driverpb.RenameRequest](t)
	crosses[MoveRequest, driverpb.MoveRequest](t)
	crosses[Change, driverpb.Change](t)
	crosses[Status, driverpb.Status](t)
	crosses[Notification, driverpb.Notification](t)
	crosses[Command, driverpb.Command](t)
	crosses[Output, driverpb.Output](t)
}
