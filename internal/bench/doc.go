// Package bench measures the binary on Apache Kafka and MinIO, each time beside a
// baseline that does the same work. Run it with make bench; it needs Linux.
package bench
