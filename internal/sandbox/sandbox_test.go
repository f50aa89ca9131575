package sandbox

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
)

func start(t *testing.T) *Sandbox {
	s, err := Start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func TestServersListenOnLoopbackOnly(t *testing.T) {
	s := start(t)
	for _, addr := range append(s.Brokers, strings.TrimPrefix(s.Registry, "http://")) {
		if !strings.HasPrefix(addr, "127.0.0.1:") {
			t.Errorf("a server listens on %s", addr)
		}
	}
}

func TestSeededCountsWhatTheTopicHolds(t *testing.T) {
	const n = 1250
	s := start(t)
	seeded, err := SeedOrders(t.Context(), s.Brokers, s.Registry, n)
	if err != nil {
		t.Fatal(err)
	}
	registry, err := sr.NewClient(sr.URLs(s.Registry))
	if err != nil {
		t.Fatal(err)
	}
	registered, err := registry.Schemas(t.Context(), rawSubject)
	if err != nil {
		t.Fatal(err)
	}
	schemas, versionOf := map[int]*avro.Schema{}, map[int]int{}
	for _, r := range registered {
		schemas[r.ID], versionOf[r.ID] = avro.MustParse(r.Schema.Schema), r.Version
	}

	versions, found := map[int]int{}, map[string]int{}
	for _, r := range consume(t, s, n) {
		id, body, err := new(sr.ConfluentHeader).DecodeID(r.Value)
		if err != nil {
			t.Fatal(err)
		}
		versions[versionOf[id]]++
		found[flawOf(schemas[id], body)]++
		if age := time.Since(r.Timestamp); age < 0 || age > history+time.Hour {
			t.Errorf("order %s is %v old", r.Key, age)
		}
	}
	want := map[string]int{"": n - 10, "total": 3, "items": 3, "market": 2, "status": 2}
	if !maps.Equal(found, want) {
		t.Errorf("flaws are %v, want %v", found, want)
	}
	if len(versions) != 3 || !reflect.DeepEqual(seeded, Seeded{Total: n, ByVersion: versions, Bad: 10}) {
		t.Errorf("got %+v, and the topic holds the versions %v", seeded, versions)
	}
}

func TestSeedingLeavesExistingTopicsAlone(t *testing.T) {
	s := start(t)
	if _, err := SeedOrders(t.Context(), s.Brokers, s.Registry, 1); err != nil {
		t.Fatal(err)
	}
	if _, err := SeedOrders(t.Context(), s.Brokers, s.Registry, 1); !errors.Is(err, kerr.TopicAlreadyExists) {
		t.Errorf("seeding again: got %v, want %v", err, kerr.TopicAlreadyExists)
	}
}

func TestOrdersAreRepeatable(t *testing.T) {
	now := time.Now()
	if !reflect.DeepEqual(slices.Collect(orders(500, now)), slices.Collect(orders(500, now))) {
		t.Error("two runs gave different orders")
	}
}

func flawOf(schema *avro.Schema, body []byte) string {
	var o order
	switch _, err := schema.Decode(body, &o); {
	case err != nil:
		return "unreadable"
	case o.Total < 0 || o.TotalCents < 0:
		return "total"
	case o.Items[0].Qty == 0:
		return "items"
	case !slices.Contains([]string{"EUR", "GBP", "USD"}, o.Currency):
		return "market"
	case !slices.Contains([]string{"NEW", "PAID", "SHIPPED", "CANCELLED"}, strings.ToUpper(o.Status)):
		return "status"
	}
	return ""
}

func consume(t *testing.T, s *Sandbox, n int) []*kgo.Record {
	client, err := kgo.NewClient(kgo.SeedBrokers(s.Brokers...), kgo.ConsumeTopics(rawTopic))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var records []*kgo.Record
	for len(records) < n {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			t.Fatalf("after %d of %d records: %v", len(records), n, err)
		}
		records = append(records, fetches.Records()...)
	}
	return records
}
