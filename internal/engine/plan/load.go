package plan

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/reprise-stream/reprise/internal/engine/schemafile"
	"github.com/reprise-stream/reprise/internal/engine/yamldoc"
	"github.com/reprise-stream/reprise/internal/topicset"
)

// A Setting gives a plan key its value from outside the file.
type Setting struct {
	Key    string   // such as "target.rate"
	Values []string // several make a list
	Origin string   // what errors call it, such as "--rate"
}

// Load reads the plan at path, with its contract and schema files, and lays the
// settings over it. With no path the settings are the whole plan. The error is
// yamldoc.Mistakes.
func Load(path string, settings ...Setting) (*Plan, error) { return read(path, false, settings) }

// LoadDrain is Load for a plan that must be a drain. That of a replay becomes the
// drain of its rejects topic.
func LoadDrain(path string, settings ...Setting) (*Plan, error) { return read(path, true, settings) }

func read(path string, drain bool, settings []Setting) (*Plan, error) {
	p, err := readPartly(path, drain, settings)
	if err != nil {
		return nil, err
	}
	return p, nil
}

// LoadPartly is Load, but also returns a plan that has mistakes if its upcasts can be
// compiled all the same, to find the rest.
func LoadPartly(path string, settings ...Setting) (*Plan, yamldoc.Mistakes) {
	p, err := readPartly(path, false, settings)
	mistakes, _ := errors.AsType[yamldoc.Mistakes](err)
	if p == nil || (p.Source.Topics == nil && !p.Drains()) {
		return nil, mistakes
	}
	p.Upcast = slices.DeleteFunc(p.Upcast, func(u Upcast) bool {
		return u.To == "" || slices.ContainsFunc(u.Versions, func(v Version) bool { return v.Schema == nil && (v.Subject == "" || v.Version == 0 || v.File != "") })
	})
	if len(p.Upcast) == 0 && p.Has("upcast") {
		return nil, mistakes
	}
	return p, mistakes
}

func readPartly(path string, drain bool, settings []Setting) (*Plan, error) {
	p := defaults()
	p.dir, p.doc = filepath.Dir(path), &yamldoc.Node{Kind: yamldoc.Map, Pos: yamldoc.Pos{Origin: "replay"}}
	if path != "" {
		var err error
		if p.doc, err = yamldoc.Read(path); err != nil {
			return nil, err
		}
		if err := p.doc.CheckVersion(); err != nil {
			return nil, err
		}
	}
	if drain {
		p.quarantine()
	}
	// After the settings, so that --archive spares the user ${ARCHIVE}; but what
	// the shell has already expanded is not expanded again.
	for _, s := range settings {
		p.doc.Set(s.Origin, strings.Split(s.Key, "."), escape(s.Values))
	}
	mistakes := append(openDecisions(p.doc), p.doc.Expand(os.Getenv)...)
	mistakes = append(mistakes, yamldoc.Decode(p.doc, p)...)
	p.unnamed = path == "" && p.Name == ""
	p.complete()
	if drain && !p.Drains() {
		mistakes.Addf(p.Locate("source"), "the plan has neither source.dlq nor rejects.topic; name the topic to drain with --topic, also if the replay had it as --rejects")
		return nil, mistakes.Err()
	}
	mistakes = mistakes.Then(p.check())
	mistakes = append(mistakes, p.readSchemas()...)
	mistakes = append(mistakes, p.readContracts()...)
	return p, mistakes.Err()
}

func escape(values []string) []string {
	escaped := make([]string, len(values))
	for i, v := range values {
		escaped[i] = strings.ReplaceAll(v, "${", "$${")
	}
	return escaped
}

// complete fills in the defaults that depend on other keys.
func (p *Plan) complete() {
	if strings.ContainsFunc(p.Name, unicode.IsMark) { // an accent is the same job's however the system spells it
		p.Name = norm.NFC.String(p.Name)
	}
	p.Target.Timestamps = strings.ToLower(p.Target.Timestamps)
	p.Target.Partitioner = strings.ToLower(p.Target.Partitioner)
	if a := p.Source.Archive; a != "" && !strings.Contains(a, "://") {
		p.Source.Archive = p.resolve(a, "source", "archive")
	}
	p.completeUpcast()
	if p.Drains() {
		p.completeDrain()
	} else if s := p.Source; len(s.Topics) == 1 && len(s.Exclude) == 0 && !topicset.IsGlob(s.Topics[0]) {
		p.settle(s.Topics[0])
	}
}

func (p *Plan) readSchemas() (mistakes yamldoc.Mistakes) {
	for _, u := range p.Upcast {
		for i, v := range u.Versions {
			if v.File == "" {
				continue
			}
			key := u.Key("versions", v.Label, "file")
			var include []string
			for _, dir := range v.Include {
				include = append(include, p.resolve(dir, key...))
			}
			var err error
			u.Versions[i].Schema, err = schemafile.Read(p.resolve(v.File, key...), v.Format, include)
			if found, ok := errors.AsType[yamldoc.Mistakes](err); ok {
				mistakes = append(mistakes, found...)
			} else if err != nil {
				mistakes.Addf(p.Locate(key...), "%v", err)
			}
		}
	}
	return mistakes
}
