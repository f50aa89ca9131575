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

// Kafka is a cluster of one broker. As Kafka does by default, it creates a
// missing topic for any client that asks it to.
type Kafka struct {
	Broker string         // host:port
	Fake   *kfake.Cluster // nil on Apache Kafka
	Login  []kgo.Opt      // what the test's own clients need, if the cluster is secured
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
	home, err := installed("REPRISE_TEST_KAFKA")
	if err != nil {
		return nil, err
	}
	p, err := newProcess(ctx, "kafka")
	if err != nil {
		return nil, err
	}
	java := []string{"java", "-Xmx1g", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Djava.io.tmpdir=" + p.dir, "-cp", filepath.Join(home, "libs", "*")}
	properties := filepath.Join(p.dir, "server.properties")
	if err := formatKafka(ctx, p, java, properties, more); err != nil {
		return nil, errors.Join(err, os.RemoveAll(p.dir))
	}
	ready := func(ctx context.Context) error { return takesTransactions(ctx, p.addr) }
	if err := p.start(ctx, os.Environ(), append(java, "kafka.Kafka", properties), ready); err != nil {
		return nil, err
	}
	return p, nil
}

func formatKafka(ctx context.Context, p *process, java []string, properties string, more func(broker, controller string) string) error {
	controller, err := freeAddr(ctx)
	if err != nil {
		return err
	}
	text := fmt.Appendf(nil, kafkaProperties, p.addr, controller, p.dir)
	if more != nil {
		text = append(text, more(p.addr, controller)...)
	}
	if err := os.WriteFile(properties, text, 0o600); err != nil {
		return err
	}
	format := exec.CommandContext(ctx, java[0], java[1:]...)
	format.Args = append(format.Args, "kafka.tools.StorageTool", "format", "--cluster-id", "cmVwcmlzZS10ZXN0LWVudg", "--config", properties)
	if out, err := format.CombinedOutput(); err != nil {
		return fmt.Errorf("formatting Kafka's storage: %w\n%s", err, out)
	}
	return nil
}

// takesTransactions succeeds once the transaction coordinator is loaded, which
// is later than the broker first answers.
func takesTransactions(ctx context.Context, broker string) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(broker), kgo.TransactionalID("testenv"), kgo.RequestRetries(1))
	if err != nil {
		return err
	}
	defer client.Close()
	_, _, err = client.ProducerID(ctx)
	return err
}
