package monitor

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/reprise-stream/reprise/cmd/reprise/app/internal/inert"
	"github.com/reprise-stream/reprise/internal/retry"
	"github.com/reprise-stream/reprise/internal/units"
)

// A message is what Slack's incoming webhooks take, and under "reprise", the same for
// programs. An error may quote an event, so it is only in a block of plain text, where
// Slack looks for no markup, link or mention.
type message struct {
	Text     string  `json:"text"`
	Markdown bool    `json:"mrkdwn"`
	Blocks   []block `json:"blocks"`
	Reprise  facts   `json:"reprise"`
}

type block struct {
	Type string    `json:"type"`
	Text plainText `json:"text"`
}

type plainText struct {
	Type  string `json:"type"`
	Text  string `json:"text"`
	Emoji bool   `json:"emoji"`
}

type facts struct {
	Kind     string           `json:"kind"`
	Name     string           `json:"name"`
	Shard    string           `json:"shard"`
	State    string           `json:"state"`
	ExitCode int              `json:"exit_code"`
	Seconds  float64          `json:"seconds"`
	Counts   map[string]int64 `json:"counts,omitempty"`
}

func newMessage(run Run, e Ending, took time.Duration) message {
	subject := strings.TrimSpace("reprise " + run.Kind + " " + run.Name)
	if run.Shard != "0/1" {
		subject += ", shard " + run.Shard
	}
	m := message{
		Text:    forSlack(strings.TrimSpace(fmt.Sprintf("%s: %s after %s (exit %d). %s", subject, e.State, units.Duration(took), e.ExitCode, e.Summary))),
		Reprise: facts{run.Kind, run.Name, run.Shard, e.State, e.ExitCode, took.Round(time.Millisecond).Seconds(), e.Counts},
	}
	for _, text := range []string{m.Text, forSlack(e.Error), forSlack(e.Hint)} {
		if text != "" {
			m.Blocks = append(m.Blocks, block{"section", plainText{Type: "plain_text", Text: text}})
		}
	}
	return m
}

var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// forSlack escapes its control characters, and keeps within what a block may hold.
func forSlack(text string) string {
	const room = 2900
	var b strings.Builder
	for _, r := range text {
		switch {
		case b.Len() > room:
			return b.String() + "…"
		case r == '\n':
			b.WriteRune(r)
		default:
			b.WriteString(slackEscaper.Replace(inert.Line(string(r))))
		}
	}
	return b.String()
}

// notify posts a message, and again if the failure may pass.
func (e *endpoint) notify(ctx context.Context, m message) error {
	const attempts, pause = 3, 300 * time.Millisecond
	body, err := json.Marshal(m)
	if err != nil {
		return err
	}
	for n := 1; ; n++ {
		err := e.post(ctx, body)
		status, answered := errors.AsType[statusError](err)
		final := answered && status < http.StatusInternalServerError && status != http.StatusTooManyRequests
		if err == nil || final || n == attempts || retry.Sleep(ctx, time.Duration(n*n)*pause) != nil {
			return err
		}
	}
}

func (e *endpoint) post(ctx context.Context, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url.String(), bytes.NewReader(body))
	if err != nil {
		return errors.New("its URL cannot be requested")
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := e.Do(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}
