// Package monitor tells the outside how a run is doing: as Prometheus metrics, and in
// a webhook at its end.
//
// [Start] refuses what could never work. After that a failure is only a warning, the
// run never waits for a server or a disk, and its end waits for a few seconds at most.
package monitor

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/reprise-stream/reprise/cmd/reprise/app/internal/outfile"
	"github.com/reprise-stream/reprise/internal/fault"
)

const (
	// A run that is over by firstSend sends its metrics only once.
	firstSend = 2 * time.Second
	sendEvery = 15 * time.Second
	// patience bounds one sending, and all that End waits for.
	patience = 5 * time.Second
)

// A Run is what is monitored. Its fields are the labels of every metric.
type Run struct {
	Kind      string // archive, replay, drain or dry-run
	Name      string // an archive's location; a job tells its own
	Shard     string
	Selection string // an archiver's topics, since several may share an archive
}

// Config says where to report. Each address may be empty.
type Config struct {
	Run
	Listen, File, Push string
	Webhook            string
	// OnlyTrouble spares the webhook a run that exits 0.
	OnlyTrouble bool
	Log         *slog.Logger
}

// A Monitor is the [vitals.Listener] of one run.
type Monitor struct {
	*state
	config  Config
	webhook *endpoint
	server  *http.Server
	ended   chan struct{}
	senders sync.WaitGroup
}

// A sink keeps the metrics for when the process has gone.
type sink interface {
	send(context.Context, *state) error
}

// Start checks the addresses, and begins to serve and to send.
func Start(ctx context.Context, c Config) (m *Monitor, err error) {
	m = &Monitor{state: newState(c.Run), config: c, ended: make(chan struct{})}
	sinks := map[string]sink{}
	if c.File != "" {
		if err := outfile.Check(c.File); err != nil {
			return nil, fault.Refusedf("--metrics-file: %w", err)
		}
		sinks["the metrics file was not written"] = textFile(c.File)
	}
	if c.Push != "" {
		if sinks["the metrics were not pushed"], err = newGateway(c.Push); err != nil {
			return nil, fault.Refusedf("--metrics-push: %w", err)
		}
	}
	if c.Webhook != "" {
		if m.webhook, err = newEndpoint(c.Webhook); err != nil {
			return nil, fault.Refusedf("--webhook: %w", err)
		}
	}
	if c.Listen != "" {
		if m.server, err = serve(ctx, c.Listen, m.state, c.Log); err != nil {
			return nil, fault.WithHint(fault.Refusedf("--metrics-listen: %w", err), "give a free HOST:PORT of this machine, such as 127.0.0.1:9464")
		}
	}
	for failure, s := range sinks {
		m.senders.Go(func() { m.keepSending(context.WithoutCancel(ctx), s, failure) })
	}
	return m, nil
}

// keepSending never abandons a sending for the last one, which it might then overtake.
func (m *Monitor) keepSending(ctx context.Context, s sink, failure string) {
	failing := false
	for wait, last := firstSend, false; !last; wait = sendEvery {
		select {
		case <-time.After(wait):
		case <-m.ended:
			last = true
		}
		sending, cancel := context.WithTimeout(ctx, patience-time.Second)
		err := s.send(sending, m.state)
		cancel()
		if err != nil && (!failing || last) {
			m.config.Log.Warn(failure, "error", err)
		}
		failing = err != nil
	}
}

// An Ending is how a run ended.
type Ending struct {
	State       string
	ExitCode    int
	Error, Hint string
	Summary     string           // a sentence of counts
	Counts      map[string]int64 // the same, for programs
}

// End sends the last metrics and the webhook, also after an interrupt.
func (m *Monitor) End(ctx context.Context, e Ending) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	m.end(e)
	close(m.ended)
	if m.webhook != nil && (e.ExitCode != 0 || !m.config.OnlyTrouble) {
		m.senders.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, patience-time.Second)
			defer cancel()
			if err := m.webhook.notify(ctx, newMessage(m.identity(), e, time.Since(m.began))); err != nil {
				m.config.Log.Warn("the webhook was not delivered", "error", err)
			}
		})
	}
	sent := make(chan struct{})
	go func() { m.senders.Wait(); close(sent) }()
	select {
	case <-sent:
	case <-ctx.Done():
		m.config.Log.Warn("gave up waiting for the last metrics to be sent")
	}
	if m.server != nil {
		_ = m.server.Close() // it has nothing to lose
	}
}
