package engine

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/reprise-stream/reprise/archive"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/registry"
)

// servers are the connections that the jobs of one call of Run share.
type servers struct {
	target         *kafka.Client    // nil for a command that only reads
	targetRegistry *registry.Client // nil if none was named
	sourceRegistry *registry.Client // likewise

	// These connect at their first call, since a finished job needs no source. Each
	// returns nil if there is none.
	sourceCluster func() (*kafka.Client, error)
	sourceArchive func() (*archive.Archive, error)

	second *kafka.Client // the source's, once it is connected, if it is not the target's
}

func connect(ctx context.Context, o Options, archiveURL string) (s *servers, err error) {
	from, to := o.Source, o.Target
	s = new(servers)
	alike := maps.Equal(from.Properties, to.Properties)
	if s.targetRegistry, err = to.registry(); err != nil {
		return nil, err
	}
	if s.sourceRegistry = s.targetRegistry; from.Registry != to.Registry || !alike {
		if s.sourceRegistry, err = from.registry(); err != nil {
			return nil, err
		}
	}
	s.sourceArchive = sync.OnceValues(func() (*archive.Archive, error) {
		if archiveURL == "" {
			return nil, nil
		}
		return archive.Storage{Log: o.Log}.Open(ctx, archiveURL)
	})
	s.sourceCluster = sync.OnceValues(func() (_ *kafka.Client, err error) {
		switch {
		case len(from.Brokers) == 0:
			return nil, nil
		case alike && slices.Equal(from.Brokers, to.Brokers):
			return s.target, nil
		}
		if s.second, err = from.dial(ctx, o.Memory); archiveURL != "" {
			const alone = "if that cluster is gone, leave out --brokers and REPRISE_BROKERS (and bootstrap.servers) to replay from the archive alone"
			err = fault.WithHint(err, "%s", strings.TrimPrefix(fault.Hint(err)+"; "+alone, "; "))
		}
		return s.second, err
	})
	if len(to.Brokers) > 0 {
		s.target, err = to.dial(ctx, o.Memory)
	}
	return s, err
}

func (c Cluster) dial(ctx context.Context, memory int64) (*kafka.Client, error) {
	return kafka.Connect(ctx, kafka.Config{Brokers: c.Brokers, Properties: c.Properties, Memory: memory})
}

func (c Cluster) registry() (*registry.Client, error) {
	if c.Registry == "" {
		return nil, nil
	}
	return registry.New(registry.Config{URL: c.Registry, Properties: c.Properties})
}

func (s *servers) close() {
	for _, client := range []*kafka.Client{s.target, s.second} {
		if client != nil {
			client.Close()
		}
	}
}
