package campaign

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/reprise-stream/reprise/archive"
	"github.com/reprise-stream/reprise/internal/campaign/model"
	"github.com/reprise-stream/reprise/replay"
)

// castArchive has the late waves produced, and all of them archived, while the table is revised.
func (s *story) castArchive() {
	waves, archived := s.history.Waves, make(chan struct{})
	steps := []func(){s.archiver().act, func() { close(archived) }}
	if s.trimmed {
		steps = append(steps, func() { s.source.trim(waves[model.Early-1]) })
	}
	if steps = append(steps, s.produceRest); s.dice.Percent(20) {
		// The last archiver waits, or it would mostly leave the follower nothing.
		done := make(chan struct{})
		s.scene(s.follower().act, func() { close(done) })
		steps = append(steps, s.await(done))
	}
	if len(waves) > model.Early {
		steps = append(steps, s.archiver().act)
	}
	s.scene(steps...)

	if s.dice.Percent(20) {
		s.scene(s.archiver().act)
	}
	for range model.Pick(s.dice, 0, 1, 1, 1, 2) {
		s.scene(s.await(archived), s.compactor().act) // before that, there is nothing to merge
	}
	if s.pruned != model.Unpruned && s.dice.Percent(60) {
		s.scene(s.await(archived), s.pruner().act)
	} else if s.pruned != model.Unpruned {
		s.scene(s.pruner().act)
	}
	s.checks = append(s.checks, s.checkArchive)
}

// onArchive returns an actor whose every run opens the archive anew.
func (s *story) onArchive(role string, mostFaults int, do func(context.Context, *run, *archive.Archive) error) *actor {
	return s.actor(role, mostFaults, func(ctx context.Context, r *run) error {
		a, err := archive.Open(ctx, r.archiveURL())
		if err != nil {
			return err
		}
		return do(ctx, r, a)
	})
}

func (s *story) archiver() *actor {
	o := archive.RunOptions{Topics: []string{model.Pick(s.dice, model.Source, "ord??s")}, Memory: s.memory(), FlushSize: model.Pick[int64](s.dice, 0, 0, 0, 1)}
	return s.onArchive("archiver", 2, func(ctx context.Context, r *run, a *archive.Archive) error { return s.archive(ctx, r, a, o) })
}

const followed = "records archived by followers"

// follower is an archiver that is interrupted a moment after the last wave.
func (s *story) follower() *actor {
	o := archive.RunOptions{Topics: []string{model.Source}, Follow: true, FlushInterval: 500 * time.Millisecond}
	return s.onArchive("follower", 2, func(ctx context.Context, r *run, a *archive.Archive) error {
		go func() {
			s.await(s.produced)()
			s.pause(o.FlushInterval)
			r.cancel()
		}()
		if err := s.archive(ctx, r, a, o); !errors.Is(err, context.Canceled) {
			return err
		}
		return nil
	})
}

func (s *story) archive(ctx context.Context, r *run, a *archive.Archive, o archive.RunOptions) error {
	from := r.reach(s.source, sourceRegistry)
	o.Brokers, o.Registry, o.Properties = from.Brokers, from.Registry, from.Properties
	reports, err := a.Run(ctx, o)
	if _, _, dead := r.fate(); o.Follow && !dead {
		for _, report := range reports {
			s.count(followed, int(report.Records))
		}
	}
	if s.gap && errors.Is(err, replay.ErrHistory) {
		return errAgain
	}
	return err
}

// grace is mostly none, so that files go from under those who read them.
func (s *story) grace() time.Duration { return model.Pick[time.Duration](s.dice, -1, -1, -1, 0) }

func (s *story) compactor() *actor {
	o := archive.CompactOptions{Scope: archive.Scope{Memory: s.memory()}, Grace: s.grace()}
	return s.onArchive("compact", 2, func(ctx context.Context, _ *run, a *archive.Archive) error {
		reports, err := a.Compact(ctx, o)
		for _, r := range reports {
			s.count("files merged", int(r.Merged))
			s.count("files swept", int(r.CleanUp.Deleted))
		}
		return err
	})
}

func (s *story) pruner() *actor {
	o := archive.PruneOptions{Scope: archive.Scope{Memory: s.memory()}, Before: model.CutOff(), Policy: string(s.pruned), Execute: true, Grace: s.grace()}
	return s.onArchive("prune", 2, func(ctx context.Context, _ *run, a *archive.Archive) error {
		reports, err := a.Prune(ctx, o)
		for _, r := range reports {
			s.count("records pruned", int(r.Records))
			s.count("files swept", int(r.CleanUp.Deleted))
		}
		return err
	})
}

// checkArchive reads the table as another engine would, and now and then as reprise does.
func (s *story) checkArchive() {
	rows, err := s.readTable()
	if err != nil {
		s.failf("in the archive: %v", err)
		return
	}
	kept := s.history.Kept(rows, s.pruned)
	s.count("rows compared", len(rows))
	s.breached("in the archive", kept.CompareRows(rows))
	if s.gap || s.dice.Percent(15) {
		s.onArchive("verify", 0, s.verifyArchive).act()
	}
	if s.dice.Percent(20) {
		s.restore(kept)
	}
}

func (s *story) verifyArchive(ctx context.Context, _ *run, a *archive.Archive) error {
	reports, err := a.Verify(ctx, archive.VerifyOptions{})
	if err == nil {
		s.wantGaps("the archive", each(reports[0].Gaps, func(g archive.Gap) model.Gap { return model.Gap{Partition: g.Partition, From: g.From, Until: g.Until} }))
	}
	return err
}

func (s *story) wantGaps(who string, named []model.Gap) {
	if want := s.history.Gaps(); !slices.Equal(named, want) {
		s.failf("missing history is not named: %s has the gaps %v, and not %v", who, named, want)
	}
}

// restore replays the archive to a new cluster and a new registry, with no source.
func (s *story) restore(kept *model.History) {
	plan := model.Plan{History: kept, Name: "restore", Target: model.Restored, Provision: true}
	path, fresh := s.write("restore.yaml", plan.YAML()), s.newCluster()
	s.actor("restore", 2, func(ctx context.Context, r *run) error {
		_, err := r.replay(ctx, path, true, replay.Options{Target: r.reach(fresh, newRegistry), Allow: s.allowed()})
		return err
	}).act()
	want := plan.Outcome(s.finalEnds(), s.idsIn(newRegistry, kept))
	s.breached("in the restored topic", model.Compare(want.Streams, fresh.consume(model.Restored), false))
}
