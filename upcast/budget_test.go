package upcast_test

import (
	"strings"
	"testing"

	"github.com/reprise-stream/reprise/upcast"
)

func TestRunawayExpressionsEnd(t *testing.T) {
	const overLimit = "more than 100,000,000 steps"
	doubled := func(value, double string) string {
		return "cel.bind(v, " + value + ", " + strings.Repeat("cel.bind(v, "+double+", ", 40) + "size(v) > 0" + strings.Repeat(")", 41)
	}
	for where, want := range map[string]string{
		"lists.range(9000).all(a, lists.range(9000).all(b, a >= 0))":                                                        "refused",
		"size(lists.range(900000000)) > 0":                                                                                  "refused",
		"size(lists.range(event * 1000000)) > 0":                                                                            "rejected",
		"cel.bind(l, lists.range(event), l.all(a, l.exists(b, b == 0)))":                                                    "true",
		"cel.bind(l, lists.range(event * 3), l.all(a, l.exists(b, b == 0))) || true":                                        "rejected",
		"cel.bind(l, lists.range(event * 3), l.all(a, 0 in l))":                                                             "rejected",
		"size(lists.range(event * 4).distinct()) > 0":                                                                       "rejected",
		"cel.bind(l, lists.range(event), l.all(a, l.filter(b, b < 0) == []))":                                               "rejected",
		doubled("[event]", "v + v"):                                                                                         "rejected",
		doubled("'ab'", "v.replace('', v)"):                                                                                 "rejected",
		"cel.bind(s, '%s'.format([lists.range(event * 9)]), lists.range(event).map(a, s).join() != '')":                     "rejected",
		"lists.range(event).map(a, a + 1).filter(a, a % 2 == 0).size() == 2048":                                             "true",
		"{'l': ['a b'.split(' ')]}.l[0].all(w, w in {'k': ['a', 'b']}.?k.orValue([])) && ([[1]] + [[2]])[1].all(n, n == 2)": "true",
		"{4097: [1]}[event + 1].all(n, n == 1) && {'ab': 1}[string(event).substring(4) + 'ab'] == 1":                        "true",
		"'a-b-c'.replace('-', '+', 1).replace('c', 'dd') + '!' == 'a+b-dd!'":                                                "true",
		"[{'a': [1, 2]}].all(m, m.a.all(n, n in m.a) && (event > 0 ? m.a : []).exists(n, n == 2))":                          "true",
	} {
		u, err := upcast.Compile(upcast.Spec{To: "1", Versions: []upcast.Version{{Label: "1", Schema: upcast.Schema{Text: `"long"`}}}, Where: where})
		got := "refused"
		if err == nil {
			var result upcast.Result
			result, err = u.NewWorker().Apply(nil, &upcast.Event{Version: "1", Body: []byte{0x80, 0x40}}) // 4,096
			got = map[bool]string{true: "rejected", false: "true"}[err != nil || result.Filtered]
		}
		if got != want || (want != "true" && (err == nil || !strings.Contains(err.Error(), overLimit))) {
			t.Errorf("%.100s: %s, want %s: %v", where, got, want, err)
		}
	}
}
