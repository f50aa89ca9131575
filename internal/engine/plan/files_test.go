package plan

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const smallest = "source: {topic: a}\ntarget: {topic: b}\n"

func loadFiles(t *testing.T, plan, schemaName, schema string) (*Plan, error) {
	dir := t.TempDir()
	for name, text := range map[string]string{"plan.yaml": plan, schemaName: schema} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return Load(filepath.Join(dir, "plan.yaml"))
}

func lines(n int, line func(int) string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(line(i) + "\n")
	}
	return text.String()
}

func TestCausesAreNamed(t *testing.T) {
	for want, text := range map[string]string{
		"values nest more than 100 deep":   lines(101, func(i int) string { return strings.Repeat(" ", i) + "a:" }),
		"more than 10000 keys":             lines(10_001, func(i int) string { return fmt.Sprintf("k%d: 1", i) }),
		"1:6: this key and those above it": "a: {{" + strings.Repeat("k", 1000) + ": 1}}",
		"2:2: this key and those above it": strings.Repeat("k", 600) + ":\n " + strings.Repeat("k", 600) + ": 1",
		"lines and marks of punctuation":   "a: [" + strings.Repeat("1,", 400_000) + "]",
		"or 4 MiB":                         "a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a,", 50) + "]",
		`unknown key "list"`:               "list:\n" + strings.Repeat("- a: 1\n  b: 2\n", 5_001), // each item is a mapping of its own
		"[1:1]; keep one":                  "target: {topic: a}\ntarget: {topic: b}",
		"Markdown fence":                   "```yaml\nname: j\n```",
		"write 1796133900000 or":           "source: {from: 1796133900}",
		"either way round":                 "source: {from: 01/12/2026}",
		"several offsets":                  "source: {from: 2026-12-01 14:05 CST}",
	} {
		if _, err := loadFiles(t, text, "unused", ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %.300v, want %q", err, want)
		}
	}
	for want, file := range map[string][2]string{
		"1:12: not valid JSON: a comma":   {"s.avsc", `{"doc":"é",}`},
		"1:2: not valid JSON: only the":   {"s.avsc", `{“type”: “int”}`},
		"2:1: not valid JSON: it has no":  {"s.json", "{\n// why\n}"},
		"not valid JSON: this is a no-br": {"s.json", "{\u00a0}"},
	} {
		_, err := loadFiles(t, smallest+"name: j\nupcast: {to: 1, versions: {1: {file: "+file[0]+"}}}", file[0], file[1])
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAPlanOfThousandsOfFieldsLoads(t *testing.T) {
	sets := lines(3_000, func(i int) string {
		return fmt.Sprintf(`        a.b.field_%d: "event.l[0] > 1 && event.s != 'x' ? %[1]d : 0"`, i)
	})
	if _, err := loadFiles(t, smallest+"name: j\nupcast:\n  to: 2\n  migrations:\n    - from: 1\n      to: 2\n      set:\n"+sets, "unused", ""); err != nil {
		t.Errorf("%.300v", err)
	}
}

func TestAnAccentNamesOneJobHoweverItIsComposed(t *testing.T) {
	if p, err := loadFiles(t, smallest+"name: cafe\u0301", "unused", ""); err != nil || p.Name != "caf\u00e9" {
		t.Errorf("got %+v, %v", p, err)
	}
}
