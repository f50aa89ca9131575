// Package schemafile reads a schema from a file, with the files that it refers to.
package schemafile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/internal/engine/yamldoc"
	"github.com/reprise-stream/reprise/internal/registry"
)

// Read returns the schema at path. An empty format goes by the file's name and then
// its content. Protobuf imports are looked for in include, and then beside the file.
// An empty file, or a syntax error in JSON, is yamldoc.Mistakes.
func Read(path, format string, include []string) (*registry.Schema, error) {
	r := reader{format: strings.ToUpper(format), include: append(slices.Clone(include), filepath.Dir(path)), read: map[string]*registry.Schema{}}
	return r.schema(path)
}

type reader struct {
	format  string
	include []string
	read    map[string]*registry.Schema // by path; nil while its references are being read
}

func (r *reader) schema(path string) (*registry.Schema, error) {
	if s, known := r.read[path]; known {
		return s, nil
	}
	text, err := yamldoc.ReadText(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if r.format == "" && strings.EqualFold(filepath.Ext(path), ".proto") {
		r.format = registry.Protobuf
	}
	r.read[path] = nil
	paths, err := r.referredTo(path, text)
	if err != nil {
		return nil, err
	}
	var references []registry.Reference
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		switch referred, err := r.schema(paths[name]); {
		case err != nil:
			return nil, err
		case referred != nil: // not one that leads back here
			references = append(references, registry.Reference{Name: name, Subject: name, Version: 1, Schema: referred})
		}
	}
	r.read[path] = registry.NewSchema(r.format, strings.TrimSpace(text), references)
	return r.read[path], nil
}

var (
	protoComment = regexp.MustCompile(`(?s)"(?:[^"\\\n]|\\.)*"|//[^\n]*|/\*.*?\*/`)
	protoImport  = regexp.MustCompile(`\bimport\s+(?:public\s+|weak\s+)?["']([^"']+)["']\s*;`)
)

// referredTo returns the files that a schema refers to, by the name that it uses. What
// is not a file here is left to the compiler, which knows the built-in ones.
func (r *reader) referredTo(path, text string) (map[string]string, error) {
	paths := map[string]string{}
	if r.format == registry.Protobuf {
		code := protoComment.ReplaceAllStringFunc(text, func(s string) string { return map[bool]string{true: s}[s[0] == '"'] })
		if isRoot := len(r.read) == 1; isRoot && strings.TrimSpace(code) == "" {
			return nil, explainEmpty(path, text)
		}
		for _, match := range protoImport.FindAllStringSubmatch(code, -1) {
			find(paths, match[1], r.include)
		}
		return paths, nil
	}
	var doc any
	if bad, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), &doc)); ok {
		return nil, explainJSON(path, text, bad)
	}
	if r.format == "" {
		r.format = cmp.Or(formatOf(path, doc), registry.Avro)
	}
	if r.format == registry.JSON {
		eachRef(doc, func(ref string) {
			name, _, _ := strings.Cut(ref, "#")
			find(paths, name, []string{filepath.Dir(path)})
		})
	}
	return paths, nil
}

func find(paths map[string]string, name string, dirs []string) {
	for _, dir := range dirs {
		path := filepath.Join(dir, filepath.FromSlash(name))
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			paths[name] = path
			return
		}
	}
}

func eachRef(value any, visit func(string)) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			eachRef(item, visit)
		}
	case map[string]any:
		if ref, ok := v["$ref"].(string); ok {
			visit(ref)
		}
		for _, member := range v {
			eachRef(member, visit)
		}
	}
}
