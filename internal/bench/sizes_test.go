//go:build integration

package bench

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/kgo"
)

// enlarged returns a rig whose orders have enough items to be of that size, and are so many
// fewer that they take the same bytes in all.
func (r *rig) enlarged(b *testing.B, size int) *rig {
	const usualSize, badEvery = 200, 125
	large := *r
	large.feed = feed{topic: r.newTopic(b, "large", partitions), rebuilt: new(digest)}
	g := grower{B: b, Rand: rand.New(rand.NewPCG(1, 2)), schemas: r.schemas(b)}
	r.fill(b, large.topic, func(yield func(*kgo.Record) bool) {
		for order := range r.read(b, r.topic, r.total) {
			if order.Offset%int64(size/usualSize) != 0 {
				continue
			}
			number, err := strconv.Atoi(strings.TrimPrefix(string(order.Key), "ord-"))
			check(b, err)
			if large.total++; number%badEvery != 0 {
				large.good++
			}
			if order.Value = g.grow(order.Value, size); !yield(order) {
				return
			}
		}
	})
	r.run(b, r.store, "archive run --archive %s --topic %s", lake, large.topic)
	return &large
}

// schemas returns the orders' schemas by id.
func (r *rig) schemas(b *testing.B) map[uint32]*avro.Schema {
	schemas := map[uint32]*avro.Schema{}
	for version := 1; version <= 3; version++ {
		registered, _ := r.registry.GetSchema(rawTopic+"-value", version)
		schema, err := avro.Parse(registered.Schema.Schema)
		check(b, err)
		schemas[uint32(registered.ID)] = schema
	}
	return schemas
}

type grower struct {
	*testing.B
	*rand.Rand
	schemas map[uint32]*avro.Schema
}

type item struct {
	SKU       string `avro:"sku"`
	Name      string `avro:"name"`
	Qty       int32  `avro:"qty"`
	UnitCents int64  `avro:"unit_cents"`
}

var itemNames = []string{"Espresso grinder, steel", "Café filter papers", "Kettle 1.7 l", "Linen tea towel"}

// grow adds items to a framed order.
func (g grower) grow(value []byte, size int) []byte {
	const prefix, perItem = 5, 32
	schema := g.schemas[binary.BigEndian.Uint32(value[1:])]
	var order map[string]any
	_, err := schema.Decode(value[prefix:], &order)
	check(g.B, err)
	items, _ := order["items"].([]any)
	for range (size - len(value)) / perItem {
		items = append(items, item{fmt.Sprintf("SKU-%05d", g.IntN(1e5)), itemNames[g.IntN(len(itemNames))], 1 + g.Int32N(4), g.Int64N(20_000)})
	}
	order["items"] = items
	grown, err := schema.AppendEncode(value[:prefix:prefix], order)
	check(g.B, err)
	return grown
}
