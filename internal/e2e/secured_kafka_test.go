//go:build integration

package e2e

import (
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-stream/reprise/internal/testenv"
)

func TestSecuredKafka(t *testing.T) {
	t.Parallel()
	kafka := testenv.StartSecuredKafka(t)
	t.Run("permissions", func(t *testing.T) { testPermissions(t, kafka) })
	t.Run("logins", func(t *testing.T) { testLogins(t, kafka) })
	t.Run("older transactions", func(t *testing.T) { testOlderTransactions(t, kafka.Kafka) }) // last, as it downgrades the broker
}

// unsignedToken is what the broker takes as proof of being subject.
func unsignedToken(subject string) string {
	part := func(json string) string { return base64.RawURLEncoding.EncodeToString([]byte(json)) + "." }
	return part(`{"alg":"none"}`) + part(fmt.Sprintf(`{"sub":%q,"exp":%d}`, subject, time.Now().Add(time.Hour).Unix()))
}

func testLogins(t *testing.T, kafka testenv.SecuredKafka) {
	w := worldOn(t, kafka.Kafka)
	w.createTopics(1)
	w.kafka.produce(w.source, numbered(0, 10, 1)...)
	altered, err := w.kafka.admin.AlterUserSCRAMs(t.Context(), nil,
		[]kadm.UpsertSCRAM{{User: "ann", Mechanism: kadm.ScramSha512, Iterations: 4096, Password: "canary-scram"}})
	must(t, errors.Join(err, altered.Error()))
	for _, user := range []string{"ann", "plain", "CN=client"} {
		w.grant(user, acl{operation: "ALL", kind: "topic", name: "*"}, acl{operation: "WRITE", kind: "transactional id", name: "*"})
	}
	issuer := testenv.HTTPS(t, tls.NoClientCert, func(reply http.ResponseWriter, req *http.Request) {
		id, _, _ := req.BasicAuth()
		reply.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(reply, `{"access_token":%q,"expires_in":3600}`, unsignedToken(id))
	})
	const (
		trust  = "ssl.truststore.location=TLS/trust.p12\nssl.truststore.password=canary-store\n"
		sasl   = trust + "security.protocol=SASL_SSL\n"
		scram  = sasl + "sasl.mechanism=SCRAM-SHA-512\nsasl.username=ann\nsasl.password=canary-scram\n"
		mutual = trust + "security.protocol=SSL\nssl.keystore.password=canary-store\n"
		bearer = sasl + "sasl.mechanism=OAUTHBEARER\n"
	)
	for i, c := range []struct{ broker, properties, failure string }{
		{kafka.SASL, scram, ""},
		{kafka.SASL, sasl + "sasl.mechanism=PLAIN\nsasl.jaas.config=a.PlainLoginModule required username='plain' password='canary-plain';", ""},
		{kafka.SASL, bearer + "sasl.oauthbearer.client.id=ann\nsasl.oauthbearer.client.secret=canary\nsasl.oauthbearer.token.endpoint.url=" + issuer, ""},
		{kafka.Mutual, mutual + "ssl.keystore.location=TLS/client.p12", ""},
		{kafka.Mutual, mutual + "ssl.keystore.location=TLS/client.jks\nssl.key.password=canary-key\nssl.truststore.location=TLS/trust.jks", ""},

		{kafka.SASL, "", "the broker speaks TLS there"},
		{kafka.SASL, mutual, "wants a SASL login"},
		{kafka.SASL, scram + "sasl.password=canary-wrong", "user name and password"},
		{kafka.SASL, scram + "sasl.mechanism=SCRAM-SHA-256", "SCRAM-SHA-256 is not enabled"},
		{kafka.SASL, scram + "ssl.ca.location=TLS/stranger.pem", "name the authority"},
		{kafka.SASL, bearer + "sasl.oauthbearer.token=canary", "token has not expired"},
		{kafka.Mutual, mutual, "a client certificate"},
		{kafka.Mutual, mutual + "ssl.keystore.location=TLS/stranger.pem", "trusts the client certificate"},
		{kafka.Broker, mutual, "listens with TLS"},
		{kafka.Broker, scram + "security.protocol=SASL_PLAINTEXT", "takes no SASL login"},
	} {
		w.write("client.properties", "bootstrap.servers="+c.broker+"\n"+strings.ReplaceAll(c.properties, "TLS/", testenv.TLSFile("")+"/"))
		r := w.run(fmt.Sprintf("replay --topic $SOURCE --to $TARGET --name $JOB-%d -F client.properties --json", i))
		w.wantNoSecret("the output", r.stdout+r.stderr)
		if c.failure == "" {
			r.wantDone(summary{Published: 10})
		} else {
			r.wantExit(1).wantMention(c.failure)
		}
	}
}

// An acl is a row of a table in docs/security.md.
type acl struct {
	needers               []string
	operation, kind, name string
	fatal                 bool
}

func documentedACLs(t *testing.T) (acls []acl) {
	manual, err := os.ReadFile(moduleRoot + "/docs/security.md")
	must(t, err)
	row := regexp.MustCompile("(?m)^\\| (.+) \\| ([A-Z_]+) \\| ([a-z ]+) `(.+)` \\| (fails|warns)")
	for _, cells := range row.FindAllStringSubmatch(string(manual), -1) {
		acls = append(acls, acl{strings.Split(cells[1], ", "), cells[2], cells[3], cells[4], cells[5] == "fails"})
	}
	return acls
}

func (w *world) resource(a acl) string {
	return strings.NewReplacer("SOURCE", w.source, "TARGET", w.target, "REJECTS", w.rejects, "JOB", w.job, "GROUP", w.prefix).Replace(a.name)
}

func (w *world) grant(user string, acls ...acl) {
	for _, a := range acls {
		operation, err := kmsg.ParseACLOperation(a.operation)
		must(w.t, err)
		b := kadm.NewACLs().Allow("User:" + user).AllowHosts("*").Operations(operation).ResourcePatternType(kadm.ACLPatternLiteral)
		map[string]func(...string) *kadm.ACLBuilder{"topic": b.Topics, "group": b.Groups, "transactional id": b.TransactionalIDs}[a.kind](w.resource(a))
		created, err := w.kafka.admin.CreateACLs(w.t.Context(), b)
		must(w.t, err)
		must(w.t, created[0].Err)
		eventually(w.t, "the broker knows the ACL", func() bool {
			found, err := w.kafka.admin.DescribeACLs(w.t.Context(), b)
			return err == nil && len(found[0].Described) > 0
		})
	}
}

// A task is what the manual lists ACLs for.
type task struct {
	name, besides string // it needs the ACLs of both
	line          string
	exit          int
	prepare       func(*world)
}

// seedOneReject fills the source with a record that the target takes, and one that is too large.
func seedOneReject(w *world) {
	w.kafka.create(w.source, 1)
	records := numbered(0, 2, 1)
	records[1].Value = make([]byte, 5000)
	w.kafka.produce(w.source, records...)
}

func seedReplay(settings ...string) func(*world) {
	return func(w *world) {
		seedOneReject(w)
		w.kafka.create(w.target, 1, append(settings, "max.message.bytes=2000")...)
		w.kafka.create(w.rejects, 1)
	}
}

func seedFinishedJob(w *world) {
	seedReplay()(w)
	w.run(replayWithRejects).wantExit(3)
	w.kafka.commit(w.prefix, w.source, 1)
}

const replayWithRejects = "replay --topic $SOURCE --to $TARGET --rejects $REJECTS --max-rejects 1 --name $JOB"

// firstJob is the task that finds no job topic.
const firstJob = "a cluster's first job"

var tasks = []task{
	{firstJob, "replay", replayWithRejects, 3, seedReplay()},
	{"replay", "", replayWithRejects, 3, seedReplay()},
	{"dry run", "", replayWithRejects + " --dry-run", 3, seedReplay()},
	{"`--create`", "replay", replayWithRejects + " --create --register", 0, seedOneReject},
	{"a compacted target", "replay", replayWithRejects + " --allow newer-data", 3, func(w *world) {
		seedReplay("cleanup.policy=compact")(w)
		w.kafka.produce(w.target, numbered(100, 101, 1)...)
	}},
	{"a restore", "replay, `--create`", "replay --archive lake --topic $SOURCE --to $TARGET --name $JOB --create", 0, func(w *world) {
		w.kafka.create(w.source, 1, "message.timestamp.type=LogAppendTime")
		w.kafka.produce(w.source, numbered(0, 1, 1)...)
		w.run("archive run --archive lake --topic $SOURCE").wantExit(0)
		w.kafka.remove(w.source)
		w.target = w.source
	}},
	{"job verify", "", "job verify" + strings.TrimPrefix(replayWithRejects, "replay"), 0, seedFinishedJob},
	{"job offsets", "", "job offsets $JOB --group * --execute", 0, seedFinishedJob},
	{"archive run", "", "archive run --archive lake --topic $SOURCE", 0, func(w *world) {
		seedOneReject(w)
		var offsets kadm.Offsets
		offsets.AddOffset(w.source, 0, 1, -1)
		must(w.t, w.kafka.admin.CommitAllOffsets(w.t.Context(), w.prefix, offsets))
	}},
}

// testPermissions does each task without each of the manual's ACLs in turn, and then with exactly those.
func testPermissions(t *testing.T, kafka testenv.SecuredKafka) {
	documented := documentedACLs(t)
	for _, a := range documented {
		for _, needer := range a.needers {
			if !slices.ContainsFunc(tasks, func(task task) bool { return task.name == needer }) {
				t.Errorf("no test proves the ACLs for %s", needer)
			}
		}
	}
	for _, task := range tasks {
		needed := slices.DeleteFunc(slices.Clone(documented), func(a acl) bool {
			return !slices.ContainsFunc(strings.Split(task.name+", "+task.besides, ", "), func(name string) bool { return slices.Contains(a.needers, name) })
		})
		for i, a := range needed {
			if !slices.Contains(a.needers, task.name) {
				continue
			}
			t.Run(fmt.Sprintf("%s without %s on %s", task.name, a.operation, a.name), func(t *testing.T) {
				others := slices.Delete(slices.Clone(needed), i, i+1)
				if a.kind != "transactional id" && a.operation != "DESCRIBE" { // or that is what it would ask for first
					others = append(others, acl{operation: "DESCRIBE", kind: a.kind, name: a.name})
				}
				w, r := task.do(t, kafka, others)
				if r.wantMention(fmt.Sprintf("ACL %s on %s %s", a.operation, a.kind, w.resource(a))); a.fatal {
					r.wantExit(1)
				} else if r.code != task.exit { // unchecked, the large record may be sent, and fit once compressed
					r.wantExit(0)
				}
				if a.operation == "ALTER_CONFIGS" && strings.Contains(r.stderr, "created topic") {
					r.fatalf("preflight missed a permission that is used only at the end")
				}
			})
		}
		t.Run(task.name, func(t *testing.T) {
			if _, r := task.do(t, kafka, needed); strings.Contains(r.wantExit(task.exit).stderr, "denied") {
				r.fatalf("something was denied")
			}
		})
	}
}

// do runs the task as a new principal.
func (task task) do(t *testing.T, kafka testenv.SecuredKafka, acls []acl) (*world, result) {
	w := worldOn(t, kafka.Kafka)
	switch _, exists := w.kafka.topics()[jobTopic]; {
	case exists && task.name == firstJob:
		w.kafka.remove(jobTopic)
	case !exists && task.name != firstJob:
		w.kafka.create(jobTopic, 1, "cleanup.policy=compact")
	}
	task.prepare(w)
	w.grant(w.prefix, acls...)
	return w, w.run(task.line+" -X security.protocol=SASL_SSL -X sasl.mechanism=OAUTHBEARER", "--brokers", kafka.SASL,
		"-X", "ssl.ca.location="+testenv.TLSFile("ca.pem"), "-X", "sasl.oauthbearer.token="+unsignedToken(w.prefix))
}
