//go:build integration

package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/goccy/go-yaml"
)

func promtool(t *testing.T, stdin string, args ...string) {
	t.Helper()
	home := os.Getenv("REPRISE_TEST_PROMTOOL")
	if home == "" {
		t.Fatal("REPRISE_TEST_PROMTOOL is not set: run make integration, which installs promtool and sets it")
	}
	cmd := exec.CommandContext(t.Context(), filepath.Join(home, "bin", "promtool"), args...)
	cmd.Dir, cmd.Stdin = moduleRoot, strings.NewReader(stdin)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v\n%s", strings.Join(args, " "), err, out)
	}
}

func moduleFile(t *testing.T, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(moduleRoot, path))
	must(t, err)
	return text
}

type ruleFile struct {
	Groups []ruleGroup `json:"groups"`
}

type ruleGroup struct {
	Name  string      `json:"name"`
	Rules []alertRule `json:"rules"`
}

type alertRule struct {
	Alert string `json:"alert"`
	Expr  string `json:"expr"`
}

func alertRules(t *testing.T) (rules []alertRule) {
	var file ruleFile
	must(t, yaml.Unmarshal(moduleFile(t, "docs/deploy/alerts.yaml"), &file))
	for _, group := range file.Groups {
		rules = append(rules, group.Rules...)
	}
	return rules
}

// dashboardQueries returns them as rules, which promtool can parse.
func dashboardQueries(t *testing.T) (rules []alertRule) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	must(t, json.Unmarshal(moduleFile(t, "docs/deploy/dashboard.json"), &dashboard))
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			rules = append(rules, alertRule{"Panel", strings.NewReplacer("$__rate_interval", "1m", "$name", ".*").Replace(target.Expr)})
		}
	}
	return rules
}

func TestAlertRulesFireAndQueriesParse(t *testing.T) {
	t.Parallel()
	const cases = "testdata/monitoring/alerts_test.yaml"
	promtool(t, "", "check", "rules", "docs/deploy/alerts.yaml")
	promtool(t, "", "test", "rules", cases)
	for _, rule := range alertRules(t) {
		if !regexp.MustCompile(rule.Alert + `\s+exp_alerts`).Match(moduleFile(t, cases)) {
			t.Errorf("no case fires %s", rule.Alert)
		}
	}
	queries, err := json.Marshal(ruleFile{[]ruleGroup{{"dashboard", dashboardQueries(t)}}})
	must(t, err)
	path := filepath.Join(t.TempDir(), "queries.yaml")
	must(t, os.WriteFile(path, queries, 0o600))
	promtool(t, "", "check", "rules", path)
}

func TestEveryMetricThatIsUsedIsScraped(t *testing.T) {
	w := newWorld(t)
	w.seedOrders(1000)
	w.archiveSource()
	eventually(t, "a new cluster has a group coordinator", func() bool {
		return w.kafka.admin.FindGroupCoordinators(t.Context(), w.job).Error() == nil
	})
	var scraped string
	scrape := func(command, what string, done func(exposition) bool) {
		p := w.start(command + listen)
		e := string(p.scrapeUntil(what, done))
		p.signal(syscall.SIGTERM).wait()
		own := regexp.MustCompile(`(?m)^(# \w+ )?(go|process)_.*\n`).ReplaceAllString(e, "") // the library's names are not ours to lint
		promtool(t, own, "check", "metrics")
		scraped += e
	}
	scrape("replay rebuild.yaml --follow --protect $JOB --max-lag 100000", "all is read", func(e exposition) bool { return e.sum("reprise_records_total") == 1000 })
	w.write("mended.yaml", strings.NewReplacer("orders.raw", "$SOURCE", "orders.certified", "$TARGET", "orders.quarantine", "$REJECTS").Replace(w.example("mended.yaml")))
	scrape("dlq drain mended.yaml --rate 1/s", "it has begun", func(e exposition) bool { return e.sum("reprise_pending_letters") > 0 })
	w.kafka.create(w.source+".brief", 1, "retention.ms=864000000")
	const archiveRun = "archive run --archive $ARCHIVE --topic $SOURCE.brief"
	w.kafka.produce(w.source+".brief", numbered(0, 10, 1)...)
	w.run(archiveRun).wantExit(0)
	w.kafka.produce(w.source+".brief", numbered(10, 20, 1)...)
	w.kafka.expire(w.source+".brief", 15) // a gap
	scrape(archiveRun+" --follow", "it has flushed", func(e exposition) bool { return e.sum("reprise_archive_last_success_timestamp_seconds") > 0 })

	// In PromQL, a word that is no function, keyword or label is a metric.
	var (
		matchers = regexp.MustCompile(`\{[^}]*\}|\b(by|on|ignoring) \([^)]*\)`)
		noise    = regexp.MustCompile(`\[\w+\]|\w+ *\(|\b(sum|avg|max|count|and|or|unless)\b`)
		quoted   = regexp.MustCompile(`"[^"]*"|^(by|on|ignoring)`)
		word     = regexp.MustCompile(`\b[a-z_]\w*`)
	)
	used := map[string]bool{}
	for _, rule := range append(alertRules(t), dashboardQueries(t)...) {
		for _, name := range word.FindAllString(noise.ReplaceAllString(matchers.ReplaceAllString(rule.Expr, " "), " "), -1) {
			if used[name] = true; !strings.Contains(scraped, "\n"+name+"{") {
				t.Errorf("no scrape has %s, which is in %s", name, rule.Expr)
			}
		}
		for _, labels := range matchers.FindAllString(rule.Expr, -1) {
			for _, label := range word.FindAllString(quoted.ReplaceAllString(labels, ""), -1) {
				if !regexp.MustCompile(`[{,]` + label + `="`).MatchString(scraped) {
					t.Errorf("no scrape has the label %s, which is in %s", label, rule.Expr)
				}
			}
		}
	}
	if len(used) < 20 {
		t.Errorf("the rules and the dashboard seem to use only %v", used)
	}
	for _, found := range regexp.MustCompile(`(?m)^# TYPE ((?:reprise|contract|schema)_\w+)`).FindAllStringSubmatch(scraped, -1) {
		if !strings.Contains(string(moduleFile(t, "docs/monitoring.md")), "`"+found[1]+"`") {
			t.Errorf("the manual lacks %s", found[1])
		}
	}
}
