package model

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// A Plan is a replay of a history. Its zero values are an exact copy.
type Plan struct {
	History *History
	Name    string
	Target  string

	From, Until int64           // times; zero for none
	Offsets     map[int32]Range // in place of those
	Upcast      bool
	Repaired    int // the version that has a repair; zero for none
	Where       bool
	Rule        bool
	Window      int64 // of duplicates; zero for none
	Provenance  bool
	StampNow    bool
	Hashed      int32 // the target's partitions, if keys choose among them
	Rate        int   // records a second; zero for no limit
	Provision   bool  // the job creates its topics and registers its schemas
}

// A Range is offsets, without its end. An Until of zero is no end.
type Range struct{ From, Until int64 }

func (r Range) has(n int64) bool { return r.From <= n && (r.Until == 0 || n < r.Until) }

// NewPlan makes one up. If the archive is to be pruned, the range lies past what that takes.
func NewPlan(d Dice, h *History, pruned Policy) Plan {
	p := Plan{History: h, Name: "rebuild", Target: Target, Provenance: d.Percent(75), Rate: Pick(d, 0, 60, 100, 100, 200), Provision: d.Percent(50)}
	if h.Bulky && d.Percent(70) { // memory then cuts up the work
		p.Rate = 0
	}
	p.StampNow = p.Provenance && d.Percent(20)
	if !p.Provision && d.Percent(40) {
		p.Hashed = int32(d.Between(1, 4))
	}
	if h.Format != Raw {
		p.Upcast, p.Where, p.Rule = d.Percent(70), d.Percent(30), d.Percent(50)
		if p.Upcast && d.Percent(40) {
			p.Repaired = d.Between(1, len(h.Versions))
		}
		p.Window = Pick[int64](d, 0, 0, 3, 1000)
	}
	if pruned != Unpruned || len(h.Gaps()) == 0 && d.Percent(30) {
		p.narrow(d, pruned)
	}
	return p
}

func (p *Plan) narrow(d Dice, pruned Policy) {
	bounded := d.Percent(40)
	if pruned == Compact || d.Percent(50) {
		if p.From = cutOff.UnixMilli() + Pick[int64](d, 0, 20_000); bounded {
			p.Until = cutOff.UnixMilli() + 80_000
		}
		return
	}
	p.Offsets = map[int32]Range{}
	for partition := range p.History.Partitions {
		orders := p.History.partition(partition)
		r := Range{From: orders[slices.IndexFunc(orders, func(o order) bool { return !o.old() })].Offset}
		if end := p.History.Waves[Early-1].Ends[partition]; bounded {
			r.Until = end - d.Int64N(end-r.From)
		}
		if partition == 0 || d.Percent(80) {
			p.Offsets[partition] = r
		}
	}
}

// Endless reports whether the range can be followed.
func (p Plan) Endless() bool { return p.Until == 0 && p.Offsets[0].Until == 0 }

// decodes reports whether the plan looks into values, and so may reject some.
func (p Plan) decodes() bool { return p.Upcast || p.Where || p.Rule || p.Window > 0 }

// Mended returns the plan without its contract, for a drain of its rejects.
func (p Plan) Mended() Plan {
	p.Rule, p.Window = false, 0
	return p
}

// A page is YAML being written.
type page struct{ strings.Builder }

func (y *page) linef(wanted bool, format string, args ...any) {
	if wanted {
		fmt.Fprintf(y, format+"\n", args...)
	}
}

// ContractFile is where a plan looks for its contract.
const ContractFile = "contract.yaml"

// YAML returns the plan's file, which names no archive.
func (p Plan) YAML() string {
	var y page
	y.linef(true, "name: %s\nsource:\n  topic: %s", p.Name, Source)
	y.linef(p.From != 0, "  from: %s", time.UnixMilli(p.From).UTC().Format(time.RFC3339))
	y.linef(p.Until != 0, "  until: %d", p.Until)
	y.linef(p.Offsets != nil, "  offsets:")
	for _, partition := range slices.Sorted(maps.Keys(p.Offsets)) {
		r := p.Offsets[partition]
		y.linef(r.Until == 0, "    %d: %d..", partition, r.From)
		y.linef(r.Until != 0, "    %d: %d..%d", partition, r.From, r.Until)
	}
	y.linef(p.Where, "  where: event.amount %% 4 != 0")
	if p.Upcast {
		p.writeUpcast(&y)
	}
	y.linef(p.Rule || p.Window > 0, "contract: %s", ContractFile)
	y.linef(true, "target:\n  topic: %s\n  provenance: %t", p.Target, p.Provenance)
	y.linef(p.StampNow, "  timestamps: now")
	y.linef(p.Hashed > 0, "  partitioner: crc32")
	y.linef(p.Rate > 0, "  rate: %d/s", p.Rate)
	y.linef(p.Provision, "  create: true\n  register: true")
	y.linef(p.History.Format != Raw, "rejects:\n  topic: %s\n  max: 1000", Rejects)
	return y.String()
}

func (p Plan) writeUpcast(y *page) {
	versions := p.History.Versions
	y.linef(true, "upcast:\n  to: %d", len(versions))
	y.linef(p.Repaired > 0, "  repairs:\n    - {name: thirds, version: %d, when: event.amount %% 3 == 0, set: {amount: event.amount - 50}}", p.Repaired)
	y.linef(slices.ContainsFunc(versions, func(v *Version) bool { return v.migration != nil }), "  migrations:")
	for i, v := range versions {
		y.linef(v.migration != nil, "    - {from: %d, to: %d, %s}", i, i+1, strings.Join(v.migration, ", "))
	}
}

// Contract returns the text of ContractFile.
func (p Plan) Contract() string {
	var y page
	y.linef(true, "version: 1\nname: order")
	y.linef(p.Rule, "rules: [{name: positive, check: event.amount > 0}]")
	y.linef(p.Window > 0, "identity: {key: [id], window: %d}", p.Window)
	return y.String()
}
