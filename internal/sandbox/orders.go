package sandbox

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"strings"
	"time"
)

// An order has the fields of all three versions; each schema takes its own.
type order struct {
	ID         string    `avro:"order_id"`
	Cust       string    `avro:"cust"`
	CustomerID string    `avro:"customer_id"`
	CreatedAt  time.Time `avro:"created_at"`
	Email      *string   `avro:"email"`
	Status     string    `avro:"status"`
	Channel    string    `avro:"channel"`
	Currency   string    `avro:"currency"`
	Total      float64   `avro:"total"`
	TotalCents int64     `avro:"total_cents"`
	Shipping   address   `avro:"shipping"`
	Items      []item    `avro:"items"`
	Coupon     *string   `avro:"coupon"`
	Gift       bool      `avro:"gift"`
	Note       *string   `avro:"note"`
	Fax        *string   `avro:"fax"`
	Source     string    `avro:"source"`

	version int
	bad     bool
}

type address struct {
	Street   string  `avro:"street"`
	City     string  `avro:"city"`
	Region   *string `avro:"region"`
	Zip      string  `avro:"zip"`
	Postcode string  `avro:"postcode"`
	Country  string  `avro:"country"`
}

type item struct {
	SKU       string `avro:"sku"`
	Name      string `avro:"name"`
	Qty       int32  `avro:"qty"`
	UnitCents int64  `avro:"unit_cents"`
}

var catalogue = []item{
	{SKU: "KIT-0210", Name: "Cast iron pan", UnitCents: 3995},
	{SKU: "KIT-0417", Name: "Pour-over kettle", UnitCents: 5450},
	{SKU: "KIT-0533", Name: "Espresso cup", UnitCents: 829},
	{SKU: "OFF-1108", Name: "Dotted notebook", UnitCents: 1299},
	{SKU: "OFF-1264", Name: "Desk lamp", UnitCents: 6790},
	{SKU: "OUT-2071", Name: "Water bottle", UnitCents: 1999},
	{SKU: "OUT-2350", Name: "Rain jacket", UnitCents: 12900},
	{SKU: "TEC-3012", Name: "USB-C cable", UnitCents: 1115},
}

type market struct {
	currency string
	address
}

var markets = []market{
	{"USD", address{Street: "Alder Street", City: "Portland", Region: new("OR"), Postcode: "97205", Country: "US"}},
	{"USD", address{Street: "Lake Avenue", City: "Duluth", Region: new("MN"), Postcode: "55802", Country: "US"}},
	{"GBP", address{Street: "Canal Road", City: "Leeds", Postcode: "LS12 2AA", Country: "GB"}},
	{"EUR", address{Street: "Mühlenweg", City: "Köln", Postcode: "50827", Country: "DE"}},
	{"EUR", address{Street: "Rue des Lilas", City: "Nantes", Postcode: "44000", Country: "FR"}},
}

// Every badEvery-th order has the next of these flaws, which plans/orders/mended.yaml mends.
const badEvery = 125

var flaws = []func(*order){
	func(o *order) { o.TotalCents, o.version = -o.TotalCents, 2 },
	func(o *order) { o.Items[0].Qty, o.version = 0, 1 },
	func(o *order) { o.Currency, o.version = strings.ToLower(o.Currency), 3 },
	func(o *order) { o.Status, o.version = "on_hold", min(o.version, 2) }, // version 3 could not say it
}

// orders yields n orders, oldest first, spread over the history that ends at now.
func orders(n int, now time.Time) iter.Seq[*order] {
	return func(yield func(*order) bool) {
		d := dice{rand.New(rand.NewPCG(1, 2))}
		for i := range n {
			progress := float64(i) / float64(n)
			o := d.order()
			o.ID = fmt.Sprintf("ord-%07d", i+1)
			o.CreatedAt = now.Add(-time.Duration((1 - progress) * float64(history))).Truncate(time.Millisecond)
			o.version = d.version(progress)
			if o.bad = (i+1)%badEvery == 0; o.bad {
				flaws[i/badEvery%len(flaws)](o)
			}
			o.fillOldFields()
			if !yield(o) {
				return
			}
		}
	}
}

// fillOldFields says the same things the way that earlier versions did.
func (o *order) fillOldFields() {
	o.Cust, o.Shipping.Zip, o.Total = o.CustomerID, o.Shipping.Postcode, float64(o.TotalCents)/100
	if o.version < latestVersion {
		o.Status = strings.ToLower(o.Status)
	}
}

type dice struct{ *rand.Rand }

// version models two gradual roll-outs, during which neighbours overlap.
func (d dice) version(progress float64) int {
	switch progress += (d.Float64() - 0.5) / 5; {
	case progress < 0.4:
		return 1
	case progress < 0.75:
		return 2
	}
	return 3
}

func (d dice) order() *order {
	customer := fmt.Sprintf("c-%04d", d.IntN(10000))
	m := markets[d.IntN(len(markets))]
	m.Street = fmt.Sprintf("%d %s", 1+d.IntN(180), m.Street)
	o := &order{
		CustomerID: customer,
		Email:      d.maybe(80, customer+"@example.com"),
		Status:     d.oneOf("NEW", "PAID", "PAID", "SHIPPED", "SHIPPED", "CANCELLED"),
		Channel:    d.oneOf("WEB", "WEB", "APP", "STORE"),
		Currency:   m.currency,
		Shipping:   m.address,
		Coupon:     d.maybe(15, d.oneOf("WELCOME10", "FREESHIP")),
		Gift:       d.IntN(10) == 0,
		Note:       d.maybe(10, d.oneOf("Leave at the door", "Ring twice", "No invoice in the parcel")),
		Fax:        d.maybe(2, "+1 503 555 0142"),
		Source:     "checkout",
	}
	for _, i := range d.Perm(len(catalogue))[:1+d.IntN(4)] {
		line := catalogue[i]
		line.Qty = 1 + d.Int32N(3)
		o.Items = append(o.Items, line)
		o.TotalCents += int64(line.Qty) * line.UnitCents
	}
	return o
}

func (d dice) oneOf(choices ...string) string { return choices[d.IntN(len(choices))] }

func (d dice) maybe(percent int, s string) *string {
	if d.IntN(100) < percent {
		return &s
	}
	return nil
}
