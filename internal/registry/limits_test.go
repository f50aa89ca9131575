package registry

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/reprise-stream/reprise/internal/alloctest"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/framing"
)

func TestRepliesAreBounded(t *testing.T) {
	large := strings.Repeat(" ", 4<<20) + `"int"`
	var endless atomic.Int32
	c := connect(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/1") {
			_ = json.NewEncoder(w).Encode(document{Text: large})
			return
		}
		endless.Add(1)
		for err := error(nil); err == nil; {
			_, err = io.WriteString(w, large)
		}
	}))
	if s, err := c.Schema(t.Context(), framing.Number(1)); err != nil || s.Text != large {
		t.Errorf("a schema of 4 MiB: %v", err)
	}
	alloctest.Within(t, 4*maxReply, func() {
		if _, err := c.Schema(t.Context(), framing.Number(2)); !strings.HasSuffix(fmt.Sprint(err), "the reply is larger than 64 MiB") || endless.Load() != 1 {
			t.Errorf("after %d requests: %v", endless.Load(), err)
		}
	})
}

func TestReferencesInACircleEnd(t *testing.T) {
	c := connect(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"id":1,"version":1,"schema":"\"A\"","references":[{"name":"A","subject":"a","version":1}]}`)
	}))
	if _, err := c.Schema(t.Context(), framing.Number(1)); !strings.HasSuffix(fmt.Sprint(err), "references nest more than 100 deep") {
		t.Errorf("got %.300v", err)
	}
}

// ladder returns a schema from which 2^levels ways lead to the last.
func ladder(levels int, last string) *Schema {
	s := NewSchema(JSON, last, nil)
	for i := range levels {
		subject := fmt.Sprint("level", i)
		s = NewSchema(JSON, "{}", []Reference{{"left", subject, 1, s}, {"right", subject, 1, s}})
	}
	return s
}

func TestEachReferenceIsVisitedOnce(t *testing.T) {
	const levels = 60
	s := ladder(levels, "{}")
	if !s.Equivalent(ladder(levels, "{ }")) || s.Equivalent(ladder(levels, "true")) {
		t.Error("the comparison did not reach the last schema")
	}
	var requests atomic.Int32
	c := connect(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		_, _ = io.WriteString(w, `{"id":1,"version":1}`)
	}))
	if _, err := c.Lookup(t.Context(), "top", s); err != nil || requests.Load() != levels+1 {
		t.Errorf("%d requests: %v", requests.Load(), err)
	}
}

func TestASubjectNamesNoOtherResource(t *testing.T) {
	var paths []string
	c := connect(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		paths = append(paths, r.URL.EscapedPath())
		_, _ = io.WriteString(w, "{}")
	}))
	for _, subject := range []string{".", ".."} {
		if err := c.SetCompatibility(t.Context(), subject, "NONE"); !errors.Is(err, fault.ErrRefused) {
			t.Errorf("subject %s: %v", subject, err)
		}
	}
	if err := c.SetCompatibility(t.Context(), "../a?b", "NONE"); err != nil || fmt.Sprint(paths) != "[/config/..%2Fa%3Fb]" {
		t.Errorf("the requests went to %v: %v", paths, err)
	}
}
