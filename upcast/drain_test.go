package upcast_test

import (
	"strings"
	"testing"

	"github.com/reprise-stream/reprise/upcast"
)

func TestWhereInADrain(t *testing.T) {
	letter := &upcast.DeadLetter{Topic: "orders", Partition: 2, Offset: -1, Exception: "java.io.IOException"}
	cases := []struct {
		where, body        string
		ruledOut, filtered bool
	}{
		{where: "dlq.topic == 'orders' && dlq.partition == 2 && dlq.offset == null"},
		{where: "dlq.exception.endsWith('TimeoutException')", ruledOut: true, filtered: true},
		{where: "dlq.attempts > 0 && event.id == 1", ruledOut: true, filtered: true},
		{where: "record.version == 3", filtered: true},
		{where: "event.id == 9007199254740993", body: `{"id": 9007199254740993}`},
		{where: "event.id == 9007199254740993", body: `{"id": 9007199254740992}`, filtered: true},
		{where: "event.items.exists(i, i.price > 1)", body: `{"items": [{"price": 0.5}, {"price": 1.5}]}`},
		{where: "event.contains('} x')", body: `{"a": 1} x`},
	}
	for _, c := range cases {
		u, err := upcast.Compile(upcast.Spec{Where: c.where, Drain: true, Schemaless: true})
		if err != nil {
			t.Fatal(err)
		}
		w, e := u.NewWorker(), &upcast.Event{Record: &upcast.Record{Value: []byte{}}, Body: []byte(c.body), DeadLetter: letter}
		result, err := w.Apply(nil, e)
		if ruledOut := w.RulesOut(e); err != nil || ruledOut != c.ruledOut || result.Filtered != c.filtered {
			t.Errorf("%s of %s: ruled out %v, filtered %v, error %v", c.where, c.body, ruledOut, result.Filtered, err)
		}
	}
}

func TestDLQExistsOnlyInADrain(t *testing.T) {
	set := upcast.Changes{Set: map[string]string{"note": "dlq.message"}}
	spec := upcast.Spec{
		To:       "1",
		Versions: []upcast.Version{{Label: "1", Schema: upcast.Schema{Text: `{"type":"record","name":"A","fields":[{"name":"note","type":"string"}]}`}}},
		Where:    "dlq.topic != '' && [1].all(dlq, dlq > 0)",
		Repairs:  []upcast.Repair{{Name: "explain", Version: "1", When: "dlq.attempts == 0", Changes: set}},
		Contract: &upcast.Contract{Rules: []upcast.Rule{{Name: "own", Check: "[1].all(dlq, dlq > 0)"}}},
	}
	if _, err := upcast.Compile(spec); err == nil || strings.Count(err.Error(), "only in a drain") != 3 {
		t.Errorf("outside a drain: %v", err)
	}
	spec.Drain = true
	u, err := upcast.Compile(spec)
	if err != nil {
		t.Fatal(err)
	}
	result, err := u.NewWorker().Apply(nil, &upcast.Event{Version: "1", Body: []byte{0}, DeadLetter: &upcast.DeadLetter{Topic: "a", Message: "hi"}})
	if string(result.Out) != "\x04hi" {
		t.Errorf("got %q, %v", result.Out, err)
	}
}
