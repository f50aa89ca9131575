package testenv

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Kafka is a cluster, of one broker unless it has Nodes. As Kafka does by default,
// it creates a missing topic for any client that asks it to.
type Kafka struct {
	Broker string            // host:port, or several with commas between
	Nodes  map[int32]*Server // by id, if the test may kill them
	Fake   *kfake.Cluster    // nil on Apache Kafka
	Login  []kgo.Opt         // what the test's own clients need, if the cluster is secured
}

// FakeKafka starts an embedded cluster for one test, which may inject faults
// into it or close it early. It compacts only when told to.
func FakeKafka(t *testing.T, options ...kfake.Opt) Kafka {
	t.Helper()
	cluster, err := kfake.NewCluster(append(options, kfake.NumBrokers(1), kfake.AllowAutoTopicCreation())...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return Kafka{Broker: cluster.ListenAddrs()[0], Fake: cluster}
}

// kafkaProperties takes the broker's address, the controller's and a directory.
// It departs from the defaults only to fit one small node, to compact promptly,
// and to put off the first retention sweep, which would strike a test at random.
const kafkaProperties = `
process.roles=broker,controller
node.id=1
listeners=PLAINTEXT://%[1]s,CONTROLLER://%[2]s
advertised.listeners=PLAINTEXT://%[1]s
controller.listener.names=CONTROLLER
controller.quorum.voters=1@%[2]s
log.dirs=%[3]s/data
offsets.topic.replication.factor=1
offsets.topic.num.partitions=2
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=2
share.coordinator.state.topic.replication.factor=1
share.coordinator.state.topic.min.isr=1
share.coordinator.state.topic.num.partitions=2
group.initial.rebalance.delay.ms=0
log.initial.task.delay.ms=3600000
log.cleaner.backoff.ms=250
log.cleaner.dedupe.buffer.size=16777216
`

// startKafka lays more, if it is not nil, over the usual properties.
func startKafka(ctx context.Context, more func(broker, controller string) string) (*process, error) {
	controller, err := freeAddr(ctx)
	if err != nil {
		return nil, err
	}
	p, err := newProcess(ctx, "kafka")
	if err != nil {
		return nil, err
	}
	properties := fmt.Sprintf(kafkaProperties, p.addr, controller, p.dir)
	if more != nil {
		properties += more(p.addr, controller)
	}
	if err := p.runKafka(ctx, properties, "-Xmx1g"); err != nil {
		return nil, err
	}
	return p, nil
}

// runKafka makes p a new node, and waits until its cluster takes transactions.
func (p *process) runKafka(ctx context.Context, properties string, javaFlags ...string) error {
	home, err := installed("REPRISE_TEST_KAFKA")
	java := append(p.java(javaFlags...), "-cp", filepath.Join(home, "libs", "*"))
	file := filepath.Join(p.dir, "server.properties")
	if err == nil {
		err = formatKafka(ctx, java, file, properties)
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(p.dir))
	}
	return p.start(ctx, os.Environ(), append(java, "kafka.Kafka", file), p.takesTransactions)
}

func formatKafka(ctx context.Context, java []string, file, properties string) error {
	if err := os.WriteFile(file, []byte(properties), 0o600); err != nil {
		return err
	}
	format := exec.CommandContext(ctx, java[0], java[1:]...)
	format.Args = append(format.Args, "kafka.tools.StorageTool", "format", "--cluster-id", "cmVwcmlzZS10ZXN0LWVudg", "--config", file)
	if out, err := format.CombinedOutput(); err != nil {
		return fmt.Errorf("formatting Kafka's storage: %w\n%s", err, out)
	}
	return nil
}

// takesTransactions succeeds once the transaction coordinator is loaded, which
// is later than the broker first answers.
func (p *process) takesTransactions(ctx context.Context) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(p.addr), kgo.TransactionalID("testenv-"+p.addr), kgo.RequestRetries(1))
	if err != nil {
		return err
	}
	defer client.Close()
	_, _, err = client.ProducerID(ctx)
	return err
}
