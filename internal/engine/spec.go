package engine

import (
	"errors"

	"github.com/reprise-stream/reprise/internal/engine/source"
	"github.com/reprise-stream/reprise/upcast"
)

// specOf returns the spec of an upcaster that has one version, and so only reads it.
func specOf(label string, schema upcast.Schema) upcast.Spec {
	return upcast.Spec{To: label, Versions: []upcast.Version{{Label: label, Schema: schema}}}
}

// addVersions gives a spec the entry's versions, for a message of the target.
func (e *entry) addVersions(spec *upcast.Spec, message string) {
	for _, v := range e.versions {
		spec.Versions = append(spec.Versions, e.forUpcast(v, message))
	}
	if e.VersionFrom != nil {
		spec.VersionField = e.VersionFrom.Field
	}
}

func (e *entry) forUpcast(v version, message string) upcast.Version {
	schema := source.ForUpcast(v.schema)
	schema.Message = e.messageIn(v, message)
	return upcast.Version{Label: v.label, Schema: schema}
}

// problemsIn compiles a spec only to see what is wrong with it.
func problemsIn(spec upcast.Spec) upcast.Problems {
	_, err := upcast.Compile(spec)
	problems, _ := errors.AsType[upcast.Problems](err)
	return problems
}
