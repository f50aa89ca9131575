package json

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/reprise-stream/reprise/upcast/internal/codec/jsontext"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// rootURL is where a schema stands that has no $id.
const rootURL = "schema:///root"

// Parse reads a schema, which is of draft 7 unless it says otherwise. A $ref
// leads only to references, which holds texts by the URL that they go by. The
// type has a field at the path of marker, whether or not the schema declares one.
func Parse(text string, references map[string]string, marker []string) (*schema.Type, *Format, error) {
	l := &loader{root: text, references: references, notes: map[string]notes{}}
	c := jsonschema.NewCompiler()
	c.DefaultDraft(draftOf(text))
	c.UseLoader(l)
	c.UseRegexpEngine(compilePattern)
	compiled, err := c.Compile(rootURL)
	if failed, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		err = failed.Err
	}
	if err != nil {
		line := strings.NewReplacer(`"`+rootURL+`#"`, "it", rootURL, "", "schema:///", "").Replace(err.Error())
		return nil, nil, errors.New(strings.Join(strings.Fields(line), " "))
	}
	if err := checkBranches(compiled); err != nil {
		return nil, nil, err
	}
	checks := &checker{made: map[*jsonschema.Schema]*check{}, scoped: l.scoped}
	f := &Format{root: checks.of(compiled), admits: map[*schema.Type][]*check{}}
	return buildTypes(f, checks, l, compiled, marker), f, nil
}

// draftOf returns the draft of the root, which is also that of each reference that names none.
func draftOf(text string) *jsonschema.Draft {
	named := keyword(text, "$schema")
	for name, draft := range map[string]*jsonschema.Draft{
		"/draft-04/": jsonschema.Draft4, "/draft-06/": jsonschema.Draft6, "/2019-09/": jsonschema.Draft2019, "/2020-12/": jsonschema.Draft2020,
	} {
		if strings.HasSuffix(named, name+"schema") {
			return draft
		}
	}
	return jsonschema.Draft7
}

var codeUnit = regexp.MustCompile(`\\u[0-9a-fA-F]{4}|\\.`)

// compilePattern adds to Go's syntax the escape of ECMAScript that schemas use most.
func compilePattern(pattern string) (jsonschema.Regexp, error) {
	return regexp.Compile(codeUnit.ReplaceAllStringFunc(pattern, func(escape string) string {
		if strings.HasPrefix(escape, `\u`) && len(escape) > 2 {
			return `\x{` + escape[2:] + "}"
		}
		return escape
	}))
}

// A loader is the library's only source of documents.
type loader struct {
	root       string
	references map[string]string
	notes      map[string]notes // by URL and pointer
	// scoped is set if what a reference means depends on the way that led to it.
	scoped bool
}

// notes holds what the library forgets of a schema.
type notes struct {
	properties []string // in order
	syntax     string
}

func (l *loader) Load(location string) (any, error) {
	text, ok := l.find(location)
	name := strings.TrimPrefix(location, "schema:///")
	if !ok {
		return nil, fmt.Errorf("it refers to %s, which is not among its references; nothing is fetched, so add it to them", name)
	}
	v, err := parseText(text)
	if err == nil {
		defer v.Release()
		err = checkNesting(v)
	}
	if err != nil && location != rootURL {
		return nil, fmt.Errorf("its reference %s: %w", name, err)
	} else if err != nil {
		return nil, err
	}
	l.note(location+"#", v)
	return v.Any(), nil
}

// find takes the reference with that URL as its name or its $id. Otherwise, since
// a name may be relative to any $id, it takes the longest name that the URL ends in.
func (l *loader) find(location string) (text string, ok bool) {
	if location == rootURL {
		return l.root, true
	}
	var best, bestEnd string
	for name, text := range l.references {
		address, _, _ := strings.Cut(name, "#")
		end := path.Clean("/" + address)
		if address == location || keyword(text, "$id") == location {
			end = location
		}
		if strings.HasSuffix(location, end) && (len(end) > len(bestEnd) || end == bestEnd && name < best) {
			best, bestEnd = name, end
		}
	}
	return l.references[best], bestEnd != ""
}

func parseText(text string) (jsontext.Value, error) {
	return jsontext.Parse([]byte(strings.TrimPrefix(text, "\ufeff")))
}

// keyword returns a URL from the top of a schema, or the empty string.
func keyword(text, name string) string {
	v, err := parseText(text)
	if err != nil {
		return ""
	}
	defer v.Release()
	return strings.TrimSuffix(textAt(v, name), "#")
}

func textAt(v jsontext.Value, name string) string {
	if found, ok := v.Find(name); ok && found.Kind() == jsontext.String {
		return string(found.Text())
	}
	return ""
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

func (l *loader) note(at string, v jsontext.Value) {
	if v.Kind() == jsontext.Array {
		for i, item := range v.Items() {
			l.note(at+"/"+strconv.Itoa(i), item)
		}
	}
	if v.Kind() != jsontext.Object {
		return
	}
	n := notes{syntax: textAt(v, "format")}
	if textAt(v, "contentEncoding") == "base64" || n.syntax == "byte" {
		n.syntax = "base64"
	}
	for key, value := range v.Members() {
		name := string(key.Text())
		l.scoped = l.scoped || name == "$dynamicAnchor" || name == "$recursiveAnchor"
		if name == "properties" && value.Kind() == jsontext.Object {
			for property := range value.Members() {
				n.properties = append(n.properties, string(property.Text()))
			}
		}
		l.note(at+"/"+pointerEscapes.Replace(name), value)
	}
	l.notes[at] = n
}

func (l *loader) notesOn(s *jsonschema.Schema) notes {
	document, pointer, _ := strings.Cut(s.Location, "#")
	pointer, _ = url.PathUnescape(pointer) // the library has escaped it
	return l.notes[document+"#"+pointer]
}
