package e2e

import (
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/reprise-stream/reprise/internal/sandbox"
	"github.com/reprise-stream/reprise/internal/testenv"
	"github.com/reprise-stream/reprise/plans"
)

// order has the fields of all three versions in plans/orders.
type order struct {
	ID         string  `avro:"order_id"`
	Cust       string  `avro:"cust"`
	CustomerID string  `avro:"customer_id"`
	CreatedAt  int64   `avro:"created_at"`
	Email      *string `avro:"email"`
	Status     string  `avro:"status"`
	Channel    string  `avro:"channel"`
	Currency   string  `avro:"currency"`
	Total      float64 `avro:"total"`
	TotalCents int64   `avro:"total_cents"`
	Shipping   struct {
		Street   string  `avro:"street"`
		City     string  `avro:"city"`
		Region   *string `avro:"region"`
		Zip      string  `avro:"zip"`
		Postcode string  `avro:"postcode"`
		Country  string  `avro:"country"`
	} `avro:"shipping"`
	Items  []orderItem `avro:"items"`
	Coupon *string     `avro:"coupon"`
	Gift   bool        `avro:"gift"`
	Note   *string     `avro:"note"`
	Fax    *string     `avro:"fax"`
	Source string      `avro:"source"`
}

type orderItem struct {
	SKU       string `avro:"sku"`
	Name      string `avro:"name"`
	Qty       int32  `avro:"qty"`
	UnitCents int64  `avro:"unit_cents"`
}

// certify does in plain Go what the example's plan and contract declare. It
// returns the order as version 3, or the reason to reject it.
func certify(codec *avro.Schema, version int, body []byte) (o order, reason string) {
	if rest, err := codec.Decode(body, &o); err != nil || len(rest) > 0 {
		return o, "decode"
	}
	if version == 1 {
		o.CustomerID, o.Shipping.Postcode, o.TotalCents = o.Cust, o.Shipping.Zip, int64(math.Round(o.Total*100))
	}
	if version < 3 {
		o.Status, o.Source = strings.ToUpper(o.Status), "legacy"
	}
	switch {
	case !slices.Contains([]string{"NEW", "PAID", "SHIPPED", "CANCELLED"}, o.Status):
		return o, "upcast"
	case o.TotalCents < 0 || o.TotalCents >= 100_000_000:
		return o, "rule:total_in_range"
	case len(o.Items) == 0 || slices.ContainsFunc(o.Items, func(i orderItem) bool { return i.Qty <= 0 }):
		return o, "rule:has_items"
	case !slices.Contains([]string{"EUR", "GBP", "USD"}, o.Currency) || len([]rune(o.Shipping.Country)) != 2:
		return o, "rule:known_market"
	}
	return o, ""
}

// A rebuild is the outcome that the example plan must have.
type rebuild struct {
	summary  summary
	target   []record
	rejected []rejection
}

func (w *world) example(name string) string {
	text, err := fs.ReadFile(plans.FS, "orders/"+name)
	must(w.t, err)
	return string(text)
}

// writeOrdersPlan writes the example as rebuild.yaml, under this world's names.
func (w *world) writeOrdersPlan() {
	names := strings.NewReplacer("orders.raw", "$SOURCE", "orders.certified", "$TARGET", "orders.quarantine", "$REJECTS", "orders-rebuild", "$JOB")
	w.write("rebuild.yaml", names.Replace(w.example("rebuild.yaml")))
	w.write("order.contract.yaml", w.example("order.contract.yaml"))
	w.env["ARCHIVE"] = w.archive
}

// seedOrders sets the example up with n of the sandbox's orders.
func (w *world) seedOrders(n int) rebuild {
	w.t.Helper()
	return w.seedOrdersBy(n, func(orders []record) []record { return w.kafka.produce(w.source, orders...) })
}

// seedOrdersBy leaves it to produce to put the orders in the source.
func (w *world) seedOrdersBy(n int, produce func([]record) []record) rebuild {
	w.t.Helper()
	w.writeOrdersPlan()
	w.createTopics(3)
	// The sandbox's topic names are fixed, so its orders come by way of a cluster of their own.
	scratch := connect(w.t, testenv.FakeKafka(w.t))
	defer scratch.Fake.Close()
	seeded, err := sandbox.SeedOrders(w.t.Context(), []string{scratch.Broker}, w.registry.URL(), n)
	must(w.t, err)

	want := w.expectRebuild(produce(scratch.read("orders.raw")))
	if want.summary.Rejected != seeded.Bad || len(want.summary.Reasons) != 4 || len(want.summary.Versions) != 3 {
		w.t.Fatalf("seeded %+v, which does not fit %+v", seeded, want.summary)
	}
	return want
}

func (w *world) expectRebuild(raw []record) rebuild {
	var writers []schema // by version, from 0
	for version := 1; version <= 3; version++ {
		writers = append(writers, w.registry.register(w.source+"-value", strings.TrimSpace(w.example(fmt.Sprintf("order-v%d.avsc", version)))))
	}
	want := rebuild{summary: summary{Reasons: map[string]int{}, Versions: map[string]int{}}}
	for _, r := range raw {
		id, body, err := new(sr.ConfluentHeader).DecodeID(r.Value)
		must(w.t, err)
		version := 1 + slices.IndexFunc(writers, func(s schema) bool { return s.id == id })
		want.summary.Versions[strconv.Itoa(version)]++
		if o, reason := certify(writers[version-1].codec, version, body); reason != "" {
			want.rejected = append(want.rejected, rejection{r, reason})
			want.summary.Reasons[reason]++
		} else {
			r.Value = writers[2].encode(&o) // one registry gives one schema the same id under any subject
			want.target = append(want.target, r)
		}
	}
	want.summary.Published, want.summary.Rejected = len(want.target), len(want.rejected)
	return want
}

func (w *world) wantRebuilt(want rebuild) {
	w.t.Helper()
	w.wantTarget(want.target)
	w.wantRejects(want.rejected...)
}
