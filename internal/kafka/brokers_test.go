package kafka

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestABrokerThatHasYetToHearOfANewTopicDoesNotEndIt(t *testing.T) {
	cluster, client, topic := start(t)
	for range 2 {
		cluster.ControlKey(kmsg.Metadata.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
			resp := req.ResponseKind().(*kmsg.MetadataResponse)
			resp.Topics = []kmsg.MetadataResponseTopic{{Topic: &topic.Name, ErrorCode: kerr.UnknownTopicOrPartition.Code}}
			return resp, nil, true
		})
	}
	if err := client.Confirm(t.Context(), topic); err != nil {
		t.Error(err)
	}
}

func TestANewProducerDoesNotNeedTheBrokerThatWasNamed(t *testing.T) {
	cluster := must(kfake.NewCluster(kfake.NumBrokers(2)))
	t.Cleanup(cluster.Close)
	client := must(Connect(t.Context(), Config{Brokers: cluster.ListenAddrs()[:1]}))
	t.Cleanup(client.Close)
	must(client.Create(t.Context(), TopicSpec{Name: "t", Partitions: 1}))
	if err := cluster.RemoveNode(0); err != nil {
		t.Fatal(err)
	}
	commit(t, client, []byte("v"))
}
