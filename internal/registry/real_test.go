//go:build integration

package registry

import (
	"testing"

	"github.com/reprise-stream/reprise/internal/testenv"
)

func TestOnApicurioItself(t *testing.T) {
	base := testenv.RealApicurio(t)
	t.Run("Confluent's API", func(t *testing.T) { keepsSubjects(t, base+"/apis/ccompat/v6", quirks{cannotLiftLevel: true}) })
	t.Run("its own API", func(t *testing.T) {
		keepsSubjects(t, base+"/apis/registry/v2?use-id=globalId&group=global", quirks{tracesOnlyLatest: true})
		keepsSubjects(t, base+"/apis/registry/v2?use-id=contentId&group=content", quirks{tracesOnlyLatest: true})
		keepsReferences(t, base+"/apis/registry/v2?use-id=globalId&group=referring", cents) // it gives one text one set of references
	})
}
