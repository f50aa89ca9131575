package registry

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/reprise-stream/reprise/internal/fault"
)

// errForbidden is the registry's own word that the user, whom it knows, lacks a permission.
var errForbidden = errors.New("permission denied")

// tlsAdvice says what to check if err is a failure of TLS, and is otherwise empty.
func (c *Client) tlsAdvice(err error) string {
	if errors.Is(err, http.ErrSchemeMismatch) {
		return "the registry does not speak TLS on that port: check the port, or write http://"
	}
	return c.security.TLS.Advice(err)
}

func (c *Client) unreachable(err error) error {
	advice := cmp.Or(c.tlsAdvice(err), "check the address, whether it should be http or https, and that the registry is up")
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // without the whole URL, whose query may hold a key
	}
	return fault.WithHint(fmt.Errorf("cannot reach the schema registry at %s: %w", c, err), "%s", advice)
}

func (c *Client) refusal(reply *sr.ResponseError, path string) error {
	message := reply.Message
	if message == "" || reply.StatusCode == http.StatusUnauthorized { // which may quote the credentials
		message = http.StatusText(reply.StatusCode)
	}
	err := fmt.Errorf("schema registry: %s %s%s: status %d: %.300s", reply.Method, c, path, reply.StatusCode, message)
	if reply.ErrorCode/100 == http.StatusForbidden {
		err = fmt.Errorf("%w: %w", errForbidden, err)
	}
	switch status := reply.StatusCode; {
	case status == http.StatusNotFound:
		return fault.WithHint(err, "check that %s is the base URL of a Confluent-compatible API", c)
	case status == http.StatusBadRequest && strings.Contains(string(reply.Raw), "HTTPS"):
		return fault.WithHint(err, "the registry speaks TLS on that port: write https://")
	case (status == http.StatusUnauthorized || status == http.StatusForbidden) && !c.security.HasLogin():
		return fault.WithHint(err, "the registry wants credentials: set basic.auth.user.info or bearer.auth.token, with -X or in a --command-config file")
	case status == http.StatusUnauthorized:
		return fault.WithHint(err, "check the registry's user and password, or its token; they are often not Kafka's")
	case status == http.StatusForbidden:
		return fault.WithHint(err, "the registry's user needs %s; docs/security.md lists all that each command needs", permission(reply.Method, path))
	case status == http.StatusTooManyRequests:
		return fault.WithHint(err, "run the command again later, or have the registry's quota raised")
	}
	return err
}

// permission names what a request needs, as Confluent's access control lists do.
func permission(method, path string) string {
	path, _, _ = strings.Cut(path, "?")
	parts := strings.Split(strings.TrimPrefix(strings.TrimPrefix(path, "/compatibility"), "/"), "/")
	subject := ""
	if len(parts) > 1 {
		subject, _ = url.PathUnescape(parts[1]) // subjectPath escaped it
	}
	switch {
	case parts[0] == "config" && subject == "":
		return "GLOBAL_COMPATIBILITY_READ"
	case parts[0] == "config" && method == http.MethodGet:
		return "SUBJECT_COMPATIBILITY_READ on subject " + subject
	case parts[0] == "config":
		return "SUBJECT_COMPATIBILITY_WRITE on subject " + subject
	case parts[0] != "subjects":
		return "SUBJECT_READ on a subject that has the schema"
	case subject == "":
		return "GLOBAL_READ"
	case method == http.MethodDelete:
		return "SUBJECT_DELETE on subject " + subject
	case method == http.MethodPost && strings.HasPrefix(path, "/subjects/") && len(parts) > 2:
		return "SUBJECT_WRITE on subject " + subject
	default:
		return "SUBJECT_READ on subject " + subject
	}
}
