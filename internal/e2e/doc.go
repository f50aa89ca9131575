// Package e2e tests the reprise binary from outside, as a process.
//
// The same tests run on embedded servers and, with the build tag "integration",
// on Apache Kafka and MinIO. What they expect comes from franz-go, twmb/avro and
// plain Go, never from reprise's own packages. See docs/testing.md.
package e2e
