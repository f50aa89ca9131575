// Package plan is a replay plan as its author wrote it: loaded, checked for what
// can be known without a server, and able to say where each value came from.
package plan

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/reprise-stream/reprise/internal/engine/dlq"
	"github.com/reprise-stream/reprise/internal/engine/yamldoc"
	"github.com/reprise-stream/reprise/internal/units"
)

// A Plan says what to read, how to change it and where to publish it. The json
// tags are the plan's keys.
type Plan struct {
	Version      int      `json:"version"`
	Name         string   `json:"name"`
	Source       Source   `json:"source"`
	Upcast       []Upcast `json:"upcast"`
	ContractFile string   `json:"contract"`
	Target       Target   `json:"target"`
	Rejects      Rejects  `json:"rejects"`
	Observe      bool     `json:"observe"`

	// Contract is the content of the contract file, if there is one.
	Contract *Contract `json:"-"`

	// Quarantine means that this is a replay's plan, turned to drain its rejects.
	Quarantine bool `json:"-"`

	// RangeOnly means that the plan only says what to look at, and is not to be run.
	RangeOnly bool `json:"-"`

	unnamed bool // its jobs are named after what they do
	dir     string
	doc     *yamldoc.Node
}

// Source is the range to read.
type Source struct {
	// Topic is empty in a plan for several topics, until For picks one.
	Topic   string   `json:"-"`
	Topics  []string `json:"topic"`
	Exclude []string `json:"exclude"`
	Archive string   `json:"archive"`
	From    *Time    `json:"from"`
	Until   *Time    `json:"until"`
	Offsets Offsets  `json:"offsets"`
	Where   string   `json:"where"`
	Sample  Sample   `json:"sample"`

	DLQ         string       `json:"dlq"`
	Dialect     *dlq.Dialect `json:"dialect"`
	MaxAttempts int          `json:"max_attempts"`
}

// The values of Target.Timestamps and Target.Partitioner.
const (
	KeepTimestamps = "keep"
	StampNow       = "now"

	SamePartition = "same"
	Murmur2       = "murmur2"
	CRC32         = "crc32"
	FNV1a         = "fnv1a"
)

// Partitioners lists the values of Target.Partitioner.
var Partitioners = []string{SamePartition, Murmur2, CRC32, FNV1a}

// DefaultSubject is the value of Target.Subject that a plan need not write.
const DefaultSubject = "{topic}-value"

// Target is where and how to publish.
type Target struct {
	Topic       string `json:"topic"`
	Subject     string `json:"subject"`
	Rate        Rate   `json:"rate"`
	Timestamps  string `json:"timestamps"`
	Partitioner string `json:"partitioner"`
	Provenance  bool   `json:"provenance"`
	Register    bool   `json:"register"`
	Create      bool   `json:"create"`
	// Protect slows the job down for consumers that fall behind.
	Protect Protect `json:"protect"`
	// Only holds the globs that a drain's destinations must match, if any.
	Only []string `json:"only"`
}

// Protect names consumer groups of the target, and how many offsets each may be behind.
type Protect struct {
	Groups []string `json:"groups"`
	MaxLag int      `json:"max_lag"`
}

// Rejects is what becomes of records that cannot be published.
type Rejects struct {
	Topic string `json:"topic"`
	Max   Budget `json:"max"`
}

func defaults() *Plan {
	return &Plan{
		Version: 1,
		Source:  Source{MaxAttempts: 3},
		Target:  Target{Subject: DefaultSubject, Timestamps: KeepTimestamps, Partitioner: SamePartition, Provenance: true},
		Rejects: Rejects{Max: Budget{Percent: 1}},
	}
}

// Locate returns the position of a plan key, or of the nearest one above it.
func (p *Plan) Locate(path ...string) yamldoc.Pos { return p.doc.Locate(path...) }

// Has reports whether the plan or a setting gives that key.
func (p *Plan) Has(path ...string) bool { return p.doc.Find(path...) != nil }

// Doubts returns a warning for each rate or budget such as 5.000, which is taken for five.
func (p *Plan) Doubts() (warnings []string) {
	for _, key := range [][]string{{"target", "rate"}, {"rejects", "max"}} {
		if n := p.doc.Find(key...); n != nil {
			for _, item := range n.Items() {
				if amount, _, _ := strings.Cut(item.Text, "/"); units.CheckDot(amount) != nil {
					warnings = append(warnings, fmt.Sprintf("%s: the dot in %q is taken for a decimal point; write thousands without one", item.Pos, item.Text))
				}
			}
		}
	}
	return warnings
}

// resolve turns the path at a plan key into one that the process can open. Paths
// in a file start at its folder, and those from flags at the working directory.
func (p *Plan) resolve(path string, key ...string) string {
	if filepath.IsAbs(path) || p.Locate(key...).Line == 0 {
		return path
	}
	return filepath.Join(p.dir, path)
}
