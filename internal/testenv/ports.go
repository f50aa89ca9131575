package testenv

import (
	"net"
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
	listener, err := listen(t.Context()) // the kernel completes handshakes without an Accept
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().String()
}
