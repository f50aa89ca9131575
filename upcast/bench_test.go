package upcast

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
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

// breaksRule picks one order in a hundred.
func breaksRule(i int) bool { return i%100 == 99 }

// orderEvents mixes the three versions evenly.
func orderEvents(tb testing.TB, n, extraItems int) []Event {
	r, schemas := rand.New(rand.NewPCG(1, 2)), hambaSchemas(tb)
	pick := func(choices ...any) any { return choices[r.IntN(len(choices))] }
	events := make([]Event, n)
	for i := range events {
		items := make([]any, 1+r.IntN(5)+extraItems)
		for j := range items {
			items[j] = map[string]any{"sku": fmt.Sprintf("SKU-%06d", r.IntN(1e6)), "name": pick("Espresso grinder, steel", "Café filter papers", "Kettle 1.7 l"), "qty": 1 + r.IntN(4), "unit_cents": r.Int64N(20000)}
		}
		version, cents, status := r.IntN(3), r.Int64N(100000), pick("new", "paid", "shipped", "cancelled").(string)
		if breaksRule(i) {
			cents = -1
		}
		if version == 2 {
			status = strings.ToUpper(status)
		}
		customer, zip := fmt.Sprintf("cust-%07d", r.IntN(1e7)), fmt.Sprint(10000+r.IntN(89999))
		body, err := hambaAPI.Marshal(schemas[version], map[string]any{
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

// BenchmarkOrders races the orders, and ones with enough items to be larger, against both baselines.
func BenchmarkOrders(b *testing.B) {
	for _, size := range []struct {
		name               string
		events, extraItems int
	}{{"250B", 4096, 0}, {"1KiB", 1024, 23}, {"100KiB", 100, 2850}} {
		b.Run(size.name, func(b *testing.B) {
			events, typed := orderEvents(b, size.events, size.extraItems), newTypedBaseline(b)
			for i := range events {
				if _, err := typed.apply(&events[i]); (err != nil) != breaksRule(i) {
					b.Fatalf("event %d: %v", i, err)
				}
			}
			race(b, events, orderUpcaster(b).NewWorker(), bytes.Equal, rival{"typed", typed.apply}, rival{"generic", newGenericBaseline(b).apply})
		})
	}
}

// A rival is another way to do a Worker's job.
type rival struct {
	name  string
	apply func(*Event) ([]byte, error)
}

// race checks that all sides agree, and then times them on one core, in turns, so that noise falls on all alike.
func race(b *testing.B, events []Event, w *Worker, same func(got, want []byte) bool, rivals ...rival) {
	size := 0
	for i := range events {
		got, err := w.Apply(nil, &events[i])
		for _, r := range rivals {
			if want, wantErr := r.apply(&events[i]); (err == nil) != (wantErr == nil) || !same(got.Out, want) {
				b.Fatalf("event %d: got %q (%v), and %s gives %q (%v)", i, got.Out, err, r.name, want, wantErr)
			}
		}
		size += len(events[i].Body)
	}
	var out []byte
	sides := append([]rival{{"upcast", func(e *Event) ([]byte, error) {
		r, err := w.Apply(out[:0], e)
		out = r.Out
		return out, err
	}}}, rivals...)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	turns := make([][]time.Duration, len(sides))
	for b.Loop() {
		for i, side := range sides {
			turns[i] = append(turns[i], side.turn(events))
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(size)/float64(len(events)), "bytes/event")
	for i, side := range sides {
		b.ReportMetric(median(turns[i])/float64(len(events)), side.name+"-ns/event")
		if i > 0 {
			b.ReportMetric(median(turns[i])/median(turns[0]), "times-"+side.name)
		}
	}
}

func (r rival) turn(events []Event) time.Duration {
	runtime.GC() // no side pays for another's garbage
	start := time.Now()
	for i := range events {
		_, _ = r.apply(&events[i])
	}
	return time.Since(start)
}

func median(turns []time.Duration) float64 {
	slices.Sort(turns)
	return float64(turns[len(turns)/2])
}

// BenchmarkApply is our side alone, for profiles and allocation counts.
func BenchmarkApply(b *testing.B) {
	events, w := orderEvents(b, 4096, 0), orderUpcaster(b).NewWorker()
	var arena []byte
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		r, _ := w.Apply(arena[:0], &events[i%len(events)])
		arena = r.Out
	}
}
