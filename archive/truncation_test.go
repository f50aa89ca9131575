package archive

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-stream/reprise/archive/internal/delta"
	"github.com/reprise-stream/reprise/internal/fault"
)

func TestTruncatedLogIsAnError(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 2)
	w.fill(0, 10)
	w.run()
	w.fill(1, 3)
	w.cluster.ControlKey(kmsg.ListOffsets.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		w.cluster.KeepControl()
		req := r.(*kmsg.ListOffsetsRequest)
		answer := kmsg.ListOffsetsResponseTopic{Topic: topic}
		for _, p := range req.Topics[0].Partitions {
			if p.Timestamp != -1 { // not asking for the end
				return nil, nil, false
			}
			answer.Partitions = append(answer.Partitions, kmsg.ListOffsetsResponseTopicPartition{Partition: p.Partition, Offset: 3})
		}
		return &kmsg.ListOffsetsResponse{Version: req.Version, Topics: []kmsg.ListOffsetsResponseTopic{answer}}, nil, true
	})
	_, err := w.tryRun()
	wantError(t, err, fault.ErrHistory, "orders/0 ends at offset 3", "reached 10", "--topic orders --allow log-truncated")
	w.verify()
}

// elect starts a new leader epoch on partition 0.
func (w *world) elect() { check(w.cluster.MoveTopicPartition(topic, 0, 0)) }

// endFirstEpoch has the broker say where the first leader epoch ends.
func (w *world) endFirstEpoch(end int64) {
	w.cluster.ControlKey(kmsg.OffsetForLeaderEpoch.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		w.cluster.KeepControl()
		return &kmsg.OffsetForLeaderEpochResponse{Version: r.GetVersion(), Topics: []kmsg.OffsetForLeaderEpochResponseTopic{
			{Topic: topic, Partitions: []kmsg.OffsetForLeaderEpochResponseTopicPartition{{EndOffset: end}}},
		}}, nil, true
	})
}

func TestTruncatedLogThatHasGrownAgainStopsItsPartition(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 2)
	w.limits.Workers = 1
	w.fill(0, 10)
	w.run()
	w.elect()
	w.endFirstEpoch(9)
	w.send(w.client, 0, Record{})
	w.fill(1, 3)
	for range 2 {
		_, err := w.tryRun()
		wantError(t, err, fault.ErrHistory, "orders/0 had reached offset 10, but has other records from offset 9", "truncated", "--allow log-truncated")
		w.verify()
	}
}

func TestTruncationDuringARunIsNoticed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.limits.FetchBytes = 1
	w.fill(0, 10)
	w.elect()
	w.endFirstEpoch(4)
	w.send(w.client, 0, Record{})
	_, err := w.tryRun()
	wantError(t, err, fault.ErrHistory, "from offset 4")
	w.verify()
}

func TestRecordAtAnOffsetThatHadNoRowIsNoticed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.fill(0, 3)
	w.run()
	w.commit(delta.Action{Domain: &delta.Domain{
		Name:  "reprise.partition.0",
		Value: `{"offsets":{"from":0,"until":4},"last":{"offset":2,"leaderEpoch":0},"gaps":[{"from":3,"until":4,"reason":"lost"}]}`,
	}})
	w.elect()
	w.send(w.client, 0, Record{}, Record{})
	_, err := w.tryRun()
	wantError(t, err, fault.ErrHistory, "from offset 3")
	w.verify()
}

func TestElectionIsNoTruncation(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.fill(0, 3)
	w.run()
	w.elect()
	producer := w.newClient(kgo.TransactionalID("t"))
	check(producer.BeginTransaction())
	w.send(producer, 0, Record{})
	check(producer.EndTransaction(t.Context(), kgo.TryAbort))
	w.run()
	w.fill(0, 3)
	same(t, "records after an election", w.run().Records, 3)

	w.elect()
	check(w.cluster.DeleteRecords(topic, 0, 8))
	w.fill(0, 3)
	same(t, "records after the last epoch has expired", w.run().Records, 3)
}
