package upcast_test

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reprise-stream/reprise/upcast"
)

type values = map[string]any

func object(properties string) upcast.Schema {
	return upcast.Schema{Format: "JSON", Text: `{"type":"object","properties":{` + properties + `}}`}
}

// splitting has lines of words become words, and then letters.
func splitting() upcast.Spec {
	split := func(from, to, separator string) upcast.Func {
		return upcast.Func{Reads: []string{from}, Writes: []string{to}, Apply: func(_ *upcast.Record, in values) (out []values, err error) {
			switch text := in[from].(string); text { // a null makes it panic
			case "error":
				return nil, errors.New("no")
			case "stray":
				return []values{{"id": 1}}, nil
			case "-":
				return nil, nil
			default:
				for part := range strings.SplitSeq(text, separator) {
					out = append(out, values{to: part})
				}
				return out, nil
			}
		}}
	}
	const id = `"id":{"type":"integer"},`
	return upcast.Spec{
		To: "3", Where: "event.letter != 'x'",
		Versions: []upcast.Version{
			{Label: "1", Schema: object(id + `"line":{"type":"string"}`)},
			{Label: "2", Schema: object(id + `"word":{"type":"string"}`)},
			{Label: "3", Schema: object(id + `"letter":{"type":"string"}`)},
		},
		Migrations: []upcast.Migration{
			{From: "1", To: "2", Changes: upcast.Changes{Func: "words"}, Tests: []upcast.Test{{Given: values{"line": "a b"}, Want: values{"word": "a"}}}},
			{From: "2", To: "3", Changes: upcast.Changes{Func: "letters"}},
		},
		Funcs: map[string]upcast.Func{"words": split("line", "word", " "), "letters": split("word", "letter", "")},
	}
}

func TestFunctionsSplitDropAndReject(t *testing.T) {
	u, err := upcast.Compile(splitting())
	if err != nil {
		t.Fatal(err)
	}
	w := u.NewWorker()
	for line, want := range map[string]string{
		`"ab - cxd"`:                            "a b filtered c filtered d",
		`"-"`:                                   "filtered",
		`"a error"`:                             "a function letters: no",
		`"stray"`:                               "function words: it gives id, which is not among its Writes",
		``:                                      "function words: panic: interface conversion",
		`"` + strings.Repeat("y", 10_001) + `"`: "function letters: it makes more than 10000 events of one",
	} {
		event := &upcast.Event{Version: "1", Body: []byte(strings.Replace(`{"id":7,"line":`+line+`}`, `,"line":}`, "}", 1))}
		var got []string
		for more := true; more; event.NextPiece = true {
			result, err := w.Apply(nil, event)
			switch more = result.MorePieces; {
			case err != nil:
				got = append(got, err.Error())
			case result.Filtered:
				got = append(got, "filtered")
			default:
				got = append(got, strings.TrimSuffix(strings.TrimPrefix(string(result.Out), `{"id":7,"letter":"`), `"}`))
			}
		}
		if got := strings.Join(got, " "); !strings.HasPrefix(got, want) || (len(got) > len(want) && !strings.Contains(want, ":")) {
			t.Errorf("%.20s: got %q, want %q", line, got, want)
		}
	}
}

func TestFunctionsAreHeldToTheTwoRules(t *testing.T) {
	for want, change := range map[string]func(*upcast.Spec, *upcast.Func){
		"line of version 1 would be lost":  func(_ *upcast.Spec, f *upcast.Func) { f.Reads = nil },
		`has no field "lin"`:               func(_ *upcast.Spec, f *upcast.Func) { f.Reads = []string{"line", "lin"} },
		`has no field "wrd"`:               func(_ *upcast.Spec, f *upcast.Func) { f.Writes = []string{"wrd"} },
		"which has another source":         func(s *upcast.Spec, _ *upcast.Func) { s.Migrations[0].Set = map[string]string{"word": "''"} },
		`did you mean "words"`:             func(s *upcast.Spec, _ *upcast.Func) { s.Migrations[0].Func = "word" },
		"this program has no Go functions": func(s *upcast.Spec, _ *upcast.Func) { s.Funcs = nil },
	} {
		spec := splitting()
		funcs, f := spec.Funcs, spec.Funcs["words"]
		change(&spec, &f)
		funcs["words"] = f
		if _, err := upcast.Compile(spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestFunctionSeesGoValuesAndMayGiveThemBack(t *testing.T) {
	const text = `{"type":"record","name":"A","fields":[
		{"name":"price","type":{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}},
		{"name":"at","type":{"type":"long","logicalType":"timestamp-millis"}},
		{"name":"parts","type":{"type":"array","items":{"type":"record","name":"P","fields":[{"name":"n","type":"int"},{"name":"raw","type":"bytes"}]}}},
		{"name":"parent","type":["null","P"]}]}`
	var seen string
	paths := []string{"price", "at", "parts"}
	echo := upcast.Func{Reads: append(slices.Clone(paths), "parent.n"), Writes: paths, Apply: func(_ *upcast.Record, in values) ([]values, error) {
		seen = fmt.Sprintf("%v %v %#v %v", in["price"].(*big.Rat), in["at"].(time.Time).UnixMilli(), in["parts"], in["parent.n"])
		delete(in, "parent.n")
		return []values{in}, nil
	}}
	u, err := upcast.Compile(upcast.Spec{
		To: "1", Versions: []upcast.Version{{Label: "1", Schema: upcast.Schema{Text: text}}}, Funcs: map[string]upcast.Func{"echo": echo},
		Repairs: []upcast.Repair{{Name: "r", Version: "1", Changes: upcast.Changes{Func: "echo"}}},
	})
	if err != nil {
		t.Fatal(err)
	}
	body := []byte{2, 125, 14, 2, 6, 2, 0xff, 0, 0}
	result, err := u.NewWorker().Apply(nil, &upcast.Event{Version: "1", Body: body})
	if want := `5/4 7 []interface {}{map[string]interface {}{"n":3, "raw":[]uint8{0xff}}} <nil>`; seen != want || !slices.Equal(result.Out, body) {
		t.Errorf("it saw %s, and gave %v, %v", seen, result.Out, err)
	}
}

// repairWith applies f to a body as a repair.
func repairWith(t *testing.T, s upcast.Schema, contract *upcast.Contract, f upcast.Func, body string) error {
	t.Helper()
	u, err := upcast.Compile(upcast.Spec{
		To: "1", Versions: []upcast.Version{{Label: "1", Schema: s}}, Funcs: map[string]upcast.Func{"f": f}, Contract: contract,
		Repairs: []upcast.Repair{{Name: "r", Version: "1", Changes: upcast.Changes{Func: "f"}}},
	})
	if err != nil {
		t.Fatal(err)
	}
	_, err = u.NewWorker().Apply(nil, &upcast.Event{Version: "1", Body: []byte(body)})
	return err
}

func TestFunctionCannotWriteHalfACharacter(t *testing.T) {
	s := upcast.Schema{Text: `{"type":"record","name":"A","fields":[
		{"name":"v","type":["null","string",{"type":"array","items":"string"},{"type":"map","values":"string"}]}]}`}
	for _, text := range []string{"é", "é"[:1]} {
		for _, v := range []any{text, &text, []string{text}, []any{text}, map[string]string{"k": text}, values{text: "v"}} {
			give := func(*upcast.Record, values) ([]values, error) { return []values{{"v": v}}, nil }
			err := repairWith(t, s, nil, upcast.Func{Writes: []string{"v"}, Apply: give}, "\x00")
			if whole := text == "é"; whole != (err == nil) || !whole && !strings.Contains(err.Error(), "UTF-8") {
				t.Errorf("%#v gives %v", v, err)
			}
		}
	}
}

func TestFunctionThatOnlyReadsPIICannotQuoteIt(t *testing.T) {
	quote := func(_ *upcast.Record, in values) ([]values, error) { return nil, fmt.Errorf("bad: %v", in) }
	err := repairWith(t, object(`"email":{"type":"string"}`), &upcast.Contract{PII: map[string]string{"email": "redact"}},
		upcast.Func{Reads: []string{"email"}, Apply: quote}, `{"email":"canary"}`)
	if err == nil || !strings.Contains(err.Error(), "withheld") || strings.Contains(err.Error(), "canary") {
		t.Errorf("got %v", err)
	}
}
