//go:build integration

package bench

import (
	"encoding/json"
	"io"
	"log"
	"math"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-stream/reprise/internal/testenv"
)

// proxied returns the store behind a proxy that delays each request, and counts the bytes fetched.
func (r *rig) proxied(b *testing.B, delay time.Duration) (testenv.S3, *atomic.Int64) {
	store, err := url.Parse(r.store.Endpoint)
	check(b, err)
	fetched, proxy := new(atomic.Int64), httputil.NewSingleHostReverseProxy(store)
	proxy.ErrorLog = log.New(io.Discard, "", 0) // reprise drops requests that it no longer needs
	proxy.ModifyResponse = func(reply *http.Response) error {
		time.Sleep(delay)
		if reply.Request.Method == http.MethodGet {
			fetched.Add(max(reply.ContentLength, 0))
		}
		return nil
	}
	server := httptest.NewServer(proxy)
	b.Cleanup(server.Close)
	return testenv.S3{Endpoint: server.URL}, fetched
}

// slowStore compares a replay whose every request takes 30 ms longer with one whose do not.
func (r *rig) slowStore(b *testing.B) {
	side := func(delay time.Duration) func() cost {
		store, _ := r.proxied(b, delay)
		return func() cost {
			c, _ := r.rebuild(b, store, "rebuild.yaml")
			return c
		}
	}
	compare(b, side(30*time.Millisecond), side(0))
}

// oneHour spreads the orders over 30 days, and compares all that a replay of one hour fetches
// with that hour's share of the archive. It reports the worst of five hours.
func (r *rig) oneHour(b *testing.B) {
	topic, now := r.newTopic(b, "month", partitions), time.Now()
	r.fill(b, topic, func(yield func(*kgo.Record) bool) {
		const stretch = 15 // they are from the last two days
		for record := range r.read(b, rawTopic, *orders) {
			if record.Timestamp = now.Add(stretch * record.Timestamp.Sub(now)); !yield(record) {
				return
			}
		}
	})
	r.run(b, r.store, "archive run --archive %s --topic %s", lake, topic)
	var listing struct {
		Topics []struct{ Records, Bytes float64 }
	}
	check(b, json.Unmarshal([]byte(r.run(b, r.store, "archive ls --archive %s --topic %s --json", lake, topic).stdout), &listing))

	store, fetched := r.proxied(b, 0)
	var worst struct{ held, fetched, ratio float64 }
	for i := range 5 {
		from := now.Add(-time.Duration(1+i) * (5*24*time.Hour + 77*time.Minute))
		fetched.Store(0)
		var summary struct{ Published float64 }
		check(b, json.Unmarshal([]byte(r.run(b, store, "replay --archive %s --topic %s --to %s --register --from %d --until %d --json",
			lake, topic, r.newTopic(b, "hour", partitions), from.UnixMilli(), from.Add(time.Hour).UnixMilli()).stdout), &summary))
		if want := float64(*orders) / (30 * 24); math.Abs(summary.Published-want) > 2 {
			b.Fatalf("an hour gave %.0f orders, want %.0f", summary.Published, want)
		}
		held, bytes := listing.Topics[0].Bytes*summary.Published/listing.Topics[0].Records, float64(fetched.Load())
		if bytes/held > worst.ratio {
			worst.held, worst.fetched, worst.ratio = held, bytes, bytes/held
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(worst.held/(1<<20), "held-MiB")
	b.ReportMetric(worst.fetched/(1<<20), "fetched-MiB")
	b.ReportMetric(worst.ratio, "fetched-ratio")
}
