package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/upcast"
)

// The digests here are stored with jobs, so the JSON of an existing plan must
// never change: a new field needs omitempty, and its zero value as the default.

// scope is what a job is: where it reads, which range, and where it writes.
type scope struct {
	Source  string  `json:"source"`
	From    *Time   `json:"from,omitempty"`
	Until   *Time   `json:"until,omitempty"`
	Offsets Offsets `json:"offsets,omitempty"`
	Target  string  `json:"target"`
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
	Repairs      []upcast.Repair    `json:"repairs,omitempty"`
	Migrations   []upcast.Migration `json:"migrations,omitempty"`
	Rules        []upcast.Rule      `json:"rules,omitempty"`
	Registered   string             `json:"target_subject"`
	Timestamps   string             `json:"timestamps"`
	Partitioner  string             `json:"partitioner"`
	Provenance   bool               `json:"provenance"`
	RejectsTopic string             `json:"rejects,omitempty"`
}

// Scope identifies the source, the range as written and the target. A job's
// checkpoint means nothing under another scope.
func (p *Plan) Scope() string {
	return digest(scope{Source: p.Source.Topic, From: p.Source.From, Until: p.Source.Until, Offsets: p.Source.Offsets, Target: p.Target.Topic})
}

// Fingerprint identifies what the plan would write, whatever its layout and
// comments, and with relative times and "latest" unresolved.
func (p *Plan) Fingerprint() string {
	out := output{
		Scope: p.Scope(), Where: strings.TrimSpace(p.Source.Where),
		Registered: p.Target.Subject, Timestamps: p.Target.Timestamps, Partitioner: p.Target.Partitioner,
		Provenance: p.Target.Provenance, RejectsTopic: p.Rejects.Topic,
	}
	if p.Contract != nil {
		out.Rules = p.Contract.Rules
	}
	if u := p.Upcast; u != nil {
		out.Subject, out.To = u.Subject, u.To
		for _, v := range u.Versions {
			out.Versions = append(out.Versions, fmt.Sprintf("%s/%s/%d/%s", v.Label, v.Subject, v.Version, strings.TrimSpace(v.Text)))
		}
		out.Repairs, out.Migrations = slices.Clone(u.Repairs), slices.Clone(u.Migrations)
		for i := range out.Repairs {
			out.Repairs[i].Tests = nil
		}
		for i := range out.Migrations {
			out.Migrations[i].Tests = nil
		}
	}
	return digest(out)
}

// derivedName names a job that has no plan file, so that the same flags resume it.
func (p *Plan) derivedName() string {
	return fmt.Sprintf("%.80s-to-%.80s-%.8s", p.Source.Topic, p.Target.Topic, p.Scope())
}

func digest[T scope | output](v T) string {
	encoded, err := json.Marshal(v)
	if err != nil {
		panic(err) // only tests hold dynamic values, and they are left out
	}
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:])
}
