package model

import (
	"fmt"
	"slices"
	"strings"
)

// The topics of a story.
const (
	Source   = "orders"
	Target   = "orders.certified"
	Rejects  = "orders.quarantine"
	Restored = "orders.restored"
)

// Early is how many of a history's waves come before any replay starts.
const Early = 3

// A History is all that is produced to the source.
type History struct {
	Partitions int32
	Format     Format
	Versions   []*Version
	Waves      []Wave
	Bulky      bool // its records are large enough to fill a small memory budget

	orders []order // those that are committed and not lost, as they were produced
}

// A Wave is records that are produced together.
type Wave struct {
	Records []Record
	Ending  Ending
	Ends    []int64 // of each partition, after it
}

// An Ending is what becomes of a wave.
type Ending int

// Kafka deletes a lost wave before any archiver has seen it.
const (
	Plain Ending = iota
	Committed
	Aborted
	Lost
)

// An order is a record of the source, and what its value means.
type order struct {
	Record
	wave    int
	version int    // an index; -1 unless the value has a known id
	event   event  // nil unless the value is sound
	flaw    string // the reason for which a plan that decodes rejects it
}

// NewHistory makes one up. Its first wave and its last early one have records in every
// partition, and those of the latter are not old.
func NewHistory(d Dice, gap bool) *History {
	h := &History{Partitions: Pick[int32](d, 1, 1, 2, 2, 3), Format: Pick(d, Avro, Avro, Avro, JSON, Raw), Bulky: d.Percent(12)}
	h.Versions = d.lineage(h.Format)
	endings := []Ending{Plain}
	if d.Percent(40) {
		endings = []Ending{Plain, Committed, Committed, Aborted}
	}
	ends := make([]int64, h.Partitions)
	for i := range Early + d.Between(0, 2) {
		w := Wave{Ending: Pick(d, endings...)}
		if i == 1 && gap {
			w.Ending = Lost
		} else if w.Ending == Aborted && (i == 0 || i == Early-1) {
			w.Ending = Committed
		}
		h.fill(d, &w, i, ends)
		h.Waves = append(h.Waves, w)
	}
	return h
}

func (h *History) fill(d Dice, w *Wave, wave int, ends []int64) {
	before := slices.Clone(ends)
	for i := range int32(d.Between(3, 20)) {
		o := h.newOrder(d)
		o.wave, o.Partition = wave, d.Int32N(h.Partitions)
		if i < h.Partitions && (wave == 0 || wave == Early-1) {
			o.Partition = i
		}
		// The last digits tell records apart, and the others are out of order.
		o.Time = cutOff.UnixMilli() + int64(d.IntN(100))*1000 + int64(wave)*100 + int64(i)
		if d.Percent([]int{85, 60, 0, 10, 10}[wave]) {
			o.Time -= 1_000_000
		}
		o.Offset = ends[o.Partition]
		ends[o.Partition]++
		if w.Records = append(w.Records, o.Record); w.Ending == Plain || w.Ending == Committed {
			h.orders = append(h.orders, o)
		}
	}
	for p := range ends {
		if ends[p] > before[p] && (w.Ending == Committed || w.Ending == Aborted) {
			ends[p]++ // the marker
		}
	}
	w.Ends = slices.Clone(ends)
}

func (h *History) newOrder(d Dice) order {
	const unknownID = 9999
	o := order{Record: d.envelope(), version: -1}
	if o.Topic = Source; h.Bulky {
		o.Record = o.with("bulk", strings.Repeat(fmt.Sprintf("%08x", d.Uint32()), d.Between(500, 3000)))
	}
	if h.Format == Raw {
		o.Value = d.bytes("order")
		return o
	}
	version := d.IntN(len(h.Versions))
	v := h.Versions[version]
	e := d.event(v)
	switch body := v.encode(e); d.IntN(40) {
	case 0, 1, 2: // a tombstone
	case 3:
		o.Value, o.flaw = Pick(d, []byte{}, []byte("no schema id")), "decode"
	case 4:
		o.Value, o.flaw = frame(unknownID, body), "unknown_schema"
	case 5:
		o.Value, o.flaw, o.version = frame(v.ID, body[:len(body)-1]), "decode", version
	default:
		o.Value, o.event, o.version = frame(v.ID, body), e, version
	}
	return o
}

// A Gap is offsets of a partition, without the end.
type Gap struct {
	Partition   int32
	From, Until int64
}

// Gaps returns what the lost wave took with it, by partition.
func (h *History) Gaps() (gaps []Gap) {
	for p, until := range h.Waves[1].Ends {
		if from := h.Waves[0].Ends[p]; h.Waves[1].Ending == Lost && from < until {
			gaps = append(gaps, Gap{int32(p), from, until})
		}
	}
	return gaps
}

func (h *History) partition(p int32) []order {
	return slices.DeleteFunc(slices.Clone(h.orders), func(o order) bool { return o.Partition != p })
}
