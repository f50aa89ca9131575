package monitor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/client_golang/prometheus/push"
	"github.com/prometheus/common/expfmt"

	"github.com/reprise-stream/reprise/cmd/reprise/app/internal/outfile"
)

// serve answers scrapes. Only they have the process's own metrics, which in a file or
// a push would clash with those of the exporter that passes them on.
func serve(ctx context.Context, address string, s *state, log *slog.Logger) (*http.Server, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	process := prometheus.NewRegistry()
	process.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		run, err := s.registry(nil)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		promhttp.HandlerFor(prometheus.Gatherers{run, process}, promhttp.HandlerOpts{}).ServeHTTP(w, r)
	})
	server := &http.Server{Handler: mux, ReadTimeout: time.Minute, WriteTimeout: time.Minute, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn)}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Warn("metrics are no longer served", "error", err)
		}
	}()
	log.Info("serving metrics", "url", "http://"+listener.Addr().String()+"/metrics")
	return server, nil
}

// A textFile is the path of one for node_exporter's textfile collector.
type textFile string

func (path textFile) send(_ context.Context, s *state) error {
	was, err := os.ReadFile(string(path))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	earlier, _ := recall(bytes.NewReader(was), s.identity()) // what cannot be parsed holds nothing to keep
	registry, err := s.registry(earlier)
	if err != nil {
		return err
	}
	families, err := registry.Gather()
	if err != nil {
		return err
	}
	var text bytes.Buffer
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(&text, family); err != nil {
			return err
		}
	}
	return outfile.Write(string(path), text.Bytes())
}

// A gateway is a Pushgateway, where a run replaces the group of the one before it.
type gateway struct {
	*endpoint
	base string // without the login
}

func newGateway(address string) (*gateway, error) {
	e, err := newEndpoint(address)
	if err != nil {
		return nil, err
	}
	base := *e.url
	if base.User = nil; base.RawQuery != "" || base.Fragment != "" || strings.Contains(base.Path+"/", "/metrics/") {
		return nil, errors.New("give the Pushgateway's own URL, such as http://pushgateway:9091, with no /metrics and no query")
	}
	return &gateway{e, strings.TrimSuffix(base.String(), "/")}, nil
}

func (g *gateway) send(ctx context.Context, s *state) error {
	run := s.identity()
	if run.Name == "" { // the plan did not load, and no later run would replace such a group
		return nil
	}
	pusher := push.New(g.base, "reprise").Client(g).Format(expfmt.NewFormat(expfmt.TypeTextPlain)).Collector(s.snapshot())
	for name, value := range run.labels() {
		pusher.Grouping(name, value)
	}
	earlier, err := g.recall(ctx, run)
	if err == nil {
		return pusher.Collector(s.lastingSnapshot(earlier)).PushContext(ctx)
	}
	// A POST leaves alone the metrics that it does not name, but not the other topics of those that it does.
	if s.allSucceeded() {
		pusher.Collector(s.lastingSnapshot(nil))
	}
	return pusher.AddContext(ctx)
}

func (g *gateway) recall(ctx context.Context, run Run) (map[string]lasting, error) {
	if run.Kind != "archive" {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience/3)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, g.base+"/metrics", nil)
	if err != nil {
		return nil, err
	}
	response, err := g.Do(request)
	if err != nil {
		return nil, fmt.Errorf("reading the last push: %w", err)
	}
	defer response.Body.Close()
	return recall(response.Body, run)
}
