// Package testenv gives a test suite its servers: embedded ones, which need only
// Go, or Apache Kafka and MinIO. All of them listen on free loopback ports.
//
// Embedded servers belong to one test each. Real ones are shared by the suite,
// so tests must give their topics, jobs and archives names of their own.
package testenv

import (
	"context"
	"errors"
	"testing"

	"golang.org/x/sync/errgroup"
)

// An Env hands out servers. Its zero value hands out embedded ones.
type Env struct {
	kafka, minio *process
}

// Real starts Apache Kafka and MinIO from the directories that the variables
// REPRISE_TEST_KAFKA and REPRISE_TEST_MINIO name, and waits until both work.
// They run until Close, or until this process dies.
func Real(ctx context.Context) (*Env, error) {
	env := new(Env)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		env.kafka, err = startKafka(ctx, nil)
		return err
	})
	group.Go(func() (err error) {
		env.minio, err = startMinIO(ctx)
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, errors.Join(err, env.Close())
	}
	return env, nil
}

// Close stops the real servers and deletes their data. It fails if one of them
// had already stopped by itself.
func (e *Env) Close() error {
	return errors.Join(e.kafka.stop(), e.minio.stop())
}

// Kafka returns a cluster that lasts at least as long as the test.
func (e *Env) Kafka(t *testing.T) Kafka {
	if e.kafka == nil {
		return FakeKafka(t)
	}
	return Kafka{Broker: e.kafka.addr}
}

// S3 returns an object store that lasts at least as long as the test.
func (e *Env) S3(t *testing.T) S3 {
	if e.minio == nil {
		return fakeS3(t)
	}
	return S3{Endpoint: "http://" + e.minio.addr}
}

// Addresses says where the servers that Real started listen.
func (e *Env) Addresses() (Kafka, S3) {
	return Kafka{Broker: e.kafka.addr}, S3{Endpoint: "http://" + e.minio.addr}
}
