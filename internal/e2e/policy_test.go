//go:build integration

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sts"
)

// A policy is an IAM policy, of the shape that the manual shows.
type policy struct {
	Version   string
	Statement []statement
}

type statement struct {
	Effect    string
	Action    []string
	Resource  string
	Condition json.RawMessage `json:",omitempty"`
}

// holdOnly gives later commands the manual's policy, cut down to some actions.
func (w *world) holdOnly(manual string, actions []string) {
	w.t.Helper()
	text := regexp.MustCompile("(?s)```json(.*?)```").FindStringSubmatch(manual)[1]
	var p policy
	must(w.t, json.Unmarshal([]byte(strings.ReplaceAll(text, "kafka/", w.prefix+"/")), &p))
	for i := range p.Statement {
		p.Statement[i].Action = slices.DeleteFunc(p.Statement[i].Action, func(action string) bool { return !slices.Contains(actions, action) })
	}
	p.Statement = slices.DeleteFunc(p.Statement, func(s statement) bool { return len(s.Action) == 0 })
	document, err := json.Marshal(p)
	must(w.t, err)

	owner := w.s3.Client().Options()
	session, err := sts.New(sts.Options{BaseEndpoint: owner.BaseEndpoint, Region: owner.Region, Credentials: owner.Credentials}).
		AssumeRole(w.t.Context(), &sts.AssumeRoleInput{RoleArn: new("arn:minio:iam:::role/unused"), RoleSessionName: &w.prefix, Policy: new(string(document))})
	must(w.t, err)
	c := session.Credentials
	w.env["AWS_ACCESS_KEY_ID"], w.env["AWS_SECRET_ACCESS_KEY"], w.env["AWS_SESSION_TOKEN"] = *c.AccessKeyId, *c.SecretAccessKey, *c.SessionToken
}

func TestDocumentedPoliciesAreEnoughAndNoMore(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile(filepath.Join(moduleRoot, "docs", "storage.md"))
	must(t, err)
	for command, line := range map[string]string{
		"archive ls":                "archive ls --archive $ARCHIVE",
		"archive verify":            "archive verify --archive $ARCHIVE",
		"replay":                    copyJob + " --archive $ARCHIVE",
		"archive prune":             pruneAll,
		"archive compact --dry-run": compactAll + " --dry-run",
		"archive run":               archiveRun,
		"archive compact":           compactAll,
		"archive prune --execute":   pruneAll + " --execute",
	} {
		t.Run(command, func(t *testing.T) {
			w := newWorld(t)
			row := regexp.MustCompile("(?m)^\\|.*`" + command + "`.*\\| `s3:.*").Find(manual)
			actions := regexp.MustCompile(`s3:\w+`).FindAllString(string(row), -1)
			if len(actions) == 0 {
				t.Fatal("the manual lists no actions")
			}
			w.leaveWorkForEveryCommand()
			for i, lacking := range actions {
				w.holdOnly(string(manual), slices.Delete(slices.Clone(actions), i, i+1))
				denied := w.run(line).wantExit(1).wantMention("it takes " + lacking)
				for _, secret := range []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"} {
					if strings.Contains(denied.stdout+denied.stderr, w.env[secret]) {
						denied.fatalf("it shows %s", secret)
					}
				}
			}
			w.holdOnly(string(manual), actions)
			w.run(line).wantExit(0)
		})
	}
}
