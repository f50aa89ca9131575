package campaign

import (
	"fmt"
	"sync"
	"time"

	"github.com/reprise-stream/reprise/internal/campaign/model"
)

// A cast is the commands that a story has. Most leave some out, to be the cheaper.
type cast struct{ archive, replay, drains bool }

var casts = []cast{
	{archive: true, replay: true, drains: true},
	{archive: true, replay: true, drains: true},
	{archive: true, replay: true},
	{replay: true, drains: true},
	{archive: true},
	{archive: true},
	{replay: true},
	{replay: true},
	{drains: true},
	{drains: true},
}

// A story is what one seed has happen. The first wave is archived. Then come the other early
// waves; and then, all at once, the late ones, archivers, compact, prune, replay and drains.
type story struct {
	*world
	cast    cast
	history *model.History
	plan    model.Plan

	source, target *cluster
	targetRegistry string
	gap            bool // Kafka deletes a wave before it is archived
	pruned         model.Policy
	trimmed        bool // Kafka deletes what has been archived

	scenes   []func() // they are played at once
	checks   []func() // and these afterwards, in order
	produced chan struct{}
}

func newStory(w *world) *story {
	d := w.dice
	s := &story{world: w, cast: model.Pick(d, casts...), targetRegistry: model.Pick(d, sourceRegistry, otherRegistry), produced: make(chan struct{})}
	s.history = model.NewHistory(d, s.cast.archive && d.Percent(10))
	s.gap, s.trimmed = len(s.history.Gaps()) > 0, s.cast.archive && d.Percent(50)
	if s.cast.archive && !s.gap {
		s.pruned = model.Pick(d, model.Unpruned, model.Unpruned, model.Delete, model.Delete, model.Compact)
	}
	s.plan = model.NewPlan(d, s.history, s.pruned)

	s.source = w.newCluster()
	if s.target = s.source; s.cast.replay && d.Percent(25) {
		s.target = w.newCluster()
	}
	s.source.create(model.Source, s.history.Partitions)
	w.openRegistry(otherRegistry)
	w.openRegistry(newRegistry)
	schemas := w.openRegistry(sourceRegistry)
	for i, v := range s.history.Versions {
		w.logf("version %d has id %d: %s", i+1, v.ID, v.Text)
		schemas.SeedSchema(model.Source+"-value", i+1, v.ID, schemaOf(s.history, v))
	}
	w.logf("gap %t, pruned %q, trimmed %t, two clusters %t, target's registry %q", s.gap, s.pruned, s.trimmed, s.source != s.target, s.targetRegistry)
	return s
}

func (s *story) tell() {
	s.count(fmt.Sprintf("seeds: %+v", s.cast), 1)
	if s.cast.archive || s.cast.replay {
		s.begin()
	}
	if s.cast.archive {
		s.castArchive()
	} else if s.cast.replay {
		s.scene(s.produceRest)
	}
	if s.cast.replay {
		s.castReplay()
	}
	if s.cast.drains {
		s.castDrains()
	}
	if len(s.target.ListenAddrs()) > 1 {
		s.scene(s.target.moveLeaders)
	}
	if s.source != s.target && len(s.source.ListenAddrs()) > 1 {
		s.scene(s.source.moveLeaders)
	}

	var playing sync.WaitGroup
	for _, scene := range s.scenes {
		playing.Go(scene)
	}
	playing.Wait()
	for _, check := range s.checks {
		if s.stragglers.Wait(); s.ctx.Err() == nil {
			check()
		}
	}
	s.stragglers.Wait()
}

func (s *story) begin() {
	for i, wave := range s.history.Waves[:model.Early] {
		s.produce(i)
		if i == 0 && s.cast.archive {
			s.archiver().act()
		} else if wave.Ending == model.Lost {
			s.source.trim(wave)
		}
	}
}

func (s *story) produce(i int) {
	wave := s.history.Waves[i]
	s.source.produce(wave)
	s.logf("wave %d is produced, up to %v", i, wave.Ends)
}

func (s *story) produceRest() {
	defer close(s.produced)
	for i := model.Early; i < len(s.history.Waves); i++ {
		s.produce(i)
	}
}

// memory returns a command's budget.
func (s *story) memory() int64 {
	if s.history.Bulky {
		return 1 << 20
	}
	return model.Pick[int64](s.dice, 1<<20, 16<<20, 256<<20)
}

// scene adds steps that follow each other, after a moment of their own.
func (s *story) scene(steps ...func()) {
	wait := time.Duration(model.Pick(s.dice, 0, 0, 10, 100, 400)) * time.Millisecond
	s.scenes = append(s.scenes, func() {
		s.pause(wait)
		for _, step := range steps {
			if s.ctx.Err() == nil {
				step()
			}
		}
	})
}

// await returns a step that waits for something to have happened in another scene.
func (s *story) await(happened <-chan struct{}) func() {
	return func() {
		select {
		case <-happened:
		case <-s.ctx.Done():
		}
	}
}
