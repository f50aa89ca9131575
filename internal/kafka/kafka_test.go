package kafka

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/record"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// start returns a cluster of two brokers that has the topic "t".
func start(t *testing.T) (*kfake.Cluster, *Client, Topic) {
	cluster := must(kfake.NewCluster(kfake.NumBrokers(2)))
	t.Cleanup(cluster.Close)
	client := must(Connect(t.Context(), Config{Brokers: cluster.ListenAddrs()}))
	t.Cleanup(client.Close)
	return cluster, client, must(client.Create(t.Context(), TopicSpec{Name: "t", Partitions: 1}))
}

func commit(t *testing.T, c *Client, values ...[]byte) {
	producer := must(c.Fence(t.Context(), "test", nil))
	defer producer.Close()
	for _, v := range values {
		must(producer.Commit([]*Message{{Topic: "t", Value: v, Timestamp: Now}}))
	}
}

func TestFetchEndsAtAnAbortedRecordWhoseMarkerIsOutOfReach(t *testing.T) {
	cluster, client, topic := start(t)
	begin := func(id string) *kgo.Client {
		producer := must(kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.TransactionalID(id)))
		t.Cleanup(producer.Close)
		if err := errors.Join(producer.BeginTransaction(), producer.ProduceSync(t.Context(), &kgo.Record{Topic: "t"}).FirstErr()); err != nil {
			t.Fatal(err)
		}
		return producer
	}
	aborted := begin("aborted") // offset 0
	begin("open")               // offset 1 holds the last stable offset
	if err := aborted.EndTransaction(t.Context(), kgo.TryAbort); err != nil {
		t.Fatal(err)
	}
	offsets := must(client.Offsets(t.Context(), topic))[0]
	records, next, err := client.Fetch(t.Context(), topic, 0, offsets, 1<<20)
	if offsets.Until != 1 || len(records) != 0 || next != 1 || err != nil {
		t.Errorf("fetching %v gave %d records, next %d, %v; want none, and the end at 1", offsets, len(records), next, err)
	}
}

func TestFetchThatStopsAtItsLimitLeavesOutAbortedRecords(t *testing.T) {
	cluster, client, topic := start(t)
	producer := must(kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.TransactionalID("aborted")))
	defer producer.Close()
	err := errors.Join(producer.BeginTransaction(), producer.ProduceSync(t.Context(), &kgo.Record{Topic: "t"}).FirstErr(), producer.EndTransaction(t.Context(), kgo.TryAbort))
	records, next, fetchErr := client.Fetch(t.Context(), topic, 0, must(client.Offsets(t.Context(), topic))[0], 1)
	if err = errors.Join(err, fetchErr); len(records) != 0 || next != 1 || err != nil {
		t.Errorf("got %d records, next %d, %v; want none, and the marker next", len(records), next, err)
	}
}

func TestFetchCountsDecompressedBytes(t *testing.T) {
	cluster, client, topic := start(t)
	wasteful := cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Observe: true, Count: -1, When: func(req kmsg.Request) bool {
		return req.(*kmsg.FetchRequest).Topics[0].Partitions[0].PartitionMaxBytes > 100_000
	}})
	commit(t, client, slices.Repeat([][]byte{bytes.Repeat([]byte{'x'}, 500_000)}, 6)...)
	rest, total := must(client.Offsets(t.Context(), topic))[0], 0
	for !rest.Empty() {
		records, next, err := client.Fetch(t.Context(), topic, 0, rest, 600_000)
		if err != nil || len(records) > 2 {
			t.Fatalf("got %d records of 500 kB under a limit of 600 kB, %v", len(records), err)
		}
		rest.From, total = next, total+len(records)
	}
	if total != 6 || wasteful.Hits() != 1 {
		t.Errorf("read %d records, with %d fetches of far more than could be kept; want 6, and only the first", total, wasteful.Hits())
	}
}

func TestFetchFollowsTheLeader(t *testing.T) {
	cluster, client, topic := start(t)
	commit(t, client, []byte("a"))
	if err := cluster.MoveTopicPartition("t", 0, 1-cluster.LeaderFor("t", 0)); err != nil {
		t.Fatal(err)
	}
	cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.KafkaStorageError, Count: 2})
	if records, _, err := client.Fetch(t.Context(), topic, 0, record.Range{Until: 1}, 1<<20); err != nil || len(records) != 1 {
		t.Errorf("got %d records, %v", len(records), err)
	}
}

func TestFetchNeverSkipsMissingHistory(t *testing.T) {
	cluster, client, topic := start(t)
	commit(t, client, []byte("a"), []byte("b"))
	for _, c := range []struct {
		change func() error
		want   error
	}{
		{func() error { return cluster.DeleteRecords("t", 0, 2) }, ErrOutOfRange},
		{func() error { return cluster.DeleteTopic("t") }, ErrNoTopic},
		{func() error { return cluster.CreateTopic("t", 1, nil) }, ErrRecreated},
	} {
		if err := c.change(); err != nil {
			t.Fatal(err)
		}
		if _, _, err := client.Fetch(t.Context(), topic, 0, record.Range{Until: 4}, 1<<20); !errors.Is(err, c.want) {
			t.Errorf("got %v, want %v", err, c.want)
		}
	}
}

func TestTimestampsPast2262AreReadExactly(t *testing.T) {
	want := []int64{1796133900000, 1796133900000123, 1796133900000123456, -1}
	batch := kmsg.RecordBatch{Magic: 2, FirstOffset: 10, LastOffsetDelta: 3, FirstTimestamp: want[0], MaxTimestamp: want[2], NumRecords: 4}
	for i, ms := range want {
		r := kmsg.Record{OffsetDelta: int32(i), TimestampDelta64: ms - want[0]}
		r.Length = int32(len(r.AppendTo(nil)) - 1)
		batch.Records = r.AppendTo(batch.Records)
	}
	batch.Length = int32(len(batch.AppendTo(nil)) - batchLengthEnd)
	encoded := batch.AppendTo(nil)
	binary.BigEndian.PutUint32(encoded[17:], crc32.Checksum(encoded[21:], crc32.MakeTable(crc32.Castagnoli)))

	records, _, err := decoderWithin(t, leastMaxBatch)(record.Range{From: 11, Until: 14}, encoded)
	var got []int64
	for _, r := range records {
		got = append(got, r.Timestamp)
	}
	if err != nil || !slices.Equal(got, want[1:]) {
		t.Errorf("got %v, %v; want %v", got, err, want[1:])
	}
}

// A record that passes the size check must not then fail its whole transaction.
func TestBatchSizeIsWhatTheClientCounts(t *testing.T) {
	_, client, _ := start(t)
	m := Message{Topic: "t", Key: make([]byte, 64), Value: make([]byte, 8192), Headers: []record.Header{{Key: "h"}}, Timestamp: Now}
	for limit, fits := range map[int]bool{m.BatchSize(): true, m.BatchSize() - 1: false} {
		producer := must(client.Fence(t.Context(), "test", map[string]int{"t": limit}))
		_, err := producer.Commit([]*Message{&m})
		producer.Close()
		if (err == nil) != fits || (err != nil && !errors.Is(err, ErrUnacceptable)) {
			t.Errorf("with a limit of %d for %d bytes: %v", limit, m.BatchSize(), err)
		}
	}
}

func TestAFencedProducerCommitsNothing(t *testing.T) {
	_, client, topic := start(t)
	zombie := must(client.Fence(t.Context(), "test", nil))
	defer zombie.Close()
	commit(t, client, []byte("successor"))
	if _, err := zombie.Commit([]*Message{{Topic: "t", Value: []byte("zombie"), Timestamp: Now}}); !errors.Is(err, ErrFenced) {
		t.Errorf("got %v, want ErrFenced", err)
	}
	records, _, err := client.Fetch(t.Context(), topic, 0, must(client.Offsets(t.Context(), topic))[0], 1<<20)
	if err != nil || len(records) != 1 {
		t.Errorf("got %d records, %v", len(records), err)
	}
}

func TestAnAddressNeedsAHostAndAPort(t *testing.T) {
	for _, brokers := range [][]string{nil, {""}, {":9092"}, {"kafka"}, {"kafka:"}, {"PLAINTEXT://kafka:9092"}} {
		if err := (Config{Brokers: brokers}).validate(); !errors.Is(err, fault.ErrRefused) {
			t.Errorf("%q: %v", brokers, err)
		}
	}
}

func TestPreviewShowsATopicThatAnotherHasJustCreated(t *testing.T) {
	_, client, _ := start(t)
	spec := TopicSpec{Name: "raced", Partitions: 1, Overrides: map[string]string{"cleanup.policy": "compact"}}
	must(client.Create(t.Context(), spec))
	spec.Overrides = nil
	if got, err := client.Preview(t.Context(), spec); err != nil || got.Effective["cleanup.policy"] != "compact" {
		t.Errorf("got %v (%v), want the settings that the topic has", got.Overrides, err)
	}
}

func TestCommittedOutlastsARetriableError(t *testing.T) {
	cluster, client, _ := start(t)
	if err := client.SetOffsets(t.Context(), "g", "t", map[int32]int64{0: 7}); err != nil {
		t.Fatal(err)
	}
	cluster.ControlKey(int16(kmsg.OffsetFetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		reply := &kmsg.OffsetFetchResponse{Version: request.GetVersion()}
		reply.Groups = []kmsg.OffsetFetchResponseGroup{{Group: "g", ErrorCode: kerr.UnstableOffsetCommit.Code}}
		return reply, nil, true
	})
	if got, err := client.Committed(t.Context(), "g"); err != nil || got["t"][0] != 7 {
		t.Errorf("got %v (%v), want offset 7", got, err)
	}
}

func TestOnlyStableOffsetsWaitsForATransaction(t *testing.T) {
	cluster, client, _ := start(t)
	if err := client.SetOffsets(t.Context(), "g", "t", map[int32]int64{0: 7}); err != nil {
		t.Fatal(err)
	}
	wantsStable := func(r kmsg.Request) bool {
		fetch, ok := r.(*kmsg.OffsetFetchRequest)
		return ok && fetch.RequireStable
	}
	pending := cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetFetch}, When: wantsStable, Err: kerr.UnstableOffsetCommit, Count: 2})
	if got, err := client.Committed(t.Context(), "g"); err != nil || got["t"][0] != 7 || pending.Hits() != 0 {
		t.Errorf("Committed gives %v (%v) after %d refusals", got, err, pending.Hits())
	}
	if got, err := client.StableOffsets(t.Context(), "g", "t"); err != nil || got[0] != 7 || pending.Hits() != 2 {
		t.Errorf("StableOffsets gives %v (%v) after %d refusals", got, err, pending.Hits())
	}
}
