package upcast

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/ext"
	hamba "github.com/hamba/avro/v2"
	"github.com/twmb/avro"
)

// An array is one block with no size, as other codecs write it.
var hambaAPI = hamba.Config{DisableBlockSizeHeader: true, BlockLength: math.MaxInt32}.Freeze()

func hambaSchemas(tb testing.TB) (schemas []hamba.Schema) {
	for _, text := range orderSchemas() {
		s, err := hamba.ParseWithCache(text, "", &hamba.SchemaCache{})
		if err != nil {
			tb.Fatal(err)
		}
		schemas = append(schemas, s)
	}
	return schemas
}

// A genericBaseline does the same job the usual way: it decodes into maps once, changes
// them in place, evaluates precompiled CEL over them, and encodes once. Its codec is
// twmb/avro, which is faster with maps than hamba's.
type genericBaseline struct {
	schemas       []*avro.Schema
	out           []byte
	cents, status cel.Program
	rules         []cel.Program
	vars          map[string]any
}

func newGenericBaseline(tb testing.TB) *genericBaseline {
	b := &genericBaseline{vars: map[string]any{}}
	for _, text := range orderSchemas() {
		b.schemas = append(b.schemas, avro.MustParse(text))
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

func (b *genericBaseline) eval(p cel.Program) any {
	v, _, err := p.Eval(b.vars)
	if err != nil {
		return nil
	}
	return v.Value()
}

// apply returns bytes that last until the next call.
func (b *genericBaseline) apply(e *Event) (_ []byte, err error) {
	var event map[string]any
	version := int(e.Version[0] - '0')
	if _, err := b.schemas[version-1].Decode(e.Body, &event); err != nil {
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
	b.out, err = b.schemas[2].AppendEncode(b.out[:0], event)
	return b.out, err
}

// A typedOrder has the fields of every version, so that nothing is copied from struct to struct.
type typedOrder struct {
	OrderID    string       `avro:"order_id"`
	Cust       string       `avro:"cust"`
	CustomerID string       `avro:"customer_id"`
	CreatedAt  int64        `avro:"created_at"`
	Email      *string      `avro:"email"`
	Status     string       `avro:"status"`
	Channel    string       `avro:"channel"`
	Currency   string       `avro:"currency"`
	Total      float64      `avro:"total"`
	TotalCents int64        `avro:"total_cents"`
	Shipping   typedAddress `avro:"shipping"`
	Items      []typedItem  `avro:"items"`
	Coupon     *string      `avro:"coupon"`
	Gift       bool         `avro:"gift"`
	Note       *string      `avro:"note"`
	Source     string       `avro:"source"`
}

type typedAddress struct {
	Street   string  `avro:"street"`
	City     string  `avro:"city"`
	Region   *string `avro:"region"`
	Zip      string  `avro:"zip"`
	Postcode string  `avro:"postcode"`
	Country  string  `avro:"country"`
}

type typedItem struct {
	SKU       string `avro:"sku"`
	Name      string `avro:"name"`
	Qty       int32  `avro:"qty"`
	UnitCents int64  `avro:"unit_cents"`
}

// A typedBaseline is the migration and the rules written by hand, for speed. It reuses its
// reader, its writer and its struct, and allocates only hamba's slabs of text.
type typedBaseline struct {
	schemas  []hamba.Schema
	reader   *hamba.Reader
	writer   *hamba.Writer
	order    typedOrder
	nullable [4]string // for the order's pointers, or hamba would allocate after each null
}

func newTypedBaseline(tb testing.TB) *typedBaseline {
	return &typedBaseline{
		schemas: hambaSchemas(tb),
		reader:  hamba.NewReader(nil, 0, hamba.WithReaderConfig(hambaAPI)),
		writer:  hamba.NewWriter(nil, 1024, hamba.WithWriterConfig(hambaAPI)),
	}
}

var (
	typedStatuses = []string{"NEW", "PAID", "SHIPPED", "CANCELLED"}
	errTypedOrder = errors.New("the order is refused")
)

// apply returns bytes that last until the next call.
func (b *typedBaseline) apply(e *Event) ([]byte, error) {
	o, version := &b.order, int(e.Version[0]-'0')
	o.Items, o.Email, o.Coupon, o.Note, o.Shipping.Region = o.Items[:0], &b.nullable[0], &b.nullable[1], &b.nullable[2], &b.nullable[3]
	b.reader.Error, b.writer.Error = nil, nil
	if b.reader.Reset(e.Body).ReadVal(b.schemas[version-1], o); b.reader.Error != nil {
		return nil, b.reader.Error
	}
	if version < 2 {
		o.CustomerID, o.Shipping.Postcode, o.TotalCents = o.Cust, o.Shipping.Zip, int64(math.Round(o.Total*100))
	}
	if version < 3 {
		i := slices.IndexFunc(typedStatuses, func(s string) bool { return len(s) == len(o.Status) && strings.EqualFold(s, o.Status) })
		if i < 0 {
			return nil, errTypedOrder
		}
		o.Status, o.Source = typedStatuses[i], "legacy"
	}
	if !o.keepsRules() {
		return nil, errTypedOrder
	}
	b.writer.Reset(nil)
	b.writer.WriteVal(b.schemas[2], o)
	return b.writer.Buffer(), b.writer.Error
}

func (o *typedOrder) keepsRules() bool {
	for i := range o.Items {
		if o.Items[i].Qty <= 0 {
			return false
		}
	}
	return o.TotalCents >= 0 && o.TotalCents < 100000000 && len(o.Items) > 0 &&
		(o.Currency == "USD" || o.Currency == "EUR" || o.Currency == "GBP") && utf8.RuneCountInString(o.Shipping.Country) == 2
}
