package plan

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/reprise-stream/reprise/internal/record"
)

const minimal = "name: j\nsource: {topic: a}\ntarget: {topic: b}\n"

const whole = `version: 1
name: café
source:
  topic: orders.raw
  archive: lake
  from: -48h
  where: event.currency == 'EUR'
upcast:
  to: latest
  versions:
    b: {subject: other, version: 2}
    1.10: {subject: other, version: 1}
  migrations:
    - from: 1
      to: 2
      rename: {cust: customer_id}
      set:
        email: null
        gift: true
      drop: fax
      tests:
        - given: {total: 19.99, id: 9007199254740993, zip: 01234}
          want: {note: null}
target:
  topic: '{topic}.v2'
  rate: [5000/s, 20MiB/s]
rejects: {topic: bad, max: 5%}
`

func load(t *testing.T, text string, settings ...Setting) (*Plan, error) {
	t.Chdir(t.TempDir())
	if err := os.Mkdir("plans", 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile("plans/p.yaml", []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return Load("plans/p.yaml", settings...)
}

func mustLoad(t *testing.T, text string, settings ...Setting) *Plan {
	t.Helper()
	p, err := load(t, text, settings...)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func set(key string, values ...string) Setting {
	return Setting{Key: key, Values: values, Origin: "--flag"}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func TestLoad(t *testing.T) {
	p := mustLoad(t, whole)
	equal(t, p.Source.Archive, "plans/lake")
	equal(t, p.Upcast[0].Subject, "orders.raw-value")
	equal(t, p.Upcast[0].Versions, Versions{{Label: "b", Subject: "other", Version: 2}, {Label: "1.10", Subject: "other", Version: 1}})
	equal(t, p.Target, Target{Topic: "orders.raw.v2", Subject: "{topic}-value", Rate: Rate{5000, 20 << 20}, Timestamps: "keep", Partitioner: "same", Provenance: true})
	equal(t, p.Rejects, Rejects{Topic: "bad", Max: Budget{Percent: 5}})
	m := p.Upcast[0].Migrations[0]
	equal(t, m.Set, map[string]string{"email": "null", "gift": "true"})
	equal(t, m.Drop, []string{"fax"})
	equal(t, m.Tests[0].Given, map[string]any{"total": json.Number("19.99"), "id": json.Number("9007199254740993"), "zip": "01234"})
	equal(t, m.Tests[0].Want, map[string]any{"note": nil})
}

func TestSettingsAndVariables(t *testing.T) {
	t.Setenv("TOPIC", "from-env")
	p := mustLoad(t, "name: ${JOB:-j}\nsource:\n  topic: ${TOPIC}\n  archive: ${UNSET}\ntarget: {topic: b, rate: 5/s}\n",
		set("source.archive", "here"), set("target.rate", "unlimited"), set("source.where", "record.key == '${x}'"),
		set("source.offsets", "0:5..9,2:..3", "1:7.."))
	equal(t, p.Name, "j")
	equal(t, p.Source, Source{
		Topics:      []string{p.Source.Topic},
		MaxAttempts: 3, Topic: "from-env", Archive: "here", Where: "record.key == '${x}'",
		Offsets: Offsets{0: {From: 5, Until: 9}, 1: {From: 7, Until: math.MaxInt64}, 2: {From: math.MinInt64, Until: 3}},
	})
	equal(t, p.Target.Rate, Rate{})
	equal(t, mustLoad(t, "name: j\ntarget: {topic: b}\nsource:\n  topic: a\n  offsets: {0: 100..200, 1: 50..}\n").Source.Offsets,
		Offsets{0: {From: 100, Until: 200}, 1: record.Range{From: 50, Until: math.MaxInt64}})
}

func TestMistakes(t *testing.T) {
	bomb := []byte("a0: &a0 [x]\n")
	for i := range 9 {
		bomb = fmt.Appendf(bomb, "a%d: &a%[1]d [%sx]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 10))
	}
	for name, c := range map[string]struct{ text, want string }{
		"all at once": {
			"name: j\nsource: {topic: a, form: -1h}\ntarget:\n  topic: b\n  rate: fast\n  partitioner: murmur\n",
			`plans/p.yaml:2:20: unknown key "form"; did you mean "from"?
plans/p.yaml:5:3: "fast" is not a rate above zero; write it like 5000/s, 300k/min, 20MiB/s or unlimited
plans/p.yaml:6:3: target.partitioner cannot be "murmur"; did you mean "murmur2"?`,
		},
		"empty":              {"# nothing\n", "plans/p.yaml: the file is empty"},
		"no name":            {"source: {topic: a}\n", "plans/p.yaml: name is required"},
		"empty contract":     {minimal + "contract: " + os.DevNull + "\n", "the file is empty"},
		"no-break space":     {"version:\u00a01\n" + minimal, "1:1: this line has a no-break space"},
		"schema is not JSON": {minimal + "upcast: {to: x, versions: {x: {file: p.yaml}}}\n", "plans/p.yaml:1:2: not valid JSON"},
		"not a mapping":      {"- a\n", "plans/p.yaml: the file must be a mapping"},
		"newer version":      {"version: 2\nnew: 1\n", `1:1: this reprise reads files of version 1, not "2"`},
		"repeated key":       {minimal + "name: k\n", "plans/p.yaml:4:1: "},
		"tab":                {"name: j\nsource:\n\ttopic: a\n", "3:1: this line is indented with a tab"},
		"two documents":      {minimal + "---\nname: k\n", "a second document starts here"},
		"no value":           {minimal + "contract:\n", `4:1: "contract" has no value`},
		"unset variable":     {minimal + "contract: ${NO_SUCH}\n", "4:1: the environment variable NO_SUCH is not set"},
		"missing contract":   {minimal + "contract: c.yaml\n", "4:1: plans/c.yaml: no such file or directory"},
		"negation as tag":    {"name: j\ntarget: {topic: b}\nsource:\n  topic: a\n  where: !event.gift && true\n", "put all of it in double quotes"},
		"bare conditional":   {"name: j\ntarget: {topic: b}\nsource:\n  topic: a\n  where: a ? b : c\n", "put all of it in double quotes"},
		"budget alone":       {minimal + "rejects: {max: 5}\n", "an error budget needs a rejects topic"},
		"bad topic":          {"name: j\nsource: {topic: ../a}\ntarget: {topic: b}\n", `2:10: "../a" is not a topic name`},
		"both ranges":        {"name: j\ntarget: {topic: b}\nsource: {topic: a, from: -1h, offsets: {0: 1..2}}\n", "give offsets or times, not both"},
		"backwards":          {"name: j\ntarget: {topic: b}\nsource: {topic: a, from: -1h, until: -2h}\n", "until must be later than from"},
		"empty offsets":      {"name: j\ntarget: {topic: b}\nsource: {topic: a, offsets: {0: 5..5}}\n", "the range 5..5 is empty"},
		"no to":              {minimal + "upcast: {subject: s}\n", "upcast.to is required"},
		"latin-1":            {minimal + "# caf\xe9\n", "line 4 is not UTF-8"},
		"deep":               {"a: " + strings.Repeat("[", 100_000), "values nest more than 100 deep"},
		"alias bomb":         {string(bomb), "aliases expand to more than"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := load(t, c.text); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got:\n%v\nwant:\n%s", err, c.want)
			}
		})
	}
}

// Jobs store these. If one changes, every job in progress is refused as changed.
func TestFingerprintsNeverChange(t *testing.T) {
	p := mustLoad(t, whole)
	equal(t, p.Scope(), "6b7ab9a9f38f1ec76f4cb99bb20c8b45c8561367f8b7951a9a2a53ebe92264ba")
	equal(t, p.Fingerprint(), "84a4f080ad458b7484f00de9bc7d3b1a1ac82c2a5e657b134dbcb1c744a43873")
	unnamed, err := Load("", set("source.topic", "a"), set("target.topic", "b"))
	if err != nil {
		t.Fatal(err)
	}
	equal(t, unnamed.Name, "a-to-b-57e4ceca")
}

func TestFingerprintFollowsWhatIsWritten(t *testing.T) {
	edit := func(old, replacement string) string {
		if !strings.Contains(whole, old) {
			t.Fatalf("the plan has no %q", old)
		}
		return strings.Replace(whole, old, replacement, 1)
	}
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(whole)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	want := mustLoad(t, whole).Fingerprint()
	for name, c := range map[string]struct {
		text string
		same bool
	}{
		"byte-order mark and CRLF": {"\uFEFF" + strings.ReplaceAll(whole, "\n", "\r\n"), true},
		"UTF-16":                   {string(wide), true},
		"comment and marker":       {"# note\n---\n" + whole, true},
		"spelling of a time":       {edit("-48h", "-2d"), true},
		"quoted number":            {edit("from: 1", `from: "1"`), true},
		"default spelled out":      {edit("  rate:", "  timestamps: Keep\n  rate:"), true},
		"rate":                     {edit("5000/s", "1/s"), true},
		"budget":                   {edit("5%", "9"), true},
		"archive's address":        {edit("lake", "s3://moved"), true},
		"test":                     {edit("19.99", "1"), true},
		"block scalar":             {edit("gift: true", "gift: |\n          true"), true},
		"range":                    {edit("-48h", "-47h"), false},
		"where":                    {edit("EUR", "USD"), false},
		"expression":               {edit("gift: true", "gift: false"), false},
		"rejects topic":            {edit("topic: bad", "topic: worse"), false},
		"provenance":               {edit("  rate:", "  provenance: false\n  rate:"), false},
	} {
		t.Run(name, func(t *testing.T) { equal(t, mustLoad(t, c.text).Fingerprint() == want, c.same) })
	}
}
