package campaign

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"runtime"
	"runtime/metrics"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reprise-stream/reprise/internal/testenv"
)

var (
	first = flag.Uint64("first", 1, "the first seed")
	seeds = flag.Uint64("seeds", 6, "how many seeds to play")
	plays = flag.Uint64("plays", 1, "how often to play each")
)

// thorough is the number of seeds in which every fault must have struck.
const thorough = 300

func TestCampaign(t *testing.T) {
	c := &campaign{web: newWeb(t), totals: map[string]int{}}
	nowhere := []string{"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull, "AWS_PROFILE=", "AWS_CA_BUNDLE=", "AWS_ENDPOINT_URL_S3="}
	for _, variable := range append(testenv.S3{Endpoint: c.web.URL}.Environ(), nowhere...) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}

	// A seed mostly waits, for back-offs and rate limits, so many are played at once.
	var playing errgroup.Group
	playing.SetLimit(50 * runtime.GOMAXPROCS(0))
	for i := range *seeds * *plays {
		seed := *first + i/(*plays)
		awaitIdleCore()
		playing.Go(func() error {
			t.Run(fmt.Sprint(seed), func(t *testing.T) { c.play(t, seed) })
			return nil
		})
	}
	_ = playing.Wait() // failures are the subtests'

	fmt.Fprint(os.Stdout, c)
	if *seeds < thorough || t.Failed() {
		return
	}
	for _, what := range append(each(faults(), fault.String), moved, movedInTransaction, timedOut, expired, lost, followed) {
		if c.totals[what] == 0 {
			t.Errorf("%d seeds went by without %q", *seeds, what)
		}
	}
}

// awaitIdleCore holds the next seed back while goroutines queue for a core. More seeds would
// then only stretch each other out, and their polls and timeouts would be all that is tested.
func awaitIdleCore() {
	queue := []metrics.Sample{{Name: "/sched/goroutines/runnable:goroutines"}}
	for {
		time.Sleep(20 * time.Millisecond / time.Duration(runtime.GOMAXPROCS(0)))
		if metrics.Read(queue); queue[0].Value.Uint64() <= 1 {
			return
		}
	}
}

// A campaign is what its seeds share.
type campaign struct {
	web *web

	mu     sync.Mutex
	totals map[string]int
}

// count notes that something has really happened.
func (c *campaign) count(what string, times int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.totals[what] += times
}

func (c *campaign) String() string {
	var lines strings.Builder
	for _, what := range slices.Sorted(maps.Keys(c.totals)) {
		fmt.Fprintf(&lines, "%9d  %s\n", c.totals[what], what)
	}
	return lines.String()
}
