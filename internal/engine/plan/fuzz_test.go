package plan

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/reprise-stream/reprise/internal/engine/yamldoc"
)

// FuzzPlan reads any plan beside any contract. Each mistake has a place in one of the two, and
// a plan that loads is the same job when Windows has saved it.
func FuzzPlan(f *testing.F) {
	dir := f.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../../../plans/orders")); err != nil {
		f.Fatal(err)
	}
	examples, _ := filepath.Glob("../../../plans/*/*.yaml")
	for _, path := range examples {
		text, err := yamldoc.ReadText(path)
		if err != nil {
			f.Fatal(err)
		}
		if text = strings.ReplaceAll(text, "$", ""); strings.Contains(path, "contract") {
			f.Add(minimal+"contract: order.contract.yaml", text)
		} else {
			f.Add(text, "rules: [{name: r, check: 'true'}]")
		}
	}
	f.Add(whole, "")
	f.Add("source: &s {dlq: d, offsets: {0: 1..5}, sample: 1% of keys}\ntarget: {<<: *s, rate: 5k/s}\n? a\n: |-\n  b\n---\n", "")
	f.Add(minimal+"contract: order.contract.yaml#a", `{apiVersion: v3.0.2, kind: DataContract, name: c, slaProperties: [{property: latency, value: 4, unit: d}],
schema: [{name: a, properties: [{name: id, logicalType: string, required: true, primaryKey: true, classification: pii,
logicalTypeOptions: {maxLength: 5, pattern: a}, quality: [{metric: invalidValues, arguments: {validValues: [a]}, mustBe: 0}]},
{name: l, logicalType: array, items: {logicalType: integer, logicalTypeOptions: {minimum: 1}}}]}]}`)
	f.Fuzz(func(t *testing.T, plan, contract string) {
		if doc, _ := yamldoc.Parse("", plan); doc != nil && leavesItsFolder(doc, false) || strings.ContainsAny(plan+contract, "$\r\x00\ufeff") {
			return // it would read this machine's files or variables, or is not the text that was parsed here
		}
		load := func(saved func(string) string) (*Plan, error) {
			for name, text := range map[string]string{"plan.yaml": plan, "order.contract.yaml": contract} {
				if err := os.WriteFile(filepath.Join(dir, name), []byte(saved(text)), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			return Load(filepath.Join(dir, "plan.yaml"))
		}
		p, err := load(strings.Clone)
		if err != nil {
			wantPlaces(t, err, dir)
			return
		}
		again, err := load(func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") })
		if err != nil || again.Fingerprint() != p.Fingerprint() || again.Scope() != p.Scope() {
			t.Fatalf("%q is another job with CRLF: %v", plan, err)
		}
	})
}

func leavesItsFolder(n *yamldoc.Node, isPath bool) bool {
	isPath = isPath || slices.Contains([]string{"file", "include", "contract"}, n.Key)
	return isPath && n.Text != "" && !filepath.IsLocal(n.Text) ||
		slices.ContainsFunc(n.Children, func(child *yamldoc.Node) bool { return leavesItsFolder(child, isPath) })
}

func wantPlaces(t *testing.T, err error, dir string) {
	t.Helper()
	mistakes, ok := errors.AsType[yamldoc.Mistakes](err)
	if !ok || len(mistakes) == 0 {
		t.Fatalf("%#v has no place", err)
	}
	for _, m := range mistakes {
		if !strings.HasPrefix(m.Pos.Origin, dir) || m.Pos.Line < 0 || m.Message == "" {
			t.Fatalf("%#v has no place", m)
		}
	}
}

// FuzzTime holds times to the standard library's, in each spelling of an instant.
func FuzzTime(f *testing.F) {
	for _, text := range []string{"2026-12-01T14:05:00.0001+01:00", "2026/12/01 15:05 UTC+01", "2026-12-01", "1796133900000", "−1d12h", "now", "retention", "01/12/2026"} {
		f.Add(text, int64(1796133900123), int16(-210))
	}
	f.Fuzz(func(t *testing.T, text string, ms int64, zoneMinutes int16) {
		var got Time
		err := got.UnmarshalText([]byte(text))
		if at, theirs := time.Parse(time.RFC3339Nano, text); theirs == nil {
			// The first whole millisecond that is not before it.
			if early := time.UnixMilli(got.at).Sub(at); err != nil || got.relative || early < 0 || early >= time.Millisecond {
				t.Fatalf("%q is read as %+v: %v", text, got, err)
			}
		}
		if err == nil && got.relative && got.at > 0 || err != nil && !strings.ContainsAny(err.Error(), ";") {
			t.Fatalf("%q gives %+v, or no advice: %v", text, got, err)
		}

		at := time.UnixMilli(1e11 + ms&math.MaxInt64%(1e14-1e11)).In(time.FixedZone("", int(zoneMinutes)%(14*60)*60))
		for _, spelling := range []string{
			strconv.FormatInt(at.UnixMilli(), 10), at.Format(time.RFC3339Nano), at.Format("2006-01-02 15:04:05.000 -0700"),
			at.Format("2006/01/02 15:04:05,000 UTC-07:00"), at.UTC().Format("2006-01-02t15:04:05.000"),
		} {
			if err := got.UnmarshalText([]byte(spelling)); err != nil || got != (Time{at: at.UnixMilli()}) {
				t.Fatalf("%q is read as %+v: %v", spelling, got, err)
			}
		}
	})
}

// FuzzAmount reads a text as a rate, as offsets, as a budget and as a sample. What it is taken for must be usable, and come back from its own text.
func FuzzAmount(f *testing.F) {
	for _, text := range []string{
		"5,000/s", "300k/min", "20MiB/s", "20Mb/s", "unlimited", strings.Repeat("9", 309), "0." + strings.Repeat("0", 322) + "1/h",
		"0:100..200,1:50..", "2: ..9", "0.7%", "1_000", "1% of keys",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if r, err := ParseRate([]string{text}); err == nil {
			limit := r.Records + r.Bytes
			if (limit == 0) != strings.EqualFold(plainly(text), "unlimited") || !(limit >= 0 && limit < math.MaxInt64) || r.Duration(1, 1) < 0 {
				t.Fatalf("%q is the rate %+v", text, r)
			}
		}
		var budget, budgetBack Budget
		if budget.UnmarshalText([]byte(text)) == nil {
			if err := budgetBack.UnmarshalText([]byte(strings.ReplaceAll(budget.String(), ",", "_"))); err != nil || budgetBack != budget || !budget.Allows(0, 0, 0) {
				t.Fatalf("%q is the budget %+v, and comes back as %+v: %v", text, budget, budgetBack, err)
			}
		}
		var sample, sampleBack Sample
		if sample.UnmarshalText([]byte(text)) == nil && sample != (Sample{}) {
			if err := sampleBack.UnmarshalText([]byte(sample.String())); err != nil || sampleBack != sample {
				t.Fatalf("%q is the sample %+v, and comes back as %+v: %v", text, sample, sampleBack, err)
			}
		}
		var offsets, offsetsBack Offsets
		if offsets.UnmarshalNode(&yamldoc.Node{Kind: yamldoc.String, Text: text}) != nil {
			return
		}
		mapping := &yamldoc.Node{Kind: yamldoc.Map}
		for p, r := range offsets {
			written := strings.TrimPrefix(fmt.Sprintf("%d..%d", r.From, r.Until), strconv.Itoa(math.MinInt64))
			mapping.Children = append(mapping.Children, &yamldoc.Node{Key: strconv.Itoa(int(p)), Text: written})
		}
		if mistakes := offsetsBack.UnmarshalNode(mapping); mistakes != nil || !reflect.DeepEqual(offsets, offsetsBack) || len(offsets) != 1+strings.Count(text, ",") {
			t.Fatalf("%q is %v, and comes back as %v: %v", text, offsets, offsetsBack, mistakes)
		}
	})
}
