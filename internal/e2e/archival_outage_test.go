package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/reprise-stream/reprise/internal/testenv"
)

// brokerOn starts an embedded broker that keeps its logs in dir. Port 0 is a free one.
func brokerOn(t *testing.T, dir string, port uint16) testenv.Kafka {
	fake, err := kfake.NewCluster(kfake.Ports(int(port)), kfake.DataDir(dir), kfake.SyncWrites())
	must(t, err)
	t.Cleanup(fake.Close)
	return testenv.Kafka{Broker: fake.ListenAddrs()[0], Fake: fake}
}

// moveTo gives the world another broker.
func (w *world) moveTo(kafka testenv.Kafka) {
	w.kafka, w.env["REPRISE_BROKERS"] = connect(w.t, kafka), kafka.Broker
}

func TestArchivalGoesOnAfterABrokerLosesTheEndOfItsLog(t *testing.T) {
	t.Parallel()
	disk, snapshot := t.TempDir(), t.TempDir()
	w := worldOn(t, brokerOn(t, disk, 0))
	w.addTopics("")
	w.kafka.Fake.Close()
	must(t, os.CopyFS(snapshot, os.DirFS(disk)))
	w.moveTo(brokerOn(t, disk, 0))
	cutOff := w.kafka.produce(w.source, numbered(3, 8, 1)...)
	w.archiveSource()

	w.moveTo(brokerOn(t, snapshot, 0))
	w.kafka.produce(w.source, numbered(100, 101, 1)...)
	failed := w.run(archiveAll + " --json").wantExit(4).wantMention("ends at offset 4, but had reached 8")
	previous := w.takeHint(failed).archival().Topics[0].Previous
	w.wantCounts("=8 =4")
	w.run(archiveAll + " --allow log-truncated").wantExit(0)
	w.archiveSource()
	w.wantCounts("=8 =4")

	w.forgetSource()
	w.wantRange(1, "--offsets 0:3.. --archive "+previous, cutOff)
}

func TestArchivalFollowsThroughOutages(t *testing.T) {
	t.Parallel()
	disk := t.TempDir()
	w := worldOn(t, brokerOn(t, disk, 0))
	w.addTopics("")
	var storeDown, registryDown atomic.Bool
	var refused atomic.Int64
	dropWhile := func(down *atomic.Bool) func(http.ResponseWriter, *http.Request) bool {
		return func(http.ResponseWriter, *http.Request) bool {
			if down.Load() {
				refused.Add(1)
				panic(http.ErrAbortHandler) // which cuts the connection
			}
			return false
		}
	}
	w.interceptS3(dropWhile(&storeDown))
	w.registry.Intercept(dropWhile(&registryDown))
	p := w.start(followAll)
	w.awaitCounts(p, "=3")

	for i, down := range []*atomic.Bool{&storeDown, &registryDown} {
		down.Store(true)
		refused.Store(0)
		w.kafka.produce(w.source, numbered(3+i, 4+i, 1)...)
		p.await("it has tried several times", func() bool { return refused.Load() >= 3 })
		down.Store(false)
		w.awaitCounts(p, fmt.Sprint("=", 4+i))
	}

	w.kafka.Fake.Close()
	w.hangUpOn(w.kafka.Broker, 3)
	w.moveTo(brokerOn(t, disk, netip.MustParseAddrPort(w.kafka.Broker).Port()))
	w.kafka.produce(w.source, numbered(5, 6, 1)...)
	w.awaitCounts(p, "=6")
	sent := w.kafka.read(w.source)
	p.signal(syscall.SIGTERM).wait().wantExit(0)
	w.wantRestorable(1, sent)
}

// hangUpOn stands in for the test's own stopped server until it has had that many callers.
func (w *world) hangUpOn(address string, callers int) {
	listener, err := new(net.ListenConfig).Listen(w.t.Context(), "tcp", address)
	must(w.t, err)
	defer listener.Close()
	must(w.t, listener.(*net.TCPListener).SetDeadline(time.Now().Add(patience)))
	for range callers {
		conn, err := listener.Accept()
		must(w.t, err)
		must(w.t, conn.Close())
	}
}
