package topicset_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/topicset"
)

func TestChoose(t *testing.T) {
	existing := strings.Fields("orders.raw orders.dlq pay1 pay2 _audit _schemas __consumer_offsets _reprise_jobs")
	for _, c := range []struct{ include, exclude, topics, idle string }{
		{include: "*", topics: "_audit orders.dlq orders.raw pay1 pay2"},
		{include: "*", exclude: "*.dlq pay? _*", topics: "orders.raw"},
		{include: "orders.* orders.raw", topics: "orders.dlq orders.raw"},
		{include: "pay[2-9] missing nothing*", topics: "missing pay2", idle: "nothing*"},
		{include: "_s*", topics: "_schemas"},
		{include: "_schemas pay1", exclude: "pay1", topics: "_schemas"},
	} {
		set, err := topicset.New(strings.Fields(c.include), strings.Fields(c.exclude))
		if err != nil {
			t.Fatal(err)
		}
		topics, idle := set.Choose(existing)
		if strings.Join(topics, " ") != c.topics || strings.Join(idle, " ") != c.idle {
			t.Errorf("%+v: got %q, and idle %q", c, topics, idle)
		}
	}
}

func TestBadPatternsAreRefused(t *testing.T) {
	for _, pattern := range []string{"", "a/b", "orders[", "^orders.*", "(a|b).*", "orders.*$", `orders\.*`, "../*"} {
		if _, err := topicset.New([]string{"ok"}, []string{pattern}); !errors.Is(err, fault.ErrRefused) {
			t.Errorf("%q: got %v", pattern, err)
		}
	}
}
