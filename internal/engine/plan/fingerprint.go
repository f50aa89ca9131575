package plan

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/internal/engine/contract"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/registry"
	"github.com/reprise-stream/reprise/upcast"
)

// The digests here are stored with jobs, so the JSON of an existing plan must
// never change: a new field needs omitempty, and its zero value as the default.
// That is why these types repeat the plan's own.

// scope is what a job is: where it reads, which range, and where it writes.
type scope struct {
	Source  string  `json:"source"`
	From    *Time   `json:"from,omitempty"`
	Until   *Time   `json:"until,omitempty"`
	Offsets Offsets `json:"offsets,omitempty"`
	Target  string  `json:"target"`
	Sample  Sample  `json:"sample,omitzero"`
}

// output is all else that decides which bytes are written. Rate, error budget,
// permissions, tests and the archive's address decide none, and may change
// between runs.
type output struct {
	Scope        string             `json:"scope"`
	Where        string             `json:"where,omitempty"`
	Subject      string             `json:"subject,omitempty"`
	To           string             `json:"to,omitempty"`
	Versions     []string           `json:"versions,omitempty"`
	Repairs      []changes          `json:"repairs,omitempty"`
	Migrations   map[string]changes `json:"migrations,omitempty"` // by the version they start from
	Rules        [][3]string        `json:"rules,omitempty"`      // name, check, severity
	Registered   string             `json:"target_subject"`
	Timestamps   string             `json:"timestamps"`
	Partitioner  string             `json:"partitioner"`
	Provenance   bool               `json:"provenance"`
	RejectsTopic string             `json:"rejects,omitempty"`

	Keys        bool         `json:"keys,omitempty"`
	Message     string       `json:"message,omitempty"`
	VersionFrom *VersionFrom `json:"version_from,omitempty"`
	Entries     []output     `json:"entries,omitempty"` // of a list, or of keys

	Observe  bool              `json:"observe,omitempty"`
	Masks    map[string]string `json:"masks,omitempty"`
	Identity []string          `json:"identity,omitempty"`
	Window   int64             `json:"window,omitempty"`
	MaxBytes int64             `json:"max_event_bytes,omitempty"`
}

// changes is a migration, a repair or an entry under `within`.
type changes struct {
	Name    string             `json:"name,omitempty"`
	Version string             `json:"version,omitempty"` // that of the result
	When    string             `json:"when,omitempty"`
	Rename  map[string]string  `json:"rename,omitempty"`
	Set     map[string]string  `json:"set,omitempty"`
	Drop    []string           `json:"drop,omitempty"`
	Within  map[string]changes `json:"within,omitempty"`
	Func    string             `json:"func,omitempty"`
}

// Scope identifies the source, the range as written, the sample and the target. A job's
// checkpoint means nothing under another scope.
func (p *Plan) Scope() string {
	return digest(scope{Source: p.Source.Topic, From: p.Source.From, Until: p.Source.Until, Offsets: p.Source.Offsets, Target: p.Target.Topic, Sample: p.Source.Sample})
}

// Fingerprint identifies what the plan would write, whatever its layout and
// comments, and with relative times and "latest" unresolved.
func (p *Plan) Fingerprint() string {
	out := output{
		Scope: p.Scope(), Where: strings.TrimSpace(p.Source.Where),
		Registered: p.Target.Subject, Timestamps: p.Target.Timestamps, Partitioner: p.Target.Partitioner,
		Provenance: p.Target.Provenance, RejectsTopic: p.Rejects.Topic,
		Observe: p.Observe && (p.Contract != nil || p.Upcast != nil || p.Source.Where != ""), // or nothing is judged
	}
	out.addContract(p.Contract)
	for i := range p.Upcast {
		if u := &p.Upcast[i]; p.Selective() || u.Part == framing.Key {
			out.Entries = append(out.Entries, output{})
			out.Entries[i].addUpcast(u)
		} else {
			out.addUpcast(u)
		}
	}
	return digest(out)
}

func (out *output) addContract(c *Contract) {
	c = cmp.Or(c, &Contract{})
	out.Rules, out.Masks, out.Window = nil, maps.Clone(c.PII), 0
	for _, r := range c.Rules {
		out.Rules = append(out.Rules, [3]string{r.Name, strings.TrimSpace(r.Check), strings.ToLower(cmp.Or(r.Severity, "reject"))})
	}
	maps.DeleteFunc(out.Masks, func(_, mask string) bool { return mask == contract.Keep })
	if out.Identity, out.MaxBytes = slices.Sorted(slices.Values(c.Identity.Key)), int64(c.SLA.MaxEventBytes); out.Identity != nil {
		out.Window = int64(c.Identity.Window)
	}
}

// compacted returns a file's schema and those that it refers to, JSON without its layout.
func compacted(s *registry.Schema) string {
	if s == nil {
		return ""
	}
	var text bytes.Buffer
	if json.Compact(&text, []byte(s.Text)) != nil {
		text.WriteString(s.Text)
	}
	for _, r := range s.References {
		text.WriteString("/" + r.Schema.Hash)
	}
	return text.String()
}

func (out *output) addUpcast(u *Upcast) {
	out.Subject, out.To, out.Migrations = u.Subject, u.To, map[string]changes{}
	out.Keys, out.Message, out.VersionFrom = u.Part == framing.Key, u.Message, u.VersionFrom
	out.addContract(u.Contract)
	for _, v := range u.Versions {
		out.Versions = append(out.Versions, fmt.Sprintf("%s/%s/%d/%s%s", v.Label, v.Subject, v.Version, compacted(v.Schema), v.Message))
	}
	for _, r := range u.Repairs {
		c := canonical(r.Changes)
		c.Name, c.Version, c.When = r.Name, r.Version, strings.TrimSpace(r.When)
		out.Repairs = append(out.Repairs, c)
	}
	for _, m := range u.Migrations {
		c := canonical(m.Changes)
		c.Version = m.To
		out.Migrations[m.From] = c
	}
}

func canonical(in upcast.Changes) changes {
	c := changes{Func: in.Func, Rename: in.Rename, Set: map[string]string{}, Drop: slices.Sorted(slices.Values(in.Drop)), Within: map[string]changes{}}
	for path, expression := range in.Set {
		c.Set[path] = strings.TrimSpace(expression)
	}
	for where, inner := range in.Within {
		c.Within[where] = canonical(inner)
	}
	return c
}

// derivedName names a job that has no plan file, so that the same flags resume it.
func (p *Plan) derivedName() string {
	return fmt.Sprintf("%.80s-to-%.80s-%.8s", p.Source.Topic, p.Target.Topic, p.Scope())
}

func digest[T scope | output](v T) string {
	encoded, err := json.Marshal(v)
	if err != nil {
		panic(err) // the types hold nothing that JSON cannot
	}
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:])
}
