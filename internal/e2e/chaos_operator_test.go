//go:build integration

package e2e

import (
	"errors"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// What an operator sees of a cluster of several brokers, and does to it.

const transactionLog = "__transaction_state"

// kill ends a node, until revive puts it back in service.
func (c *cluster) kill(node int32) (revive func()) {
	c.t.Helper()
	must(c.t, c.Nodes[node].Kill(c.t.Context()))
	return func() {
		must(c.t, c.Nodes[node].Restart(c.t.Context()))
		c.heal()
	}
}

// heal waits until every replica is in sync, and gives each partition to its preferred leader.
func (c *cluster) heal() {
	c.t.Helper()
	eventually(c.t, "the cluster is whole", func() bool {
		time.Sleep(100 * time.Millisecond)
		_, _ = c.admin.ElectLeaders(c.t.Context(), kadm.ElectPreferredReplica, nil) // the metadata tells how it went
		topics, err := c.admin.ListTopicsWithInternal(c.t.Context())
		whole := err == nil
		topics.EachPartition(func(p kadm.PartitionDetail) {
			whole = whole && len(p.ISR) == len(p.Replicas) && p.Leader == p.Replicas[0]
		})
		return whole
	})
}

func (c *cluster) partitions(topic string) kadm.PartitionDetails {
	c.t.Helper()
	topics, err := c.admin.ListTopicsWithInternal(c.t.Context(), topic)
	must(c.t, errors.Join(err, topics.Error()))
	return topics[topic].Partitions
}

// controller returns the node that leads the metadata quorum. The one that a
// Metadata reply names is a broker picked at random.
func (c *cluster) controller() int32 {
	c.t.Helper()
	req := kmsg.NewPtrDescribeQuorumRequest()
	req.Topics = []kmsg.DescribeQuorumRequestTopic{{Topic: "__cluster_metadata", Partitions: []kmsg.DescribeQuorumRequestTopicPartition{{}}}}
	client := c.client()
	defer client.Close()
	resp, err := req.RequestWith(c.t.Context(), client)
	must(c.t, err)
	must(c.t, kerr.ErrorForCode(resp.ErrorCode))
	quorum := resp.Topics[0].Partitions[0]
	must(c.t, kerr.ErrorForCode(quorum.ErrorCode))
	return quorum.LeaderID
}

// lead gives each partition of the topics to the node that next names.
func (c *cluster) lead(next func(kadm.PartitionDetail) int32, topics ...string) {
	c.t.Helper()
	var replicas kadm.AlterPartitionAssignmentsReq
	for _, topic := range topics {
		for _, p := range c.partitions(topic) {
			i := slices.Index(p.Replicas, next(p))
			replicas.Assign(topic, p.Partition, slices.Concat(p.Replicas[i:], p.Replicas[:i]))
		}
	}
	c.assign(replicas)
}

func to(node int32) func(kadm.PartitionDetail) int32 {
	return func(kadm.PartitionDetail) int32 { return node }
}

// assign gives partitions their replicas, of which the first leads.
func (c *cluster) assign(replicas kadm.AlterPartitionAssignmentsReq) {
	c.t.Helper()
	altered, err := c.admin.AlterPartitionAssignments(c.t.Context(), replicas)
	must(c.t, errors.Join(err, altered.Error()))
	c.elect(kadm.ElectPreferredReplica, replicas)
}

// elect holds elections until each partition is led by the first node listed for it.
func (c *cluster) elect(how kadm.ElectLeadersHow, nodes kadm.AlterPartitionAssignmentsReq) {
	c.t.Helper()
	var all kadm.TopicsSet
	for topic, partitions := range nodes {
		all.Add(topic, slices.Collect(maps.Keys(partitions))...)
	}
	eventually(c.t, "the leaders have moved", func() bool {
		_, _ = c.admin.ElectLeaders(c.t.Context(), how, all) // the metadata tells how it went
		topics, err := c.admin.ListTopicsWithInternal(c.t.Context(), all.Topics()...)
		moved := err == nil
		topics.EachPartition(func(p kadm.PartitionDetail) { moved = moved && p.Leader == nodes[p.Topic][p.Partition][0] })
		return moved
	})
}

// transaction describes a transactional id. Its state is empty while that cannot be done.
func (c *cluster) transaction(id string) kadm.DescribedTransaction {
	described, _ := c.admin.DescribeTransactions(c.t.Context(), id)
	return described[id]
}

// hasOpen reports whether a broker holds records of an open transaction in a partition of topic that it leads.
func (c *cluster) hasOpen(node int32, topic string) bool {
	c.t.Helper()
	client := c.client(kgo.SeedBrokers(c.Nodes[node].Addr()))
	defer client.Close()
	req := kmsg.NewPtrDescribeProducersRequest()
	req.Topics = []kmsg.DescribeProducersRequestTopic{{Topic: topic, Partitions: []int32{0, 1, 2}}}
	resp, err := req.RequestWith(c.t.Context(), client.SeedBrokers()[0])
	must(c.t, err)
	return slices.ContainsFunc(resp.Topics[0].Partitions, func(p kmsg.DescribeProducersResponseTopicPartition) bool {
		return slices.ContainsFunc(p.ActiveProducers, func(a kmsg.DescribeProducersResponseTopicPartitionActiveProducer) bool {
			return a.CurrentTxnStartOffset >= 0
		})
	})
}

// aborted counts the transactions that wrote to a topic and were then aborted.
func (c *cluster) aborted(topic string) int {
	c.t.Helper()
	aborts := map[[2]int64]bool{} // by producer and epoch, which each transaction raises
	c.scan(topic, func(r *kgo.Record) {
		var key kmsg.ControlRecordKey
		if r.Attrs.IsControl() && key.ReadFrom(r.Key) == nil && key.Type == kmsg.ControlRecordKeyTypeAbort {
			aborts[[2]int64{r.ProducerID, int64(r.ProducerEpoch)}] = true
		}
	})
	return len(aborts)
}

// Who asks where a partition ends. Only its leader answers a consumer, but any replica a debugger.
const asConsumer, asDebugger = -1, -2

// endUnavailable reports whether a node leads partition 0, but will not say yet where that ends.
func (c *cluster) endUnavailable(node int32, topic string) bool {
	c.t.Helper()
	return c.endOn(node, topic, asConsumer).ErrorCode == kerr.OffsetNotAvailable.Code
}

// endOn asks one node where partition 0 ends.
func (c *cluster) endOn(node int32, topic string, as int32) kmsg.ListOffsetsResponseTopicPartition {
	c.t.Helper()
	client := c.client(kgo.SeedBrokers(c.Nodes[node].Addr()))
	defer client.Close()
	partition := kmsg.NewListOffsetsRequestTopicPartition()
	partition.Timestamp = -1
	req := kmsg.NewPtrListOffsetsRequest()
	req.ReplicaID = as
	req.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{partition}}}
	resp, err := req.RequestWith(c.t.Context(), client.SeedBrokers()[0])
	must(c.t, err)
	return resp.Topics[0].Partitions[0]
}

func wantReplicas(t *testing.T, c *cluster, want int, topics ...string) {
	t.Helper()
	for _, topic := range topics {
		if got := c.partitions(topic).NumReplicas(); got != want {
			t.Errorf("topic %s has %d replicas, want %d", topic, got, want)
		}
	}
}
