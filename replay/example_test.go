package replay_test

import (
	"context"
	"fmt"
	"log"

	"github.com/reprise-stream/reprise/internal/sandbox"
	"github.com/reprise-stream/reprise/replay"
)

// Copy a topic, with settings in place of a plan file.
func Example() {
	ctx := context.Background()
	cluster, stop := exampleCluster(ctx)
	defer stop()

	plan, err := replay.Load("",
		replay.Setting{Key: "source.topic", Values: []string{"orders.raw"}},
		replay.Setting{Key: "target.topic", Values: []string{"orders.copy"}},
		replay.Setting{Key: "target.create", Values: []string{"true"}},
	)
	if err != nil {
		log.Panic(err)
	}
	for _, dryRun := range []bool{true, false, false} {
		report, err := replay.Run(ctx, plan, replay.Options{Source: cluster, DryRun: dryRun})
		if err != nil {
			log.Panic(err)
		}
		fmt.Printf("%s: %d published; dry run: %t; already done: %t\n", report.State, report.Published, report.DryRun, report.AlreadyDone)
	}
	// Output:
	// done: 100 published; dry run: true; already done: false
	// done: 100 published; dry run: false; already done: false
	// done: 100 published; dry run: false; already done: true
}

// Drain what a replay set aside, here by a plan that no longer has the contract.
func ExampleLoadDrain() {
	ctx := context.Background()
	cluster, stop := exampleCluster(ctx)
	defer stop()

	run := func(plan *replay.Plan, err error) {
		if err != nil {
			log.Panic(err)
		}
		report, err := replay.Run(ctx, plan, replay.Options{Source: cluster})
		if err != nil {
			log.Panic(err)
		}
		fmt.Printf("read %d, published %d, rejected %d\n", report.Read, report.Published, report.Rejected)
	}
	run(replay.Load("testdata/certify.yaml", replay.Setting{Key: "contract", Values: []string{"testdata/euros.contract.yaml"}}))
	run(replay.LoadDrain("testdata/certify.yaml"))
	run(replay.LoadDrain("testdata/certify.yaml"))
	// Output:
	// read 100, published 46, rejected 54
	// read 54, published 54, rejected 0
	// read 0, published 0, rejected 0
}

// exampleCluster starts a broker and a registry in this process, with 100 orders in orders.raw.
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
