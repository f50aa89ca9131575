package migrate

import "testing"

// FuzzTrail shows that a path has one spelling, so that messages name it as the plan does.
func FuzzTrail(f *testing.F) {
	for _, text := range []string{".", "total", "shipping.zip", "items[][].sku", "[].a*", "a..b", "a.[]", `a\[`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if path, err := parseTrail(text); err == nil && (path.String() != text || !path.is(path)) {
			t.Fatalf("%q reads as %q, which is written %s", text, []string(path), path)
		}
	})
}
