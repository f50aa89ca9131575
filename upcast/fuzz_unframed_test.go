package upcast

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/twmb/avro"
)

// FuzzAvroFromJSON reads any text as a rendering of an Avro record. What is not rejected was JSON, and becomes Avro.
func FuzzAvroFromJSON(f *testing.F) {
	text := avroText("N{n: int, s: string, u: boolean|F#2|[null]?, m: map<N?>, e: S(A, B), f: float, d: decimal(4,1), t: time-millis, b: bytes}")
	u, reader := compile(f, Spec{VersionField: "meta.v"}, text), avro.MustParse(text)
	w := u.NewWorker()
	for _, seed := range []string{
		`{"n":1,"s":"é","u":{"boolean":true},"m":{"k":null},"e":"A","f":1.5,"d":"\u0005","t":7,"b":"\u00ff"}`,
		`{"meta":{"v":1},"n":-2,"s":"","u":[null],"m":{},"e":"B","f":1e3,"d":"25/2","t":"01:02:03.004","b":"/w=="}`,
		`{"n":0,"s":"a","u":true,"m":{"k":{"n":0,"s":"","u":"q80=","m":{},"e":"A","f":0,"d":0,"t":0,"b":""}},"e":"A","f":0,"d":12.5,"t":0,"b":""}`,
	} {
		if _, err := w.Apply(nil, &Event{Version: "1", Body: []byte(seed), JSON: true}); err != nil {
			f.Fatalf("%s: %v", seed, err)
		}
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		r, err := w.Apply(nil, &Event{Version: "1", Body: body, JSON: true})
		if err != nil {
			wantRejection(t, err)
			return
		}
		if _, err := decoded(reader, r.Out); !json.Valid(body) || err != nil && !theirLimit.MatchString(err.Error()) {
			t.Fatalf("%q became %x: %v", body, r.Out, err)
		}
		if again, err := apply(u, "1", r.Out); err != nil || !bytes.Equal(again, r.Out) {
			t.Fatalf("%q became %x, which does not scan: %v", body, r.Out, err)
		}
	})
}

// FuzzUnframed takes any bytes for an event with no schema id. One that names its version names the target's
// once it is upcast, and a schemaless condition sees JSON just where encoding/json does.
func FuzzUnframed(f *testing.F) {
	object := Schema{Format: "JSON", Text: `{"type":"object"}`}
	marked, err := Compile(Spec{Versions: []Version{{"1", object}, {"2", object}}, To: "2", VersionField: "meta.v"})
	if err != nil {
		f.Fatal(err)
	}
	schemaless, err := Compile(Spec{Where: "type(event) == map && event.all(k, k in event)", Drain: true, Schemaless: true})
	if err != nil {
		f.Fatal(err)
	}
	for _, seed := range []string{
		`{"meta":{"v":1},"a":[1e999,null]}`, `{"a":0.5, "meta":{"b":true,"\u0076":"https://x/order/1.json"}}`, `{"meta":{"v":"2"}}`, `{"a":1} x`, `"\ud83d"`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		r, err := schemaless.NewWorker().Apply(nil, &Event{Record: &Record{Value: []byte{}}, Body: body, DeadLetter: &DeadLetter{}})
		if isObject := json.Valid(body) && bytes.TrimSpace(body)[0] == '{'; err != nil || r.Filtered == isObject {
			t.Fatalf("%q: filtered %v, %v", body, r.Filtered, err)
		}

		label, ok := marked.VersionOf(body)
		if !ok {
			return
		}
		out, err := apply(marked, label, body)
		if err != nil {
			wantRejection(t, err)
			return
		}
		if now, _ := marked.VersionOf(out); now != "2" || !json.Valid(out) {
			t.Fatalf("%q of version %q became %q of version %q", body, label, out, now)
		}
	})
}
