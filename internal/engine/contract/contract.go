// Package contract reads contract files, in reprise's own form or in that of the Open
// Data Contract Standard, and checks what can be known without a schema.
package contract

import (
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reprise-stream/reprise/internal/engine/dedupe"
	"github.com/reprise-stream/reprise/internal/engine/yamldoc"
	"github.com/reprise-stream/reprise/internal/spell"
	"github.com/reprise-stream/reprise/upcast"
)

// A Contract is the content of a contract file. The json tags are its keys.
type Contract struct {
	Version     int               `json:"version"`
	Name        string            `json:"name"`
	Owner       string            `json:"owner"`
	Description string            `json:"description"`
	Schema      Schema            `json:"schema"`
	Rules       []upcast.Rule     `json:"rules"`
	PII         map[string]string `json:"pii"` // a path, and one of Masks
	Identity    Identity          `json:"identity"`
	Time        Time              `json:"time"`
	SLA         SLA               `json:"sla"`
	Evolution   Evolution         `json:"evolution"`

	// Unjudged lists what the file promises and no single record can show.
	Unjudged []string `json:"-"`
	// Chosen means that its object of an ODCS file was asked for, by name or by topic.
	Chosen bool `json:"-"`

	doc     *yamldoc.Node
	rulePos []yamldoc.Pos
	file    *odcsFile // nil for one of reprise's own form
	skipped []demand
}

// The mask that needs a key, and the one that changes nothing.
const (
	Hash = "hash"
	Keep = "keep"
)

// Masks lists what pii can do with a field.
var Masks = []string{"redact", Hash, "clear", Keep}

// Identity is the idempotency key of events.
type Identity struct {
	Key    []string `json:"key"`
	Window Count    `json:"window"` // in offsets of the source
}

const defaultWindow = 100_000

// Time says when an event happened, and how long after that it may be recorded.
type Time struct {
	Field       string `json:"field"`
	MaxLateness *Span  `json:"max_lateness"`
}

// Limit returns MaxLateness, and whether there is one.
func (t Time) Limit() (time.Duration, bool) {
	if t.MaxLateness == nil {
		return 0, false
	}
	return time.Duration(*t.MaxLateness), true
}

// SLA is the level of service. Zero values promise nothing.
type SLA struct {
	FreshnessSeconds Seconds `json:"freshness_seconds"`
	Availability     Percent `json:"availability"`
	MaxEventBytes    Size    `json:"max_event_bytes"`
	RowsPerDay       *Volume `json:"rows_per_day"`
}

// Evolution says how the schema may change.
type Evolution struct {
	Compatibility string   `json:"compatibility"` // empty, or one of Modes
	Deprecated    []string `json:"deprecated"`    // labels of versions
}

// Modes lists the values of Evolution.Compatibility.
var Modes = []string{"backward", "backward_transitive", "forward", "forward_transitive", "full", "full_transitive", "none"}

// Load reads the contract at path. Of an ODCS file's objects it takes the one that
// "#NAME" after the path names, or else one for any of the topics. The error is
// yamldoc.Mistakes.
func Load(path string, topics ...string) (*Contract, error) {
	c, err := LoadPartly(path, topics...)
	if err != nil {
		return nil, err
	}
	return c, nil
}

// LoadPartly is Load, but beside mistakes it returns as much as could be read, if anything.
func LoadPartly(path string, topics ...string) (*Contract, error) {
	object := ""
	if _, err := os.Stat(path); err != nil && strings.Contains(path, "#") {
		i := strings.LastIndex(path, "#")
		path, object = path[:i], path[i+1:]
	}
	doc, err := yamldoc.Read(path)
	if err != nil {
		return nil, err
	}
	c := &Contract{Version: 1, Identity: Identity{Window: defaultWindow}}
	var mistakes yamldoc.Mistakes
	if isODCS(doc) {
		mistakes = c.readODCS(doc, object, topics)
	} else if err := doc.CheckVersion(); err != nil {
		return nil, err
	} else if mistakes = c.read(doc); object != "" {
		mistakes.Addf(doc.Pos, "#%s chooses an object of an ODCS file, and this is none", object)
	}
	if c.doc == nil {
		c = nil
	}
	return c, mistakes.Err()
}

// read takes in a mapping of reprise's own keys.
func (c *Contract) read(doc *yamldoc.Node) yamldoc.Mistakes {
	c.doc = doc
	mistakes := append(doc.Expand(os.Getenv), yamldoc.Decode(doc, c)...)
	for i := range c.Rules {
		c.rulePos = append(c.rulePos, doc.Locate("rules", strconv.Itoa(i)))
	}
	return mistakes.Then(c.check())
}

// Keyword returns the one spelling of a mask or a mode.
func Keyword(value string) string {
	return strings.NewReplacer("-", "_", " ", "_").Replace(strings.ToLower(strings.TrimSpace(value)))
}

// check also puts keywords in their one spelling.
func (c *Contract) check() (mistakes yamldoc.Mistakes) {
	keyword := func(value string, choices []string, key ...string) string {
		word := Keyword(value)
		if !slices.Contains(choices, word) {
			mistakes.Addf(c.Locate(key...), "%s cannot be %q; %s", strings.Join(key, "."), value, spell.Suggest(value, choices))
		}
		return word
	}
	for _, path := range slices.Sorted(maps.Keys(c.PII)) {
		c.PII[path] = keyword(c.PII[path], Masks, "pii", path)
	}
	if c.doc.Find("evolution", "compatibility") != nil {
		c.Evolution.Compatibility = keyword(c.Evolution.Compatibility, Modes, "evolution", "compatibility")
	}
	if c.doc.Find("identity") != nil && len(c.Identity.Key) == 0 {
		mistakes.Addf(c.Locate("identity"), "identity needs a key: the fields that two copies of an event have in common")
	}
	if c.Identity.Window > dedupe.MaxSpan {
		mistakes.Addf(c.Locate("identity", "window"), "a window takes up to %d offsets", int64(dedupe.MaxSpan))
	}
	if c.doc.Find("time") != nil && c.Time.Field == "" {
		mistakes.Addf(c.Locate("time"), "time needs a field: the one that says when the event happened")
	}
	return mistakes
}

// CheckForKeys finds what cannot hold for keys, in a contract that may be nil.
func (c *Contract) CheckForKeys() (mistakes yamldoc.Mistakes) {
	for _, key := range [][]string{{"identity"}, {"time"}, {"sla", "max_event_bytes"}, {"sla", "rows_per_day"}, {"evolution", "deprecated"}} {
		if c != nil && c.doc.Find(key...) != nil {
			mistakes.Addf(c.Locate(key...), "%s is about events, and this contract is given for keys; move it to that of the values", strings.Join(key, "."))
		}
	}
	return mistakes
}

// Masks reports whether the contract changes any field.
func (c *Contract) Masks() bool {
	for _, mask := range c.PII {
		if mask != Keep {
			return true
		}
	}
	return false
}

// Hashes reports whether the contract, which may be nil, needs a hash key.
func (c *Contract) Hashes() bool {
	return c != nil && slices.Contains(slices.Collect(maps.Values(c.PII)), Hash)
}

// Spec returns the contract as an upcaster takes it. A nil one gives nil.
func (c *Contract) Spec() *upcast.Contract {
	if c == nil {
		return nil
	}
	return &upcast.Contract{
		Name: c.Name, Owner: c.Owner, Rules: c.Rules,
		Fields: c.Schema.Fields, PII: c.PII, Identity: c.Identity.Key, Time: c.Time.Field,
	}
}

// Locate returns the position of a key, or of the nearest one above it. It also takes
// what follows "contract" in the path of an upcast.Problem.
func (c *Contract) Locate(path ...string) yamldoc.Pos {
	if len(path) < 2 {
		return c.doc.Locate(path...)
	}
	switch i, err := strconv.Atoi(path[1]); {
	case err == nil && path[0] == "schema" && i < len(c.Schema.at):
		return c.Schema.at[i]
	case err == nil && path[0] == "rules" && i < len(c.rulePos) && c.doc.Find(path[:2]...) == nil:
		return c.rulePos[i]
	case path[0] == "pii" && c.doc.Find(path...) == nil:
		return c.Schema.locate(path[1], c.doc.Pos)
	}
	return c.doc.Locate(path...)
}
