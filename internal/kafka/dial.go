package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/reprise-stream/reprise/internal/fault"
)

const handshakeTimeout = 2 * connectTimeout

var (
	errSpeaksTLS = errors.New("the broker speaks TLS there")
	errHandshake = errors.New("the TLS handshake failed")
)

func (c Config) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, network, addr)
	if err != nil {
		return nil, err
	}
	if c.security.TLS == nil {
		return &plainConn{Conn: conn}, nil
	}
	host, _, _ := net.SplitHostPort(addr) // it has just been dialled
	secured := tls.Client(conn, c.security.TLS.Config(host))
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = conn.Close() // nothing was written that could be lost
		return nil, fmt.Errorf("%w: %w", errHandshake, err)
	}
	return secured, nil
}

// A plainConn notices a TLS alert in place of the first reply. The client library
// would take it for a length, and set aside 336 MiB.
type plainConn struct {
	net.Conn
	answered bool
}

func (c *plainConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if !c.answered && n > 0 {
		const alert, version = 21, 3
		if c.answered = true; n > 1 && p[0] == alert && p[1] == version {
			return 0, errSpeaksTLS
		}
	}
	return n, err
}

// explain says why the first contact failed, and what to check.
func (c Config) explain(err error) error {
	secured, login := c.security.TLS, c.security.SASL
	failed := func(doing string, cause error, hint string) error {
		return fault.WithHint(fmt.Errorf("cannot %s Kafka at %s: %w", doing, strings.Join(c.Brokers, ","), cause), "%s", hint)
	}
	// Refusing a login or a handshake, a broker may close the connection without a word.
	op, _ := errors.AsType[*net.OpError](err)
	hungUp := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || (op != nil && op.Op != "dial" && !op.Timeout())
	switch {
	case secured != nil && secured.Advice(err) != "":
		return failed("connect to", err, secured.Advice(err))
	case errors.Is(err, errSpeaksTLS):
		return failed("connect to", errSpeaksTLS, "set security.protocol to SSL or SASL_SSL, with -X or in a --command-config file")
	case errors.Is(err, errHandshake):
		return failed("connect to", err, "check that the broker listens with TLS on that port; if not, set security.protocol to PLAINTEXT or SASL_PLAINTEXT")
	case login != nil && errors.Is(err, kerr.UnsupportedSaslMechanism):
		return failed("log in to", fmt.Errorf("the SASL mechanism %s is not enabled there", login.Name()), "set sasl.mechanism to one that the listener has")
	case errors.Is(err, kerr.IllegalSaslState):
		return failed("log in to", errors.New("the broker takes no SASL login there"), "check the port, or set security.protocol to PLAINTEXT or SSL")
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		return failed("log in to", err, "check "+c.credentials())
	case hungUp:
		return failed("connect to", errors.New("the broker closed the connection"), "check "+c.suspects())
	default:
		return failed("reach", err, cmp.Or(fault.Hint(err), "check the address, and that the broker is up"))
	}
}

func (c Config) credentials() string {
	switch name := c.security.SASL.Name(); {
	case c.security.IAM:
		return "the AWS credentials, and that their IAM policy allows kafka-cluster:Connect on the cluster"
	case name == "OAUTHBEARER":
		return "that the token has not expired, and that the broker accepts its issuer, audience and scope"
	default:
		return "the user name and password, and that the user has a password for SASL " + name
	}
}

// suspects lists what makes a broker hang up on a client like this one.
func (c Config) suspects() string {
	suspects := []string{"whether the listener wants a SASL login (security.protocol, sasl.mechanism)"}
	if c.security.SASL != nil {
		suspects[0] = c.credentials()
	}
	switch secured := c.security.TLS; {
	case secured == nil:
		suspects = append(suspects, "whether it wants TLS (security.protocol=SSL or SASL_SSL)")
	case secured.HasIdentity():
		suspects = append(suspects, "that the broker trusts the client certificate")
	default:
		suspects = append(suspects, "whether it wants a client certificate (ssl.keystore.location)")
	}
	return strings.Join(suspects, "; and ")
}
