package upcast

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/ext"
	hamba "github.com/hamba/avro/v2"
)

const (
	orderV1 = `Order{order_id: string, cust: string, created_at: timestamp-millis, email: string? = null, status: string,
		channel: Channel(WEB, APP, STORE), currency: string, total: double,
		shipping: Address{street: string, city: string, region: string? = null, zip: string, country: string},
		items: [Item{sku: string, name: string, qty: int, unit_cents: long}],
		coupon: string? = null, gift: boolean, note: string? = null, fax: string? = null}`
	setCents  = "int(math.round(event.total * 100.0))"
	setStatus = "event.status.upperAscii()"
)

var orderRules = []Rule{
	{Name: "total_in_range", Check: "event.total_cents >= 0 && event.total_cents < 100000000"},
	{Name: "has_items", Check: "size(event.items) > 0 && event.items.all(i, i.qty > 0)"},
	{Name: "known_market", Check: "event.currency in ['USD', 'EUR', 'GBP'] && size(event.shipping.country) == 2"},
}

func orderShapes() []string {
	v2 := strings.NewReplacer("cust:", "customer_id:", "total: double", "total_cents: long", "zip", "postcode", ", fax: string? = null", "").Replace(orderV1)
	v3 := strings.NewReplacer("status: string", "status: Status(NEW, PAID, SHIPPED, CANCELLED)", "= null}", `= null, source: string = "legacy"}`).Replace(v2)
	return []string{orderV1, v2, v3}
}

func orderSchemas() (texts []string) {
	for _, shape := range orderShapes() {
		texts = append(texts, avroText(shape))
	}
	return texts
}

var firstOrderMigration = Migration{From: "1", To: "2", Changes: Changes{
	Rename: map[string]string{"cust": "customer_id", "shipping.zip": "shipping.postcode"},
	Set:    map[string]string{"total_cents": setCents},
	Drop:   []string{"fax"},
}}

func orderUpcaster(tb testing.TB) *Upcaster {
	return compile(tb, Spec{
		Migrations: []Migration{
			firstOrderMigration,
			{From: "2", To: "3", Changes: Changes{Set: map[string]string{"status": setStatus}}},
		},
		Contract: &Contract{Rules: orderRules},
	}, orderSchemas()...)
}

// orderEvents mixes the three versions evenly. One order in a hundred breaks a rule.
func orderEvents(tb testing.TB, n int) []Event {
	r, b := rand.New(rand.NewPCG(1, 2)), newBaseline(tb)
	pick := func(choices ...any) any { return choices[r.IntN(len(choices))] }
	events := make([]Event, n)
	for i := range events {
		items := make([]any, 1+r.IntN(5))
		for j := range items {
			items[j] = map[string]any{"sku": fmt.Sprintf("SKU-%06d", r.IntN(1e6)), "name": pick("Espresso grinder, steel", "Café filter papers", "Kettle 1.7 l"), "qty": 1 + r.IntN(4), "unit_cents": r.Int64N(20000)}
		}
		version, cents, status := r.IntN(3), r.Int64N(100000), pick("new", "paid", "shipped", "cancelled").(string)
		if i%100 == 99 {
			cents = -1
		}
		if version == 2 {
			status = strings.ToUpper(status)
		}
		customer, zip := fmt.Sprintf("cust-%07d", r.IntN(1e7)), fmt.Sprint(10000+r.IntN(89999))
		body, err := b.api.Marshal(b.schemas[version], map[string]any{
			"order_id": fmt.Sprintf("ord-%016x", r.Uint64()), "cust": customer, "customer_id": customer,
			"created_at": time.UnixMilli(1796133900000 + int64(i)), "email": pick(nil, customer+"@example.com", customer+"@example.org"),
			"status": status, "channel": pick("WEB", "APP", "STORE"), "currency": pick("USD", "EUR", "GBP"),
			"total": float64(cents) / 100, "total_cents": cents, "items": items, "source": "checkout",
			"shipping": map[string]any{"street": fmt.Sprint(r.IntN(999), " Harbour Street"), "city": "Rotterdam", "region": pick(nil, "Zuid-Holland"), "zip": zip, "postcode": zip, "country": "NL"},
			"coupon":   pick(nil, nil, "WINTER10"), "gift": r.IntN(9) == 0, "note": pick(nil, nil, "Leave it with the neighbours"), "fax": nil,
		})
		if err != nil {
			tb.Fatal(err)
		}
		events[i] = Event{Record: &Record{Value: body}, Version: fmt.Sprint(version + 1), Body: body}
	}
	return events
}

// A baseline does the same job the usual way: it decodes into maps once, changes
// them in place, evaluates precompiled CEL over them, and encodes once.
type baseline struct {
	api           hamba.API
	schemas       []hamba.Schema
	cents, status cel.Program
	rules         []cel.Program
	vars          map[string]any
}

func newBaseline(tb testing.TB) *baseline {
	b := &baseline{api: hamba.Config{DisableBlockSizeHeader: true}.Freeze(), vars: map[string]any{}}
	for _, text := range orderSchemas() {
		s, err := hamba.ParseWithCache(text, "", &hamba.SchemaCache{})
		if err != nil {
			tb.Fatal(err)
		}
		b.schemas = append(b.schemas, s)
	}
	env, err := cel.NewEnv(ext.Strings(), ext.Math(), cel.Variable("event", cel.MapType(cel.StringType, cel.DynType)))
	if err != nil {
		tb.Fatal(err)
	}
	program := func(source string) cel.Program {
		checked, issues := env.Compile(source)
		p, err := env.Program(checked, cel.EvalOptions(cel.OptOptimize))
		if err != nil {
			tb.Fatal(issues, err)
		}
		return p
	}
	b.cents, b.status = program(setCents), program(setStatus)
	for _, r := range orderRules {
		b.rules = append(b.rules, program(r.Check))
	}
	return b
}

func (b *baseline) eval(p cel.Program) any {
	v, _, err := p.Eval(b.vars)
	if err != nil {
		return nil
	}
	return v.Value()
}

func (b *baseline) apply(e *Event) ([]byte, error) {
	var event map[string]any
	version := int(e.Version[0] - '0')
	if err := b.api.Unmarshal(b.schemas[version-1], e.Body, &event); err != nil {
		return nil, err
	}
	b.vars["event"] = event
	if version < 2 {
		shipping := event["shipping"].(map[string]any)
		event["customer_id"], shipping["postcode"], event["total_cents"] = event["cust"], shipping["zip"], b.eval(b.cents)
	}
	if version < 3 {
		event["status"], event["source"] = b.eval(b.status), "legacy"
	}
	for i, rule := range b.rules {
		if b.eval(rule) != true {
			return nil, fmt.Errorf("rule %s failed", orderRules[i].Name)
		}
	}
	return b.api.Marshal(b.schemas[2], event)
}

func BenchmarkOrders(b *testing.B) {
	events, generic := orderEvents(b, 4096), newBaseline(b)
	for i := range events {
		if _, err := generic.apply(&events[i]); (err != nil) != (i%100 == 99) {
			b.Fatalf("event %d: %v", i, err)
		}
	}
	race(b, events, orderUpcaster(b).NewWorker(), generic.apply, bytes.Equal)
}

// race checks that both sides agree, and then times them in turns, so that noise falls on both alike.
func race(b *testing.B, events []Event, w *Worker, generic func(*Event) ([]byte, error), same func(got, want []byte) bool) {
	size := 0
	for i := range events {
		got, err := w.Apply(nil, &events[i])
		want, wantErr := generic(&events[i])
		if (err == nil) != (wantErr == nil) || !same(got.Out, want) {
			b.Fatalf("event %d: got %q (%v), want %q (%v)", i, got.Out, err, want, wantErr)
		}
		size += len(events[i].Body)
	}
	var ours, theirs time.Duration
	var arena []byte
	for b.Loop() {
		start := time.Now()
		arena = arena[:0]
		for i := range events {
			r, _ := w.Apply(arena, &events[i])
			arena = r.Out
		}
		between := time.Now()
		for i := range events {
			_, _ = generic(&events[i])
		}
		ours, theirs = ours+between.Sub(start), theirs+time.Since(between)
	}
	count := float64(b.N * len(events))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(size)/float64(len(events)), "bytes/event")
	b.ReportMetric(float64(ours)/count, "upcast-ns/event")
	b.ReportMetric(float64(theirs)/count, "generic-ns/event")
	b.ReportMetric(float64(theirs)/float64(ours), "times-as-fast")
}

// BenchmarkApply is our side alone, for profiles and allocation counts.
func BenchmarkApply(b *testing.B) {
	events, w := orderEvents(b, 4096), orderUpcaster(b).NewWorker()
	var arena []byte
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		r, _ := w.Apply(arena[:0], &events[i%len(events)])
		arena = r.Out
	}
}
