package archive_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"os"

	"github.com/reprise-stream/reprise/archive"
	"github.com/reprise-stream/reprise/internal/sandbox"
)

// Read one partition of an archived topic, with no broker and no registry.
func Example() {
	ctx := context.Background()
	a, err := archive.Open(ctx, "../testdata/archives/format-1") // or s3://lake/kafka
	if err != nil {
		log.Fatal(err)
	}
	orders, err := a.Table(ctx, "orders")
	if err != nil {
		log.Fatal(err)
	}
	for _, gap := range orders.Summary().Gaps {
		fmt.Printf("partition %d lacks offsets %d to %d\n", gap.Partition, gap.From, gap.Until-1)
	}

	anyTime := archive.Range{From: math.MinInt64, Until: math.MaxInt64}
	for offsets := orders.Offsets(0); !offsets.Empty(); {
		batch, err := orders.Read(ctx, 0, offsets, anyTime)
		if err != nil {
			log.Fatal(err)
		}
		for _, r := range batch.Records {
			fmt.Printf("offset %d: key %s, %d bytes\n", r.Offset, r.Key, len(r.Value))
		}
		offsets.From = batch.Next
	}
	// Output:
	// partition 0 lacks offsets 2 to 3
	// offset 0: key a, 7 bytes
	// offset 1: key b, 9 bytes
	// offset 4: key a, 0 bytes
	// offset 7: key d, 6 bytes
}

// Archive a topic with its schemas. The second run finds nothing new.
func ExampleArchive_Run() {
	ctx := context.Background()
	brokers, registry, dir, stop := exampleServers(ctx)
	defer stop()

	a, err := archive.Open(ctx, dir)
	if err != nil {
		log.Panic(err)
	}
	for range 2 {
		reports, err := a.Run(ctx, archive.RunOptions{Brokers: brokers, Registry: registry, Topics: []string{"orders.raw"}})
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(reports[0].Topic, reports[0].Records)
	}
	// Output:
	// orders.raw 100
	// orders.raw 0
}

// exampleServers starts a broker and a registry in this process, with 100 orders in orders.raw.
func exampleServers(ctx context.Context) (brokers []string, registry, emptyDir string, stop func()) {
	servers, err := sandbox.Start(ctx)
	if err == nil {
		_, err = sandbox.SeedOrders(ctx, servers.Brokers, servers.Registry, 100)
	}
	if err == nil {
		emptyDir, err = os.MkdirTemp("", "lake-")
	}
	if err != nil {
		log.Panic(err)
	}
	return servers.Brokers, servers.Registry, emptyDir, func() {
		servers.Close()
		_ = os.RemoveAll(emptyDir)
	}
}
