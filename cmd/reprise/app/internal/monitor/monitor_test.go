package monitor

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/reprise-stream/reprise/internal/vitals"
)

func TestAPushKeepsTheLastSuccessOfATopicThatFails(t *testing.T) {
	const kept = `reprise_archive_last_success_timestamp_seconds{instance="",job="reprise",kind="archive",name="%s",shard="0/1",topic="%s"} %d` + "\n"
	for _, readable := range []bool{true, false} {
		pushes := make(chan string, 4)
		gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch body, _ := io.ReadAll(r.Body); {
			case r.Method != http.MethodGet:
				pushes <- r.Method + "\n" + string(body)
			case readable:
				fmt.Fprintf(w, "# TYPE %s gauge\n"+kept+kept+kept+kept, lastSuccess.name, "lake", "good", 1, "lake", "bad", 2, "lake", "deleted", 3, "other", "bad", 4)
			default:
				w.WriteHeader(http.StatusForbidden)
			}
		}))
		t.Cleanup(gateway.Close)
		m, err := Start(t.Context(), Config{Run: Run{Kind: "archive", Name: "lake", Shard: "0/1"}, Push: gateway.URL, Log: slog.New(slog.DiscardHandler)})
		if err != nil {
			t.Fatal(err)
		}
		m.Chosen([]string{"bad", "good"})
		m.Table(vitals.Table{Topic: "good", CaughtUp: time.Unix(100, 0)})
		m.Table(vitals.Table{Topic: "bad", CaughtUp: time.Unix(100, 0), Failing: true})
		m.End(t.Context(), Ending{State: "failed", ExitCode: 1})

		got := <-pushes
		has := func(series string) bool { return strings.Contains(got, lastSuccess.name+series) }
		if readable && (!strings.HasPrefix(got, "PUT") || !has(`{topic="good"} 100`) || !has(`{topic="bad"} 2`) || has(`{topic="deleted"}`)) {
			t.Errorf("want the one advanced and the other kept, in %s", got)
		}
		if !readable && (!strings.HasPrefix(got, "POST") || has("")) {
			t.Errorf("want the last successes left alone, in %s", got)
		}
	}
}

func TestNamesAreBoundedAndKeepTheirSeries(t *testing.T) {
	s, counts := newState(Run{}), map[string]int64{}
	for i := 999; i >= 0; i-- {
		counts[fmt.Sprintf("%03d", i)] = 1
		s.Job(vitals.Job{Versions: counts, Rejections: counts})
	}
	for _, got := range []map[string]int64{s.jobs[""].Versions, s.jobs[""].Rejections} {
		if len(got) != mostNames+1 || got["999"] != 1 || got[otherName] != 1000-mostNames {
			t.Errorf("the series are %v", got)
		}
	}
}

func TestAVersionIsActiveOnlyWhileThisRunReadsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newState(Run{Kind: "replay"})
		s.Job(vitals.Job{Versions: map[string]int64{"earlier": 5}})
		s.Job(vitals.Job{Versions: map[string]int64{"earlier": 5, "old": 1, "new": 1}})
		time.Sleep(activeFor)
		s.Job(vitals.Job{Versions: map[string]int64{"earlier": 5, "old": 1, "new": 2}})
		registry, _ := s.registry(nil)
		families, err := registry.Gather()
		if err != nil {
			t.Fatal(err)
		}
		var got strings.Builder
		for _, series := range families[len(families)-1].GetMetric() { // schema_version_active
			fmt.Fprint(&got, series.GetLabel()[4].GetValue(), "=", series.GetGauge().GetValue(), " ")
		}
		if got.String() != "earlier=0 new=1 old=0 " {
			t.Errorf("active: %s", &got)
		}
	})
}

func TestAWebhookIsTriedAgainAndFitsSlack(t *testing.T) {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if calls.Add(1) == 1 {
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}))
	defer server.Close()
	e, _ := newEndpoint(server.URL)
	m := newMessage(Run{}, Ending{Error: strings.Repeat("<é", 5000)}, 0)
	if err := e.notify(t.Context(), m); err != nil || calls.Load() != 2 {
		t.Errorf("after %d calls: %v", calls.Load(), err)
	}
	if text := m.Blocks[1].Text.Text; len(text) > 3000 || !utf8.ValidString(text) {
		t.Errorf("a block has %d bytes: %s", len(text), text)
	}
}
