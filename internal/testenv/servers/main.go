// Command servers starts Apache Kafka, MinIO and an embedded registry, seeds
// them with orders, and prints the variables that lead reprise to them. It keeps
// them running until it is interrupted. Run it with make servers.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/reprise-stream/reprise/internal/sandbox"
	"github.com/reprise-stream/reprise/internal/testenv"
)

func main() {
	orders := flag.Int("orders", 100_000, "how many orders to put in orders.raw")
	flag.Parse()
	if err := serve(*orders); err != nil {
		fmt.Fprintln(os.Stderr, "servers:", err)
		os.Exit(1)
	}
}

func serve(orders int) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	env, err := testenv.Real(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, env.Close()) }()
	registry := srfake.New()
	defer registry.Close()

	kafka, store := env.Addresses()
	seeded, err := sandbox.SeedOrders(ctx, []string{kafka.Broker}, registry.URL(), orders)
	if err != nil {
		return err
	}
	variables := append(store.Environ(),
		"REPRISE_BROKERS="+kafka.Broker, "REPRISE_REGISTRY="+registry.URL(), "ARCHIVE=s3://"+testenv.Bucket+"/kafka")
	for _, variable := range variables {
		fmt.Println("export", variable)
	}
	fmt.Printf("# orders.raw holds %d orders, %d of them bad. To stop: Ctrl-C, or kill %d\n", seeded.Total, seeded.Bad, os.Getpid())
	<-ctx.Done()
	return nil
}
