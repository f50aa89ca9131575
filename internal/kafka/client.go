// Package kafka is the part of Kafka that reprise needs: describing and creating
// topics, reading committed records by offset, and writing in transactions.
//
// Reading is pull-based. There is no consumer group, no background buffer and no
// automatic offset reset, so a partition that is not being read costs nothing
// and missing history is always an error.
package kafka

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/security"
)

const (
	// connectTimeout bounds the first contact, when a wrong address is likely.
	connectTimeout = 5 * time.Second
	// patience bounds later outages. It outlasts a leader election.
	patience = 30 * time.Second
	// metadataLag bounds how much later than another a broker hears of a new topic.
	metadataLag = 5 * time.Second
)

// Config says how to reach a cluster.
type Config struct {
	Brokers []string // host:port
	// Properties are Java's or librdkafka's client properties, for TLS and SASL.
	Properties map[string]string
	// Memory is the caller's budget in bytes. One that is large admits larger batches.
	Memory int64

	security security.Kafka // what Connect made of them
}

func (c Config) options() []kgo.Opt {
	options := []kgo.Opt{
		kgo.SeedBrokers(c.Brokers...),
		kgo.ClientID(cmp.Or(c.Properties["client.id"], "reprise")),
		kgo.Dialer(c.dial),
		kgo.RetryTimeout(patience),
		kgo.MetadataMinAge(100 * time.Millisecond),
		kgo.DisableClientMetrics(),
		// A broker returns one whole batch whatever size was asked for.
		kgo.BrokerMaxReadBytes(1 << 30),
	}
	if c.security.SASL != nil {
		options = append(options, kgo.SASL(c.security.SASL))
	}
	return options
}

func (c Config) validate() error {
	if len(c.Brokers) == 0 {
		return fault.WithHint(fault.Refusedf("no Kafka broker was given"), "pass --brokers HOST:PORT, or set REPRISE_BROKERS")
	}
	if strings.Contains(strings.Join(c.Brokers, ""), "@") { // not repeated: it may hold a password
		return fault.WithHint(fault.Refusedf("a broker address is HOST:PORT, with no user or password"), "give those as the properties sasl.username and sasl.password")
	}
	for _, addr := range c.Brokers {
		// An empty host would mean this machine, which the user did not name.
		if host, port, err := net.SplitHostPort(addr); err != nil || host == "" || port == "" {
			return fault.WithHint(fault.Refusedf("broker address %q is not HOST:PORT", addr), "write it like kafka-1.example.com:9092")
		}
	}
	return nil
}

// A Client talks to one cluster. It is safe for concurrent use.
type Client struct {
	config   Config
	kgo      *kgo.Client
	admin    *kadm.Client
	inflater *inflater

	mu      sync.Mutex
	brokers []string             // as the cluster last listed them
	met     map[string]time.Time // by topic id: when it was first seen
	leaders map[string][]int32   // by topic, then partition
	ratios  map[string]float64   // by topic: how many times over its last fetch decompressed
}

// Connect returns a client once a broker has answered.
func Connect(ctx context.Context, config Config) (_ *Client, err error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	if config.security, err = security.ForKafka(config.Properties); err != nil {
		return nil, err
	}
	// A token is fetched first, so that a failure or a delay is not put down to the broker.
	if login := config.security.SASL; login != nil {
		if _, _, err := login.Authenticate(ctx, config.Brokers[0]); err != nil {
			return nil, fmt.Errorf("logging in to Kafka: %w", err)
		}
	}
	in := new(inflater)
	cl, err := kgo.NewClient(append(config.options(), in.options(config.maxBatch())...)...)
	if err != nil {
		return nil, fault.Refusedf("kafka: %w", err)
	}
	if err := config.ping(ctx, cl); err != nil {
		cl.Close()
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, config.explain(err)
	}
	in.adopt(cl)
	return &Client{
		config:   config,
		kgo:      cl,
		admin:    kadm.NewClient(cl),
		inflater: in,
		met:      map[string]time.Time{},
		leaders:  map[string][]int32{},
		ratios:   map[string]float64{},
	}, nil
}

// ping returns when the time is up even if the handshake, which does not watch
// its context, is still waiting on a silent peer.
func (c Config) ping(ctx context.Context, cl *kgo.Client) error {
	limit := connectTimeout * time.Duration(min(len(c.Brokers), 3))
	if c.security.TLS != nil {
		limit += handshakeTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	answer := make(chan error, 1)
	go func() { answer <- cl.Ping(ctx) }()
	select {
	case err := <-answer:
		return err
	case <-ctx.Done():
		return fmt.Errorf("no answer in %v", limit)
	}
}

// options are for another connection to the cluster. It may start from any broker,
// since those that the user named may have died meanwhile.
func (c *Client) options() []kgo.Opt {
	c.mu.Lock()
	defer c.mu.Unlock()
	config := c.config
	config.Brokers = slices.Concat(c.brokers, config.Brokers)
	return config.options()
}

// Close releases the client's connections.
func (c *Client) Close() { c.kgo.Close() }
