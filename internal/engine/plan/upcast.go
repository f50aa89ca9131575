package plan

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise-stream/reprise/internal/engine/yamldoc"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/registry"
	"github.com/reprise-stream/reprise/upcast"
)

// Latest is the value of Upcast.To that stands for the newest version.
const Latest = "latest"

// An Upcast says how the values of one event type, or keys, reach one version.
type Upcast struct {
	Subject      string             `json:"subject"`
	Part         framing.Part       `json:"part"`
	Message      string             `json:"message"`
	To           string             `json:"to"`
	Versions     Versions           `json:"versions"`
	VersionFrom  *VersionFrom       `json:"version_from"`
	Repairs      []upcast.Repair    `json:"repairs"`
	Migrations   []upcast.Migration `json:"migrations"`
	ContractFile string             `json:"contract"`

	// Contract is its own, or for values, the plan's. It may be nil.
	Contract *Contract `json:"-"`

	at []string // its key in the plan
}

// Key returns the path of one of the entry's keys.
func (u *Upcast) Key(path ...string) []string { return slices.Concat(u.at, path) }

// Listed returns the version of that label that the plan lists, or nil.
func (u *Upcast) Listed(label string) *Version {
	if i := slices.IndexFunc(u.Versions, func(v Version) bool { return v.Label == label }); i >= 0 {
		return &u.Versions[i]
	}
	return nil
}

// VersionFrom says where an event that has no schema id names its version.
type VersionFrom struct {
	Field  string `json:"field,omitempty"`
	Header string `json:"header,omitempty"`
	Fixed  string `json:"fixed,omitempty"`
	// JSON means that events are JSON, though their schemas are Avro or Protobuf.
	JSON bool `json:"json,omitempty"`
}

// A Version is a schema from outside the upcast's subject: a file, or a version
// of another subject.
type Version struct {
	Label   string   `json:"-"`
	File    string   `json:"file"`
	Format  string   `json:"format"`
	Include []string `json:"include"`
	Subject string   `json:"subject"`
	Version int      `json:"version"`
	Message string   `json:"message"`

	Schema *registry.Schema `json:"-"` // the file's
}

// Versions is a mapping from labels, in the order it was written.
type Versions []Version

// UnmarshalNode implements yamldoc.Unmarshaler.
func (vs *Versions) UnmarshalNode(n *yamldoc.Node) yamldoc.Mistakes {
	var byLabel map[string]Version
	mistakes := yamldoc.Decode(n, &byLabel)
	if byLabel != nil {
		for _, entry := range n.Children {
			v := byLabel[entry.Key]
			v.Label = entry.Key
			*vs = append(*vs, v)
		}
	}
	return mistakes
}

// Selective reports whether upcast is a list, so that the event types that it does
// not name pass through.
func (p *Plan) Selective() bool {
	n := p.doc.Find("upcast")
	return n != nil && n.Kind == yamldoc.List
}

// Upcasts reports whether any entry is for that part.
func (p *Plan) Upcasts(part framing.Part) bool {
	return slices.ContainsFunc(p.Upcast, func(u Upcast) bool { return u.Part == part })
}

// Funcs returns the names of the Go functions that the plan's steps run, sorted.
func (p *Plan) Funcs() (names []string) {
	for _, u := range p.Upcast {
		for _, r := range u.Repairs {
			names = append(names, r.Func)
		}
		for _, m := range u.Migrations {
			names = append(names, m.Func)
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

func (p *Plan) completeUpcast() {
	for i := range p.Upcast {
		u := &p.Upcast[i]
		if u.at = []string{"upcast"}; p.Selective() {
			u.at = append(u.at, strconv.Itoa(i))
		}
		u.Part = cmp.Or(framing.Part(strings.ToLower(string(u.Part))), framing.Value)
		if strings.EqualFold(u.To, Latest) {
			u.To = Latest
		}
	}
}

func (c *checker) upcast() {
	if c.Selective() && len(c.Upcast) == 0 {
		c.mistakes.Addf(c.Locate("upcast"), "the list is empty; add an entry, or remove the key")
	}
	for i := range c.Upcast {
		u := &c.Upcast[i]
		c.require(u.To, u.Key("to")...)
		c.oneOf(string(u.Part), []string{string(framing.Value), string(framing.Key)}, u.Key("part")...)
		for _, v := range u.Versions {
			c.version(v, u.Key("versions", v.Label))
		}
		if from := u.VersionFrom; from != nil && len(slices.DeleteFunc([]string{from.Field, from.Header, from.Fixed}, isEmpty)) != 1 {
			c.mistakes.Addf(c.Locate(u.Key("version_from")...), "version_from needs one of field, header and fixed")
		}
		if slices.ContainsFunc(c.Upcast[:i], u.repeats) {
			c.mistakes.Addf(c.Locate(u.at...), "an earlier entry has the same subject; give each event type its subject, or its message")
		}
	}
}

func isEmpty(s string) bool { return s == "" }

// repeats reports whether two entries would claim the same records.
func (u *Upcast) repeats(o Upcast) bool {
	own := len(u.Versions) > 0 && len(o.Versions) > 0 // then their versions may tell them apart
	return u.Part == o.Part && u.Subject == o.Subject && u.Message == o.Message && !own
}

func (c *checker) version(v Version, key []string) {
	file := v.File != "" && v.Subject == "" && v.Version == 0
	registered := v.File == "" && v.Subject != "" && v.Version > 0
	switch {
	case !file && !registered:
		c.mistakes.Addf(c.Locate(key...), "version %s needs a file, or else a subject and a version", v.Label)
	case registered && (v.Format != "" || v.Include != nil):
		c.mistakes.Addf(c.Locate(key...), "format and include are for a file; a registry knows both")
	case v.Format != "":
		c.oneOf(strings.ToLower(v.Format), []string{"avro", "json", "protobuf"}, append(key, "format")...)
	}
}

// Trace puts the problems of an upcast.Spec at their positions. The entry that it was
// built from is nil for values that keep their schemas.
func (p *Plan) Trace(u *Upcast, problems upcast.Problems) yamldoc.Mistakes {
	u = cmp.Or(u, &Upcast{Contract: p.Contract})
	var mistakes yamldoc.Mistakes
	for _, problem := range problems {
		pos := p.Locate(u.Key(problem.Path...)...)
		switch {
		case len(problem.Path) == 0:
		case problem.Path[0] == "where":
			pos = p.Locate("source", "where")
		case problem.Path[0] == "contract" && u.Contract != nil:
			pos = u.Contract.Locate(problem.Path[1:]...)
		}
		mistakes.Addf(pos, "%s", problem.Message)
	}
	return mistakes
}
