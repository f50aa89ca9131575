package upcast

import (
	"bytes"
	"flag"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/twmb/avro"
	"pgregory.net/rapid"
)

// TestMain makes rapid draw the same cases every time, unless its flags say otherwise.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// failer is what testing.T and rapid.T have in common.
type failer interface{ Fatalf(string, ...any) }

func compile(t failer, spec Spec, schemas ...string) *Upcaster {
	for i, text := range schemas {
		spec.To = fmt.Sprint(i + 1)
		spec.Versions = append(spec.Versions, Version{Label: spec.To, Schema: Schema{Text: text}})
	}
	u, err := Compile(spec)
	if err != nil {
		t.Fatalf("%v\nin %s", err, schemas)
	}
	return u
}

func apply(u *Upcaster, version string, body []byte) ([]byte, error) {
	r, err := u.NewWorker().Apply(nil, &Event{Version: version, Body: body})
	return r.Out, err
}

// decoded is what the independent library reads, in a form in which NaN equals itself.
func decoded(s *avro.Schema, body []byte) (string, error) {
	var v any
	rest, err := s.Decode(body, &v, avro.TaggedUnions())
	if err == nil && len(rest) > 0 {
		err = fmt.Errorf("%d bytes are left", len(rest))
	}
	return fmt.Sprint(v), err
}

func TestEventsAtTheTargetKeepTheirBytes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := newGenerator(t)
		s := g.record(4)
		text, body := avroOf(s), g.value(nil, s, 5)
		if _, err := decoded(avro.MustParse(text), body); err != nil {
			t.Fatalf("the generator is wrong: %v", err)
		}
		u := compile(t, Spec{}, text, text)
		if out, err := apply(u, "1", body); err != nil || !bytes.Equal(out, body) {
			t.Fatalf("%s\n%x became %x: %v", text, body, out, err)
		}
		for cut := range body {
			if _, err := apply(u, "2", body[:cut]); err == nil {
				t.Fatalf("%s\n%x passed when cut to %d bytes", text, body, cut)
			}
		}
	})
}

var lostDigits = regexp.MustCompile(`(-?\d+) would lose digits as a (float|double)`)

// isLossy reports whether a rejection is of a value that the other library's
// resolution, which gave theirs, has indeed changed or left invalid.
func isLossy(rejection error, theirs string) bool {
	if m := lostDigits.FindStringSubmatch(rejection.Error()); m != nil {
		n, _ := new(big.Float).SetString(m[1])
		return n.MinPrec() > map[string]uint{"float": 24, "double": 53}[m[2]]
	}
	return strings.Contains(rejection.Error(), "not valid UTF-8") && !utf8.ValidString(theirs)
}

func TestResolutionAgreesWithAnotherLibrary(t *testing.T) {
	var compared, rejected int
	rapid.Check(t, func(t *rapid.T) {
		g := newGenerator(t)
		s := g.record(4)
		old, next := avroOf(s), avroOf(g.evolve(s))
		u := compile(t, Spec{Migrations: []Migration{{From: "1", To: "2", Changes: Changes{Within: g.dropped}}}}, old, next)
		reader := avro.MustParse(next)
		resolved, err := avro.Resolve(avro.MustParse(old), reader)
		if err != nil {
			t.Fatalf("the generator is wrong: %v", err)
		}
		for range 3 {
			body := g.value(nil, s, 5)
			out, err := apply(u, "1", body)
			want, wantErr := decoded(resolved, body)
			if err != nil && isLossy(err, want) {
				rejected++
				continue
			}
			got, gotErr := decoded(reader, out)
			if err != nil || wantErr != nil || gotErr != nil || got != want {
				t.Fatalf("%s\n%s\n%x became %x (%v)\n got %s (%v)\nwant %s (%v)", old, next, body, out, err, got, gotErr, want, wantErr)
			}
			compared++
		}
	})
	if rejected > compared/5 {
		t.Errorf("%d values were rejected as lossy, and only %d compared", rejected, compared)
	}
}

// theirLimit matches the limits of the other library that are lower than ours.
var theirLimit = regexp.MustCompile(`zero-byte|recursion`)

// stricter matches the faults that the other library lets through.
var stricter = regexp.MustCompile(`not valid UTF-8|a boolean is 0 or 1|its size says|more bytes than its type|length is negative|it takes \d+ bytes`)

func TestDamageIsJudgedAsByAnotherLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := newGenerator(t)
		g.plain = true
		s := g.record(4)
		text, body := avroOf(s), g.value(nil, s, 5)
		at := g.below(len(body) + 1)
		body = slices.Replace(body, at, min(at+g.below(3), len(body)), g.bytes(0, 2)...)

		_, ours := apply(compile(t, Spec{}, text), "1", body)
		wantSameAvroVerdict(t, avro.MustParse(text), body, ours)
	})
}

func TestAnyDeclarationsAreRefusedOrWriteAvro(t *testing.T) {
	written := 0
	rapid.Check(t, func(t *rapid.T) {
		g := newGenerator(t)
		g.plain = true
		s := g.record(3)
		next := g.evolve(s)
		u, err := Compile(Spec{
			To:         "2",
			Versions:   []Version{{"1", Schema{Text: avroOf(s)}}, {"2", Schema{Text: avroOf(next)}}},
			Migrations: []Migration{{From: "1", To: "2", Changes: g.changes(s, next, "event")}},
		})
		if err != nil {
			return
		}
		out, err := apply(u, "1", g.value(nil, s, 5))
		if err != nil {
			return
		}
		written++
		if _, err := decoded(avro.MustParse(avroOf(next)), out); err != nil {
			t.Fatalf("%x is not a value of %s: %v", out, avroOf(next), err)
		}
	})
	if written < 50 {
		t.Errorf("only %d migrations got as far as writing", written)
	}
}
