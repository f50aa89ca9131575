package testenv

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
)

// nodeProperties is laid over kafkaProperties, and takes the node's id and the voters.
// Kafka's own topics are replicated as they are by default, and as by default, no other is
// unless its creator asks. A dead node, a late transaction and an old record are all noticed
// sooner than usual, and leaders move back only when they are told to.
const nodeProperties = `
node.id=%d
controller.quorum.voters=%s
min.insync.replicas=2
offsets.topic.replication.factor=3
transaction.state.log.replication.factor=3
transaction.state.log.min.isr=2
transaction.state.log.num.partitions=3
broker.session.timeout.ms=5000
broker.heartbeat.interval.ms=500
replica.fetch.backoff.ms=200
transaction.abort.timed.out.transaction.cleanup.interval.ms=500
auto.leader.rebalance.enable=false
log.cleaner.backoff.ms=15000
log.initial.task.delay.ms=0
log.retention.check.interval.ms=500
`

// ThreeBrokers starts a cluster for one test, from the directory that REPRISE_TEST_KAFKA
// names. Each of its nodes is a broker and a controller, so one may be down at a time.
func ThreeBrokers(t *testing.T) Kafka {
	t.Helper()
	controllers, voters := map[int32]string{}, []string{}
	for id := int32(1); id <= 3; id++ {
		addr, err := freeAddr(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		controllers[id], voters = addr, append(voters, fmt.Sprintf("%d@%s", id, addr))
	}
	nodes, brokers := map[int32]*Server{}, []string{}
	starting, ctx := errgroup.WithContext(t.Context()) // none works before another does
	for id, controller := range controllers {
		p, err := newProcess(ctx, fmt.Sprint("kafka", id))
		if err != nil {
			t.Fatal(err)
		}
		nodes[id], brokers = &Server{process: p, ready: p.takesTransactions}, append(brokers, p.addr)
		properties := fmt.Sprintf(kafkaProperties, p.addr, controller, p.dir) + fmt.Sprintf(nodeProperties, id, strings.Join(voters, ","))
		starting.Go(func() error {
			err := p.runKafka(ctx, properties, "-Xmx512m", quickStart, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn")
			if err == nil {
				p.stopWith(t)
			}
			return err
		})
	}
	if err := starting.Wait(); err != nil {
		t.Fatal(err)
	}
	return Kafka{Broker: strings.Join(brokers, ","), Nodes: nodes}
}
