package main

import (
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	_ "github.com/reprise-stream/reprise/replay" // so that a change to it runs this test again
)

var update = flag.Bool("update", false, "rewrite testdata/api.txt")

const module = "github.com/reprise-stream/reprise/"

// The file lists all that another module can reach, also through aliases and fields.
// Lines may be added to it. One that a release has had must stay.
func TestTheAPIIsAsListed(t *testing.T) {
	const path = "../../testdata/api.txt"
	a := api{seen: map[*types.Named]bool{}}
	for _, p := range publicPackages(t) {
		for _, name := range p.Scope().Names() {
			a.declare(p.Scope().Lookup(name))
		}
	}
	slices.Sort(a.lines)
	if *update {
		if err := os.WriteFile(path, []byte(strings.Join(a.lines, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	listed := strings.Split(strings.TrimSpace(string(text)), "\n")
	for _, line := range listed {
		if !slices.Contains(a.lines, line) {
			t.Errorf("gone, which breaks its users: %s", line)
		}
	}
	for _, line := range a.lines {
		if !slices.Contains(listed, line) {
			t.Errorf("new: %s\nif it is to be supported for good, run: go test ./cmd/reprise -run API -update", line)
		}
	}
}

func publicPackages(t *testing.T) (public []*types.Package) {
	goList := func(args ...string) []string {
		out, err := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...).Output()
		if err != nil {
			t.Fatalf("go list %q: %v", args, err)
		}
		return strings.Fields(string(out))
	}
	paths := slices.DeleteFunc(goList("-f", `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}`, module+"..."),
		func(path string) bool { return strings.Contains(path, "/internal/") })
	exports := goList(append([]string{"-export", "-f", "{{.Export}}"}, paths...)...)
	load := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(exports[slices.Index(paths, path)])
	})
	for _, path := range paths {
		p, err := load.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		public = append(public, p)
	}
	return public
}

type api struct {
	lines []string
	seen  map[*types.Named]bool
}

func (a *api) addf(format string, args ...any) {
	a.lines = append(a.lines, fmt.Sprintf(format, args...))
}

func (a *api) declare(o types.Object) {
	if !o.Exported() {
		return
	}
	name := o.Pkg().Name() + "." + o.Name()
	switch o := o.(type) {
	case *types.Const:
		a.addf("%s const %s = %s", name, a.spell(o.Type()), o.Val())
	case *types.TypeName:
		if spelled := a.spell(types.Unalias(o.Type())); o.IsAlias() {
			a.addf("%s = %s", name, spelled)
		}
	default:
		a.addf("%s %s", name, a.spell(o.Type()))
	}
}

// spell names a type, and lists those of this module that it leads to.
func (a *api) spell(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		if p := t.Obj().Pkg(); p != nil && strings.HasPrefix(p.Path(), module) && !a.seen[t] {
			a.seen[t] = true
			a.expand(t)
		}
	case *types.Signature:
		for _, v := range slices.AppendSeq(slices.Collect(t.Params().Variables()), t.Results().Variables()) {
			a.spell(v.Type())
		}
	case *types.Map:
		a.spell(t.Key())
		a.spell(t.Elem())
	case interface{ Elem() types.Type }:
		a.spell(t.Elem())
	}
	return types.TypeString(t, (*types.Package).Name)
}

func (a *api) expand(t *types.Named) {
	name := a.spell(t)
	if s, ok := t.Underlying().(*types.Struct); ok {
		a.addf("%s struct", name)
		for field := range s.Fields() {
			if field.Exported() || field.Embedded() {
				a.addf("%s.%s %s", name, field.Name(), a.spell(field.Type()))
			}
		}
	} else {
		a.addf("%s %s", name, a.spell(t.Underlying()))
	}
	for method := range t.Methods() {
		if method.Exported() {
			a.addf("%s.%s %s", name, method.Name(), a.spell(method.Type()))
		}
	}
}
