package testenv

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"sync/atomic"
	"testing"
)

// ClosedPort returns a loopback address that refuses connections. It is the near
// end of a connection held until the test ends, so no server can take it meanwhile.
func ClosedPort(t *testing.T) string {
	t.Helper()
	// Binding before connecting keeps the kernel from lending the port to other connections too.
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}}
	conn, err := dialer.DialContext(t.Context(), "tcp", SilentPort(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn.LocalAddr().String()
}

// SilentPort returns a loopback address that takes connections and never answers.
func SilentPort(t *testing.T) string {
	t.Helper()
	listener, err := listen(t.Context(), 0) // the kernel completes handshakes without an Accept
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().String()
}

// A real server's port is free for seconds before it listens, and again while it is
// dead. So it comes from below those that the kernel lends to whoever asks.
const lowestPort, ports = 10_000, 20_000

var (
	firstPort  = rand.Int64N(ports) // apart from that of another suite that is running
	portsTried atomic.Int64
)

// freeAddr returns a loopback address for a real server, and a different one each time.
func freeAddr(ctx context.Context) (_ string, err error) {
	for range 100 {
		var listener net.Listener
		if listener, err = listen(ctx, lowestPort+(firstPort+portsTried.Add(1))%ports); err == nil {
			return listener.Addr().String(), listener.Close()
		}
	}
	return "", err
}

func listen(ctx context.Context, port int64) (net.Listener, error) {
	return new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprint("127.0.0.1:", port))
}
