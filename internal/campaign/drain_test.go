package campaign

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/reprise-stream/reprise/internal/campaign/model"
	"github.com/reprise-stream/reprise/replay"
)

// castDrains has a dead-letter topic drained: perhaps by cause and by rivals, and at last whole.
// It is on the replay's target cluster, so that each job meets the other's open transactions.
func (s *story) castDrains() {
	letters := model.NewLetters(s.dice)
	for _, topic := range append([]string{model.DeadLetters}, model.Origins...) {
		s.target.create(topic, letters.Partitions)
	}
	s.target.produce(model.Wave{Records: letters.Waves[0]})
	path := s.write("drain.yaml", letters.YAML())
	drain := func(settings ...replay.Setting) *actor {
		return s.actor("drain", 3, func(ctx context.Context, r *run) error {
			o := replay.Options{Source: r.reach(s.target, s.targetRegistry)}
			report, err := r.drain(ctx, path, o, settings...)
			if errors.Is(err, replay.ErrRefused) && strings.HasPrefix(err.Error(), "no header says where") && letters.Homeless > 0 {
				return nil // only those are left
			}
			if err == nil && *report.Pending < letters.Homeless && settings == nil {
				s.failf("lost: %s leaves %d letters pending, and %d have no origin", r.name, *report.Pending, letters.Homeless)
			}
			return err
		})
	}
	byCause := func() *actor {
		return drain(setting("source.where", fmt.Sprintf("dlq.exception == '%s'", model.Pick(s.dice, model.Causes...))))
	}

	var steps []func()
	if s.dice.Percent(30) {
		steps = append(steps, byCause().act)
	}
	s.scene(append(steps, func() { s.target.produce(model.Wave{Records: letters.Waves[1]}) }, drain().act)...)
	if s.dice.Percent(25) {
		s.scene(byCause().act)
	}
	s.checks = append(s.checks, func() {
		s.breached("in the letters' origins", model.Compare(letters.Streams(), s.target.consume(model.Origins...), false))
	})
}

// castQuarantine has the job's rejects drained under the mended plan, while it runs and after it.
func (j *job) castQuarantine() {
	path := j.write("mended.yaml", j.plan.Mended().YAML())
	drain := func(ctx context.Context, r *run) error {
		o := j.connected(r)
		_, err := r.drain(ctx, path, replay.Options{Source: o.Source, Target: o.Target})
		return err
	}
	if j.dice.Percent(50) {
		j.scene(j.await(j.started), j.actor("quarantine", 2, drain).act)
	}
	j.checks = append(j.checks, j.actor("quarantine", 2, drain).act)
}

func (r *run) drain(ctx context.Context, path string, o replay.Options, settings ...replay.Setting) (*replay.Report, error) {
	plan, err := replay.LoadDrain(path, settings...)
	if err != nil {
		return nil, err
	}
	return r.execute(ctx, plan, o)
}
