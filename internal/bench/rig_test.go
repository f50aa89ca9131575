//go:build integration

package bench

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/reprise-stream/reprise/internal/sandbox"
	"github.com/reprise-stream/reprise/internal/testenv"
)

const (
	moduleRoot = "../.."
	rawTopic   = "orders.raw"
	partitions = 3
	lake       = "s3://" + testenv.Bucket + "/orders"
)

var (
	orders = flag.Int("orders", 5_000_000, "how many orders the source topic holds")
	rounds = flag.Int("rounds", 3, "how often each side of a comparison runs")
	heap   = flag.String("heap", "1g", "the heap of Kafka Streams, which is slower with less")
)

// A rig is the servers, with the orders in a topic and in an archive, and the binary.
type rig struct {
	broker, executable string
	registry           *srfake.Registry
	store              testenv.S3
	names              *int
	feed
}

// A feed is a topic of orders, which is also in the archive.
type feed struct {
	topic       string
	total, good int     // the plan publishes the good ones
	rebuilt     *digest // of the first topic that was made from it
}

func BenchmarkEndToEnd(b *testing.B) {
	r := newRig(b)
	b.Run("250B", r.speeds)
	b.Run("1KiB", func(b *testing.B) { r.enlarged(b, 1<<10).speeds(b) })
	b.Run("100KiB", func(b *testing.B) { r.enlarged(b, 100<<10).speeds(b) })
	b.Run("OneHour", r.oneHour)
	b.Run("SlowStore", r.slowStore)
	b.Run("Memory", r.memory)
}

func (r *rig) speeds(b *testing.B) {
	b.Run("FromArchive", r.fromArchive)
	b.Run("FromTopic", r.fromTopic)
	b.Run("Archive", r.archive)
}

func newRig(b *testing.B) *rig {
	r := &rig{executable: filepath.Join(b.TempDir(), "reprise"), registry: srfake.New(), names: new(int)}
	b.Cleanup(r.registry.Close)
	build := exec.CommandContext(b.Context(), "go", "build", "-o", r.executable, "./cmd/reprise")
	build.Dir = moduleRoot
	measure(b, build)

	servers, err := testenv.Real(context.WithoutCancel(b.Context()))
	check(b, err)
	b.Cleanup(func() { check(b, servers.Close()) })
	kafka, store := servers.Addresses()
	r.broker, r.store = kafka.Broker, store

	seeded, err := sandbox.SeedOrders(b.Context(), []string{r.broker}, r.registry.URL(), *orders)
	check(b, err)
	r.feed = feed{topic: rawTopic, total: seeded.Total, good: seeded.Total - seeded.Bad, rebuilt: new(digest)}
	r.run(b, r.store, "archive run --archive %s --topic %s", lake, rawTopic)
	return r
}

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// name returns one that nothing has yet.
func (r *rig) name(kind string) string {
	*r.names++
	return fmt.Sprintf("%s-%d", kind, *r.names)
}

// A cost is what a piece of work took.
type cost struct {
	time   time.Duration
	peak   int // resident bytes, if it was a process
	stdout string
}

// run runs reprise in the folder of the orders' plan.
func (r *rig) run(b *testing.B, store testenv.S3, format string, args ...any) cost {
	cmd := exec.CommandContext(b.Context(), r.executable, strings.Fields(fmt.Sprintf(format, args...))...)
	cmd.Dir = filepath.Join(moduleRoot, "plans", "orders")
	cmd.Env = append(store.Environ(), "REPRISE_BROKERS="+r.broker, "REPRISE_REGISTRY="+r.registry.URL(), "ARCHIVE="+lake)
	const someRejected = 3
	return measure(b, cmd, someRejected)
}

var highWater = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// measure runs cmd to its end. It watches the peak of memory in /proc, because the
// one that wait4 gives is never less than that of the parent.
func measure(b *testing.B, cmd *exec.Cmd, okCodes ...int) (c cost) {
	b.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	began := time.Now()
	check(b, cmd.Start())
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for tick := time.Tick(20 * time.Millisecond); ; {
		select {
		case <-tick:
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid)) // it may have just ended
			if m := highWater.FindSubmatch(status); m != nil {
				kib, err := strconv.Atoi(string(m[1]))
				check(b, err)
				c.peak = kib << 10
			}
		case err := <-ended:
			if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || !slices.Contains(okCodes, exit.ExitCode())) {
				b.Fatalf("%v: %v\n%s%s", cmd.Args, err, &stdout, &stderr)
			}
			c.time, c.stdout = time.Since(began), stdout.String()
			return c
		}
	}
}

// compare runs the two sides in turn. It reports their median times, how many times as
// fast ours is, and their median peaks.
func compare(b *testing.B, ours, baseline func() cost) {
	var times, peaks [2][]float64
	for range *rounds {
		for side, do := range []func() cost{ours, baseline} {
			c := do()
			times[side], peaks[side] = append(times[side], c.time.Seconds()), append(peaks[side], float64(c.peak)/(1<<20))
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(times[1])/median(times[0]), "speed-ratio")
	for side, name := range []string{"reprise", "baseline"} {
		b.ReportMetric(median(times[side]), name+"-s")
		if peak := median(peaks[side]); peak > 0 {
			b.ReportMetric(peak, name+"-MiB")
		}
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
