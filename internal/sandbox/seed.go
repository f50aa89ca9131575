package sandbox

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"time"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/reprise-stream/reprise/plans"
)

// These names are the ones in plans/orders/rebuild.yaml.
const (
	rawTopic        = "orders.raw"
	certifiedTopic  = "orders.certified"
	quarantineTopic = "orders.quarantine"
	rawSubject      = rawTopic + "-value"

	partitions    = 3
	latestVersion = 3
	history       = 48 * time.Hour
)

// Seeded counts what SeedOrders produced.
type Seeded struct {
	Total     int
	ByVersion map[int]int // by schema version, bad orders included
	Bad       int         // those that the example plan rejects
}

// SeedOrders sets up what plans/orders/rebuild.yaml expects: three versions of
// the subject orders.raw-value, the empty topics orders.certified and
// orders.quarantine, and n orders from the last two days in orders.raw. Apart
// from their times, the orders depend on n alone. One in 125 is bad.
//
// It fails if one of the topics exists, and so never adds to anybody's data.
func SeedOrders(ctx context.Context, brokers []string, registry string, n int) (Seeded, error) {
	if len(brokers) == 0 || registry == "" { // the clients would fall back to addresses of their own
		return Seeded{}, fmt.Errorf("seeding orders needs brokers and a registry, got %q and %q", brokers, registry)
	}
	// Retries bound the wait, because a delivery timeout counts from the record's own old timestamp.
	client, err := kgo.NewClient(kgo.SeedBrokers(brokers...), kgo.RecordRetries(10), kgo.DisableClientMetrics())
	if err != nil {
		return Seeded{}, fmt.Errorf("seeding orders: %w", err)
	}
	defer client.Close()

	for _, topic := range []string{rawTopic, certifiedTopic, quarantineTopic} {
		if _, err := kadm.NewClient(client).CreateTopic(ctx, partitions, -1, nil, topic); err != nil {
			return Seeded{}, fmt.Errorf("creating topic %s: %w", topic, err)
		}
	}
	writers, err := registerVersions(ctx, registry)
	if err != nil {
		return Seeded{}, err
	}
	return produce(ctx, client, writers, n)
}

// A writer serializes orders as one registered version.
type writer struct {
	id     int
	schema *avro.Schema
}

func (w writer) serialize(o *order) ([]byte, error) {
	prefix, err := new(sr.ConfluentHeader).AppendEncode(make([]byte, 0, 320), w.id, nil)
	if err != nil {
		return nil, err
	}
	value, err := w.schema.AppendEncode(prefix, o)
	if err != nil {
		return nil, fmt.Errorf("encoding order %s: %w", o.ID, err)
	}
	return value, nil
}

func registerVersions(ctx context.Context, registry string) (map[int]writer, error) {
	client, err := sr.NewClient(sr.URLs(registry))
	if err != nil {
		return nil, fmt.Errorf("registry %s: %w", registry, err)
	}
	// The versions break each other on purpose, which a real registry refuses by default.
	if err := client.SetCompatibility(ctx, sr.SetCompatibility{Level: sr.CompatNone}, rawSubject)[0].Err; err != nil {
		return nil, fmt.Errorf("allowing breaking changes to %s: %w", rawSubject, err)
	}
	writers := map[int]writer{}
	for version := 1; version <= latestVersion; version++ {
		if writers[version], err = register(ctx, client, version); err != nil {
			return nil, fmt.Errorf("registering version %d of %s: %w", version, rawSubject, err)
		}
	}
	return writers, nil
}

func register(ctx context.Context, client *sr.Client, version int) (writer, error) {
	text, err := fs.ReadFile(plans.FS, fmt.Sprintf("orders/order-v%d.avsc", version))
	if err != nil {
		return writer{}, err
	}
	text = bytes.TrimSpace(text) // as reprise sends it: the embedded registry keeps the last spelling of an id
	schema, err := avro.Parse(string(text))
	if err != nil {
		return writer{}, err
	}
	id, err := client.RegisterSchema(ctx, rawSubject, sr.Schema{Schema: string(text)}, -1, -1)
	return writer{id: id, schema: schema}, err
}

func produce(ctx context.Context, client *kgo.Client, writers map[int]writer, n int) (Seeded, error) {
	seeded := Seeded{ByVersion: map[int]int{}}
	sent := kgo.AbortingFirstErrPromise(client)
	for o := range orders(n, time.Now()) {
		value, err := writers[o.version].serialize(o)
		if err != nil {
			return Seeded{}, err
		}
		client.Produce(ctx, &kgo.Record{
			Topic:     rawTopic,
			Key:       []byte(o.ID),
			Value:     value,
			Headers:   []kgo.RecordHeader{{Key: "producer", Value: fmt.Appendf(nil, "checkout/%d.0", o.version)}},
			Timestamp: o.CreatedAt,
		}, sent.Promise())

		seeded.Total++
		seeded.ByVersion[o.version]++
		if o.bad {
			seeded.Bad++
		}
	}
	if err := sent.Err(); err != nil { // waits for every record
		return Seeded{}, fmt.Errorf("producing to %s: %w", rawTopic, err)
	}
	return seeded, nil
}
