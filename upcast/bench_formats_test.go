package upcast

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/expr"
)

// The baselines here are given every advantage. They compute in Go and not in
// CEL, and they do not validate, while our side does both.

// ordersIn gives the orders of BenchmarkOrders in another format, with the steps from each version to the third.
func ordersIn(b *testing.B, format string) ([]Event, []Schema, *Upcaster) {
	spec := Spec{To: "3"}
	var schemas []Schema
	for i, text := range orderShapes() {
		s, lacks := spell(format, parseShape(strings.NewReplacer("timestamp-millis", "long", ` = "legacy"`, "").Replace(text)))
		if lacks != "" {
			b.Fatal(lacks)
		}
		schemas, spec.Versions = append(schemas, s), append(spec.Versions, Version{fmt.Sprint(i + 1), s})
	}
	spec.Migrations = []Migration{firstOrderMigration, {From: "2", To: "3", Changes: Changes{Set: map[string]string{"status": setStatus, "source": "'legacy'"}}}}
	u, err := Compile(spec)
	if err != nil {
		b.Fatal(err)
	}
	events, asAvro := orderEvents(b, 4096, 0), orderUpcaster(b)
	for i := range events {
		e, v := &events[i], u.versions[events[i].Version]
		shown, err := asAvro.JSON(e.Version, e.Body)
		if err != nil {
			b.Fatal(err)
		}
		var order map[string]any
		decodeJSON(b, shown, &order)
		order["created_at"] = json.Number(fmt.Sprint(1796133900000 + i))
		var d codec.Doc
		n, err := expr.Example(&d, v.root, order)
		if err != nil {
			b.Fatal(err)
		}
		e.Body = v.format.Append(nil, &d, v.root, n)
	}
	return events, schemas, u
}

func BenchmarkJSONOrders(b *testing.B) {
	events, _, u := ordersIn(b, "JSON")
	generic := func(e *Event) ([]byte, error) {
		var order map[string]any
		if err := json.Unmarshal(e.Body, &order); err != nil {
			return nil, err
		}
		if e.Version < "2" {
			shipping := order["shipping"].(map[string]any)
			order["customer_id"], shipping["postcode"], order["total_cents"] = order["cust"], shipping["zip"], math.Round(order["total"].(float64)*100)
			delete(order, "cust")
			delete(order, "total")
			delete(order, "fax")
			delete(shipping, "zip")
		}
		if e.Version < "3" {
			order["status"], order["source"] = strings.ToUpper(order["status"].(string)), "legacy"
		}
		return json.Marshal(order)
	}
	race(b, events, u.NewWorker(), func(got, want []byte) bool { return reflect.DeepEqual(exactly(b, got), exactly(b, want)) }, rival{"generic", generic})
}

func BenchmarkProtobufOrders(b *testing.B) {
	events, schemas, u := ordersIn(b, "PROTOBUF")
	orders := map[string]protoreflect.MessageDescriptor{}
	for i, s := range schemas {
		orders[fmt.Sprint(i+1)] = compileProto(b, s.Text).Messages().ByName("Order")
	}
	field := func(version string, name protoreflect.Name) protoreflect.FieldDescriptor {
		return orders[version].Fields().ByName(name)
	}
	places := map[protoreflect.FieldDescriptor]protoreflect.FieldDescriptor{}
	placeFields(places, orders["1"], orders["3"])
	placeFields(places, orders["2"], orders["3"])
	total, cents, status, source := field("1", "total"), field("3", "total_cents"), field("3", "status"), field("3", "source")
	oldStatus := map[string]protoreflect.FieldDescriptor{"1": field("1", "status"), "2": field("2", "status")}
	generic := func(e *Event) ([]byte, error) {
		old := dynamicpb.NewMessage(orders[e.Version])
		if err := proto.Unmarshal(e.Body, old); err != nil {
			return nil, err
		}
		if e.Version == "3" {
			return proto.Marshal(old)
		}
		order := dynamicpb.NewMessage(orders["3"])
		if copyFields(places, old, order); e.Version == "1" {
			order.Set(cents, protoreflect.ValueOfInt64(int64(math.Round(old.Get(total).Float()*100))))
		}
		symbol := protoreflect.Name(strings.ToUpper(old.Get(oldStatus[e.Version]).String()))
		order.Set(status, protoreflect.ValueOfEnum(status.Enum().Values().ByName(symbol).Number()))
		order.Set(source, protoreflect.ValueOfString("legacy"))
		return proto.Marshal(order)
	}
	race(b, events, u.NewWorker(), func(got, want []byte) bool {
		x, errX := unmarshal(orders["3"], got, proto.UnmarshalOptions{})
		y, errY := unmarshal(orders["3"], want, proto.UnmarshalOptions{})
		return errX == nil && errY == nil && proto.Equal(x, y)
	}, rival{"generic", generic})
}

// placeFields finds, once, the new field that each old one is copied to.
func placeFields(places map[protoreflect.FieldDescriptor]protoreflect.FieldDescriptor, old, next protoreflect.MessageDescriptor) {
	renames := strings.NewReplacer("customer_id", "customer_id", "cust", "customer_id", "zip", "postcode")
	for i := range old.Fields().Len() {
		from := old.Fields().Get(i)
		if to := next.Fields().ByName(protoreflect.Name(renames.Replace(string(from.Name())))); to != nil && to.Kind() == from.Kind() {
			if places[from] = to; from.Message() != nil {
				placeFields(places, from.Message(), to.Message())
			}
		}
	}
}

func copyFields(places map[protoreflect.FieldDescriptor]protoreflect.FieldDescriptor, old, next protoreflect.Message) {
	for from, v := range old.Range {
		switch to := places[from]; {
		case to == nil:
		case to.IsList():
			items := next.Mutable(to).List()
			for i := range v.List().Len() {
				copyFields(places, v.List().Get(i).Message(), items.AppendMutable().Message())
			}
		case to.Message() != nil:
			copyFields(places, v.Message(), next.Mutable(to).Message())
		default:
			next.Set(to, v)
		}
	}
}
