package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
)

// The types below have only the fields of Kubernetes that the manifest uses, so any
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

type jobSpec struct {
	ActiveDeadline int `json:"activeDeadlineSeconds"`
	BackoffLimit   int `json:"backoffLimit"`
	FailurePolicy  struct {
		Rules []struct {
			Action      string
			OnExitCodes struct {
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

func readCronJob(t *testing.T) jobSpec {
	file, err := os.Open(filepath.Join(moduleRoot, "docs/deploy/cronjob.yaml"))
	must(t, err)
	defer file.Close()
	var account serviceAccount
	var cron cronJob
	documents := yaml.NewDecoder(file, yaml.Strict())
	must(t, documents.Decode(&account))
	must(t, documents.Decode(&cron))

	job := cron.Spec.JobTemplate.Spec
	pod, rule := job.Template.Spec, job.FailurePolicy.Rules[0]
	c := pod.Containers[0]
	for what, holds := range map[string]bool{
		"be a CronJob":           cron.Resource.APIVersion == "batch/v1" && cron.Resource.Kind == "CronJob",
		"use its own account":    pod.ServiceAccount == account.Resource.Metadata.Name && !pod.Automount,
		"mount its volume":       c.Mounts[0].Name == pod.Volumes[0].Name && c.Mounts[0].ReadOnly,
		"not run as root":        pod.Security.NonRoot && pod.Security.User > 0 && pod.Security.Seccomp.Type == "RuntimeDefault",
		"gain no privilege":      c.Security.Escalation != nil && !*c.Security.Escalation && slices.Contains(c.Security.Capabilities.Drop, "ALL"),
		"write no file":          c.Security.ReadOnlyRoot,
		"leave retries to a Job": pod.RestartPolicy == "Never" && rule.OnExitCodes.ContainerName == c.Name,
		"not retry a gap":        rule.Action == "FailJob" && rule.OnExitCodes.Operator == "In" && slices.Contains(rule.OnExitCodes.Values, 4),
	} {
		if !holds {
			t.Errorf("the manifest must %s", what)
		}
	}
	return job
}

func TestCronJobsCommandArchivesACluster(t *testing.T) {
	w := newFakeWorld(t) // since it takes every topic
	w.addTopics("", "-changelog")
	pod := readCronJob(t).Template.Spec
	c := pod.Containers[0]
	secrets := map[string]map[string]string{"reprise-archive": {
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
	replacements := []string{c.Mounts[0].Path, w.dir}
	for name, value := range w.env {
		replacements = append(replacements, "$("+name+")", value)
	}
	var args []string
	for _, arg := range c.Args {
		args = append(args, strings.NewReplacer(replacements...).Replace(arg))
	}

	if r := w.run("", args...).wantExit(0); r.archival().State != "done" || r.stderr != "" {
		r.fatalf("want the state done, and no warning")
	}
	w.wantArchived(3)
}
