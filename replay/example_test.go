package replay_test

import (
	"context"
	"fmt"
	"log"

	"github.com/reprise-stream/reprise/internal/sandbox"
	"github.com/reprise-stream/reprise/replay"
)

func Example() {
	ctx := context.Background()
	cluster, stop := exampleCluster(ctx)
	defer stop()

	plan, err := replay.Load("", // or the path of a plan file
		replay.Setting{Key: "source.topic", Values: []string{"orders.raw"}},
		replay.Setting{Key: "target.topic", Values: []string{"orders.copy"}},
		replay.Setting{Key: "target.create", Values: []string{"true"}},
	)
	if err != nil {
		log.Panic(err)
	}
	report, err := replay.Run(ctx, plan, replay.Options{Source: cluster})
	fmt.Println(report.State, report.Published, err)
	// Output: done 100 <nil>
}

func exampleCluster(ctx context.Context) (replay.Cluster, func()) {
	servers, err := sandbox.Start(ctx)
	if err == nil {
		_, err = sandbox.SeedOrders(ctx, servers.Brokers, servers.Registry, 100)
	}
	if err != nil {
		log.Panic(err)
	}
	return replay.Cluster{Brokers: servers.Brokers, Registry: servers.Registry}, servers.Close
}
