// Package sandbox runs a Kafka broker and a schema registry inside the process,
// on loopback, and fills a cluster with example orders.
//
// Both servers keep everything in memory. The registry does not judge
// compatibility: it accepts any schema under any subject.
package sandbox

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/sr/srfake"
)

// cleanerNever is a hundred years in milliseconds. kfake compacts past open
// transactions, which can lose a job's committed checkpoint.
const cleanerNever = "3153600000000"

// A Sandbox is a running broker and registry.
type Sandbox struct {
	Brokers  []string // host:port
	Registry string   // base URL

	cluster  *kfake.Cluster
	registry *http.Server
}

// Start starts both servers on free ports. They run until Close, whatever
// becomes of ctx.
func Start(ctx context.Context) (*Sandbox, error) {
	cluster, err := kfake.NewCluster( // listens on 127.0.0.1 only
		kfake.NumBrokers(1),
		kfake.BrokerConfigs(map[string]string{"log.cleaner.backoff.ms": cleanerNever}),
	)
	if err != nil {
		return nil, fmt.Errorf("starting the embedded broker: %w", err)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		cluster.Close()
		return nil, fmt.Errorf("starting the embedded registry: %w", err)
	}
	registry := &http.Server{Handler: srfake.NewRegistry().Handler(), ReadHeaderTimeout: time.Minute}
	go func() { _ = registry.Serve(listener) }() // returns when Close closes the listener

	return &Sandbox{
		Brokers:  cluster.ListenAddrs(),
		Registry: "http://" + listener.Addr().String(),
		cluster:  cluster,
		registry: registry,
	}, nil
}

// Close stops both servers and discards what they hold.
func (s *Sandbox) Close() {
	_ = s.registry.Close() // nothing is left to save
	s.cluster.Close()
}
