package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
)

// The types below have only the fields of Kubernetes that the manifests use, so any
// other is an error. In YAML they are named as in JSON.

type resource struct {
	APIVersion string `json:"apiVersion"`
	Kind       string
	Metadata   struct{ Name string }
}

type serviceAccount struct {
	Resource  resource `json:",inline"`
	Automount bool     `json:"automountServiceAccountToken"`
}

type cronJob struct {
	Resource resource `json:",inline"`
	Spec     struct {
		Schedule          string
		ConcurrencyPolicy string                 `json:"concurrencyPolicy"`
		StartingDeadline  int                    `json:"startingDeadlineSeconds"`
		SuccessfulKept    int                    `json:"successfulJobsHistoryLimit"`
		FailedKept        int                    `json:"failedJobsHistoryLimit"`
		JobTemplate       struct{ Spec jobSpec } `json:"jobTemplate"`
	}
}

type indexedJob struct {
	Resource resource `json:",inline"`
	Spec     jobSpec
}

type jobSpec struct {
	CompletionMode           string `json:"completionMode"`
	Completions, Parallelism int
	LimitPerIndex            int `json:"backoffLimitPerIndex"`
	ActiveDeadline           int `json:"activeDeadlineSeconds"`
	BackoffLimit             int `json:"backoffLimit"`
	FailurePolicy            struct {
		Rules []struct {
			Action       string
			OnConditions []struct{ Type, Status string } `json:"onPodConditions"`
			OnExitCodes  struct {
				ContainerName string `json:"containerName"`
				Operator      string
				Values        []int
			} `json:"onExitCodes"`
		}
	} `json:"podFailurePolicy"`
	Template struct{ Spec podSpec }
}

type podSpec struct {
	RestartPolicy  string `json:"restartPolicy"`
	ServiceAccount string `json:"serviceAccountName"`
	Automount      bool   `json:"automountServiceAccountToken"`
	ServiceLinks   bool   `json:"enableServiceLinks"`
	GracePeriod    int    `json:"terminationGracePeriodSeconds"`
	Security       struct {
		NonRoot bool                  `json:"runAsNonRoot"`
		User    int                   `json:"runAsUser"`
		Group   int                   `json:"runAsGroup"`
		FSGroup int                   `json:"fsGroup"`
		Seccomp struct{ Type string } `json:"seccompProfile"`
	} `json:"securityContext"`
	Containers []container
	Volumes    []struct {
		Name   string
		Secret struct {
			Name string `json:"secretName"`
			Mode int    `json:"defaultMode"`
		}
		ConfigMap struct{ Name string } `json:"configMap"`
	}
}

type container struct {
	Name, Image string
	Args        []string
	Env         []struct {
		Name, Value string
		From        struct {
			Secret struct{ Name, Key string } `json:"secretKeyRef"`
		} `json:"valueFrom"`
	}
	Mounts []struct {
		Name     string
		Path     string `json:"mountPath"`
		ReadOnly bool   `json:"readOnly"`
	} `json:"volumeMounts"`
	Resources struct{ Requests, Limits struct{ CPU, Memory string } }
	Security  struct {
		Escalation   *bool `json:"allowPrivilegeEscalation"`
		ReadOnlyRoot bool  `json:"readOnlyRootFilesystem"`
		Capabilities struct{ Drop []string }
	} `json:"securityContext"`
}

// readManifest returns the name of a file's ServiceAccount, and what follows it.
func readManifest[T any](t *testing.T, name string) (accountName string, workload T) {
	file, err := os.Open(filepath.Join(moduleRoot, "docs/deploy", name))
	must(t, err)
	defer file.Close()
	var account serviceAccount
	documents := yaml.NewDecoder(file, yaml.Strict())
	must(t, documents.Decode(&account))
	must(t, documents.Decode(&workload))
	return account.Resource.Metadata.Name, workload
}

// check holds a Job to what both must be. onGap is its action for exit 4.
func (job jobSpec) check(t *testing.T, of resource, kind, account, onGap string) {
	pod, rule := job.Template.Spec, job.FailurePolicy.Rules[len(job.FailurePolicy.Rules)-1]
	c := pod.Containers[0]
	mounted := len(c.Mounts) == len(pod.Volumes)
	for i := 0; mounted && i < len(c.Mounts); i++ {
		mounted = c.Mounts[i].Name == pod.Volumes[i].Name && c.Mounts[i].ReadOnly
	}
	for what, holds := range map[string]bool{
		"be a " + kind:           of.APIVersion == "batch/v1" && of.Kind == kind,
		"use its own account":    pod.ServiceAccount == account && !pod.Automount,
		"mount its volumes":      mounted,
		"not run as root":        pod.Security.NonRoot && pod.Security.User > 0 && pod.Security.Seccomp.Type == "RuntimeDefault",
		"gain no privilege":      c.Security.Escalation != nil && !*c.Security.Escalation && slices.Contains(c.Security.Capabilities.Drop, "ALL"),
		"write no file":          c.Security.ReadOnlyRoot,
		"leave retries to a Job": pod.RestartPolicy == "Never" && rule.OnExitCodes.ContainerName == c.Name,
		"not retry a gap":        rule.Action == onGap && rule.OnExitCodes.Operator == "In" && slices.Contains(rule.OnExitCodes.Values, 4),
	} {
		if !holds {
			t.Errorf("the manifest must %s", what)
		}
	}
}

// enter makes the world a pod, whose volumes are all the working directory, and returns its arguments.
func (w *world) enter(pod podSpec, secret string) (args []string) {
	c := pod.Containers[0]
	secrets := map[string]map[string]string{secret: {
		"client.properties":     "bootstrap.servers=" + w.kafka.Broker + "\nschema.registry.url=" + w.registry.URL(),
		"aws-access-key-id":     w.env["AWS_ACCESS_KEY_ID"],
		"aws-secret-access-key": w.env["AWS_SECRET_ACCESS_KEY"],
	}}

	// The pod has only the manifest's variables, pointed at the test's store, and nowhere to write.
	w.env = map[string]string{"AWS_ENDPOINT_URL": w.s3.Endpoint, "AWS_EC2_METADATA_DISABLED": "true", "TMPDIR": filepath.Join(w.dir, "absent")}
	for _, v := range c.Env {
		w.env[v.Name] = v.Value + secrets[v.From.Secret.Name][v.From.Secret.Key]
	}
	w.env["ARCHIVE"] = w.archive
	for name, text := range secrets[pod.Volumes[0].Secret.Name] {
		w.write(name, text)
	}
	var replacements []string
	for _, mount := range c.Mounts {
		replacements = append(replacements, mount.Path+"/", w.dir+"/")
	}
	for name, value := range w.env {
		replacements = append(replacements, "$("+name+")", value)
	}
	for _, arg := range c.Args {
		args = append(args, strings.NewReplacer(replacements...).Replace(arg))
	}
	return args
}

func TestCronJobsCommandArchivesACluster(t *testing.T) {
	w := newFakeWorld(t) // since it takes every topic
	w.addTopics("", "-changelog")
	account, cron := readManifest[cronJob](t, "cronjob.yaml")
	job := cron.Spec.JobTemplate.Spec
	job.check(t, cron.Resource, "CronJob", account, "FailJob")

	if r := w.run("", w.enter(job.Template.Spec, "reprise-archive")...).wantExit(0); r.archival().State != "done" || r.stderr != "" {
		r.fatalf("want the state done, and no warning")
	}
	w.wantArchived(3)
}

func TestIndexedJobsCommandsReplayATopic(t *testing.T) {
	w := newWorld(t)
	w.createTopics(6)
	p := w.payments(withRejects("6")...)
	records := p.records(60, 6)
	records[0].Value = p.negative()
	sent := w.kafka.produce(w.source, records...)
	w.archiveSource()
	account, indexed := readManifest[indexedJob](t, "job.yaml")
	job := indexed.Spec
	job.check(t, indexed.Resource, "Job", account, "FailIndex")

	args := w.enter(job.Template.Spec, "reprise-replay")
	if job.CompletionMode != "Indexed" || job.Parallelism != job.Completions || !slices.Contains(args, fmt.Sprint("--shard=auto/", job.Completions)) {
		t.Errorf("the Job's indexes must be the shards of %q", args)
	}
	var pods []*process
	for index := range job.Completions {
		w.env["JOB_COMPLETION_INDEX"] = strconv.Itoa(index)
		pods = append(pods, w.start("", args...))
	}
	for _, pod := range pods {
		pod.wait().wantExit(0).wantState("done")
	}
	w.wantTarget(p.upcast(sent[1:]))
	w.wantRejects(rejection{sent[0], "rule:not_negative"})
}
