package engine_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/reprise-stream/reprise/internal/engine"
	"github.com/reprise-stream/reprise/internal/fault"
)

const (
	noteV1 = `{"type":"record","name":"Note","fields":[{"name":"txt","type":"string"}]}`
	noteV2 = `{"type":"record","name":"Note","fields":[{"name":"text","type":"string"},{"name":"n","type":"int","default":7}]}`
)

var noon = time.Date(2026, 12, 1, 12, 0, 0, 0, time.UTC)

func (r *rig) registered(subject string, schema sr.Schema) uint32 {
	id, _, err := r.registry.RegisterSchema(subject, schema)
	r.must(err)
	return uint32(id)
}

// notes fills partition 0 with a record an hour: two versions, and all that has no version.
func (r *rig) notes() {
	v1, v2 := r.registered("in-value", sr.Schema{Schema: noteV1}), r.registered("in-value", sr.Schema{Schema: noteV2})
	for i, value := range [][]byte{
		framed(v1, 2, 'a'), framed(v1, 2, 'b'), framed(v2, 2, 'c', 2), nil, []byte(`{"n": 1}`), framed(99, 0xff), framed(v2, 40),
	} {
		r.produce(&kgo.Record{Key: []byte("k"), Value: value, Timestamp: noon.Add(time.Duration(i) * time.Hour)})
	}
}

func (r *rig) over(settings ...engine.Setting) *engine.Plan {
	r.Helper()
	plan, err := engine.LoadRange(append(settings, set("source.topic", "in"))...)
	r.must(err)
	return plan
}

func (r *rig) inspect(exact bool, settings ...engine.Setting) engine.Inspection {
	r.Helper()
	topics, err := engine.Inspect(r.Context(), r.over(settings...), r.options, exact)
	r.must(err)
	return topics[0]
}

func (r *rig) wantText(got, want string) {
	r.Helper()
	if got != want {
		r.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func counted(in engine.Inspection) (text string) {
	for _, s := range in.Schemas {
		text += fmt.Sprintf("%s=%d ", s.Label, s.Records)
	}
	return text
}

func TestInspectCountsAlikeFromTopicLogAndFiles(t *testing.T) {
	r := newRig(t)
	r.notes()
	const want = "1=2 2=2 (unknown)=1 (none)=1 (tombstone)=1 "
	live := r.inspect(false)
	r.wantText(counted(live), want)
	if third := live.Timeline[2]; len(live.Timeline) != 7 || !third.From.Equal(noon.Add(2*time.Hour)) || third.Labels["2"] != 1 || live.Estimated {
		t.Errorf("the timeline is %+v", live.Timeline)
	}
	r.wantText(counted(r.inspect(false, set("source.from", "2026-12-01 13:00"), set("source.until", "2026-12-01 15:00"))), "1=1 2=1 ")

	r.archive()
	lake := set("source.archive", filepath.Join(r.dir, "lake"))
	r.produce(&kgo.Record{Partition: 1, Value: []byte("late")})
	r.wantText(counted(r.inspect(false, lake)), strings.Replace(want, "(none)=1", "(none)=2", 1))

	r.options.Source = engine.Cluster{}
	if exact := r.inspect(true, lake); counted(exact) != want || len(exact.Timeline) != 7 {
		t.Errorf("read from the files: %+v", exact)
	}
	r.must(os.RemoveAll(filepath.Join(r.dir, "lake", "in", "1", "data")))
	if logged := r.inspect(false, lake); counted(logged) != want || !logged.Estimated || logged.Partitions[0].Records != 7 {
		t.Errorf("read from the log: %+v", logged)
	}
}

func TestInspectKeepsItsDetailBesideStrayTimestamps(t *testing.T) {
	r := newRig(t)
	records := []*kgo.Record{{Value: []byte("x"), Timestamp: time.UnixMilli(1)}}
	for i := range 600 {
		records = append(records, &kgo.Record{Value: []byte("x"), Timestamp: noon.Add(time.Duration(i) * time.Minute)})
	}
	r.produce(records...)
	if in := r.inspect(false); in.PeriodSeconds != 3600 || len(in.Timeline) != 11 || in.Timeline[1].Labels["(none)"] != 60 {
		t.Errorf("periods of %d s: %+v", in.PeriodSeconds, in.Timeline)
	}
}

// cat returns those members of each line.
func (r *rig) cat(plan *engine.Plan, members ...string) (string, error) {
	r.Helper()
	var out bytes.Buffer
	err := engine.Cat(r.Context(), plan, r.options, &out)
	var shown strings.Builder
	for text := range strings.Lines(out.String()) {
		var line map[string]json.RawMessage
		r.must(json.Unmarshal([]byte(text), &line))
		for _, name := range members {
			shown.Write(line[name])
			shown.WriteByte(' ')
		}
		shown.WriteByte('\n')
	}
	return strings.ReplaceAll(shown.String(), " \n", "\n"), err
}

func (r *rig) wantCat(plan *engine.Plan, members, want string) {
	r.Helper()
	got, err := r.cat(plan, strings.Fields(members)...)
	r.must(err)
	r.wantText(got, want)
}

func TestCatShowsEveryRecord(t *testing.T) {
	r := newRig(t)
	r.notes()
	const all = `"1" "avro" {"txt":"a"}
"1" "avro" {"txt":"b"}
"2" "avro" {"text":"c","n":1}
  null
 "json" {"n":1}
 "base64" "AAAAAGP/"
"2" "base64" "AAAAAAIo"
`
	r.wantCat(r.over(), "version value_encoding value", all)
	r.wantCat(r.over(set("source.where", "event.n == 1 && record.offset != 3")), "offset", "2\n4\n")
	if _, err := r.cat(r.over(set("source.where", "event.txet == 'a'"))); !errors.Is(err, fault.ErrRefused) {
		t.Errorf("a where that fits no version: %v", err)
	}
	r.archive()
	r.options = engine.Options{}
	lake := set("source.archive", filepath.Join(r.dir, "lake"))
	r.wantCat(r.over(lake), "version value_encoding value", all)
	r.options.Limit = 1
	r.wantCat(r.over(lake, set("source.offsets", "0:1..")), "offset timestamp key", `1 "2026-12-01T13:00:00.000Z" "k"`+"\n")
}

func TestCatShowsWhatAPlanMakesOfEach(t *testing.T) {
	r := newRig(t)
	r.notes()
	plan := r.load(`
name: j
source: {topic: in, offsets: {0: ..5}, where: event.text != 'b'}
upcast: {to: 2, migrations: [{from: 1, to: 2, rename: {txt: text}}]}
target: {topic: nowhere}`)
	r.wantCat(plan, "value result", `{"txt":"a"} {"outcome":"published","version":"2","value":{"text":"a","n":7}}
{"text":"c","n":1} {"outcome":"published","version":"2","value":{"text":"c","n":1}}
null {"outcome":"published","value":null}
{"n":1} {"outcome":"rejected","reason":"decode","message":"the value does not start with a schema id"}
`)
}

func TestCatAndInspectNameMissingHistory(t *testing.T) {
	r := newRig(t)
	r.count(0, 6)
	var gone kadm.Offsets
	gone.AddOffset("in", 0, 2, -1)
	_, err := kadm.NewClient(r.client).DeleteRecords(t.Context(), gone)
	r.must(err)
	offsets := set("source.offsets", "0:0..")
	if got, err := r.cat(r.over(offsets), "value"); got != "\"4\"\n" || !errors.Is(err, fault.ErrHistory) {
		t.Errorf("got %q, %v", got, err)
	}
	r.wantText(fmt.Sprint(r.inspect(false, offsets).Gaps), "[{ 0 0 2}]")
}
