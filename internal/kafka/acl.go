package kafka

import (
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/reprise-stream/reprise/internal/fault"
)

// ErrDenied means that the principal lacks the ACL for a request.
var ErrDenied = errors.New("permission denied")

// A denial reads as ErrDenied alone, and matches the broker's own error too.
type denial struct{ cause error }

func (denial) Error() string     { return ErrDenied.Error() }
func (d denial) Unwrap() []error { return []error{ErrDenied, d.cause} }

// A permission is what one kind of request needs, in Kafka's words and in MSK's.
type permission struct {
	operation, resource string
	action              string // of IAM
}

var (
	describeTopic     = permission{"DESCRIBE", "topic", "kafka-cluster:DescribeTopic"}
	readTopic         = permission{"READ", "topic", "kafka-cluster:ReadData"}
	writeTopic        = permission{"WRITE", "topic", "kafka-cluster:WriteData"}
	createTopic       = permission{"CREATE", "topic", "kafka-cluster:CreateTopic"}
	describeConfigs   = permission{"DESCRIBE_CONFIGS", "topic", "kafka-cluster:DescribeTopicDynamicConfiguration"}
	alterConfigs      = permission{"ALTER_CONFIGS", "topic", "kafka-cluster:AlterTopicDynamicConfiguration"}
	describeGroup     = permission{"DESCRIBE", "group", "kafka-cluster:DescribeGroup"}
	readGroup         = permission{"READ", "group", "kafka-cluster:AlterGroup"}
	writeTransactions = permission{"WRITE", "transactional id", "kafka-cluster:AlterTransactionalId and kafka-cluster:DescribeTransactionalId"}
)

// isDenial reports whether err is the broker's word that an ACL is missing.
func isDenial(err error) bool {
	return slices.ContainsFunc([]error{
		ErrDenied, kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed,
		kerr.TransactionalIDAuthorizationFailed, kerr.ClusterAuthorizationFailed,
	}, func(kind error) bool { return errors.Is(err, kind) })
}

// needs turns a denial into an ErrDenied that names what to grant: p on the
// resource of that name. It returns any other error, or nil, as it is.
func (c *Client) needs(err error, p permission, name string) error {
	if !isDenial(err) || errors.Is(err, ErrDenied) {
		return err
	}
	hint := "ask the cluster's administrator to grant it; docs/security.md lists all that each command needs"
	if c.config.security.IAM {
		return fault.WithHint(fmt.Errorf("%w: the IAM policy must allow %s on %s %s", denial{err}, p.action, p.resource, name), "%s", hint)
	}
	if p == describeTopic { // granting only this would lead to the next denial
		hint = "grant READ on a topic that reprise reads, and WRITE on one that it writes: each includes DESCRIBE"
	}
	return fault.WithHint(fmt.Errorf("%w: the principal needs the ACL %s on %s %s", denial{err}, p.operation, p.resource, name), "%s", hint)
}
