package engine

import (
	"context"
	"fmt"

	"github.com/reprise-stream/reprise/archive"
	"github.com/reprise-stream/reprise/internal/engine/job"
	"github.com/reprise-stream/reprise/internal/engine/source"
	"github.com/reprise-stream/reprise/internal/units"
)

func (r *runner) sourceConfig() (config source.Config, err error) {
	config = source.Config{Topic: r.plan.Source.Topic, Registry: r.sourceRegistry}
	for _, u := range r.plan.Upcast { // a record's id belongs to its subject's context
		config.Registry = config.Registry.In(u.Subject)
	}
	if config.Cluster, err = r.sourceCluster(); err == nil {
		config.Archive, err = r.sourceArchive()
	}
	return config, err
}

func (p *preparation) openSource(ctx context.Context) (*source.Source, error) {
	config, err := p.sourceConfig()
	if err != nil {
		return nil, err
	}
	if p.resuming() {
		config.Pick = p.ownTable
	}
	return source.Open(ctx, config)
}

// ownTable finds the table that the job started on, behind one that an archiver
// has begun since: after a truncation, or for the topic that the job is restoring.
func (p *preparation) ownTable(tables []archive.Summary) int {
	m, own := &p.manifest, len(tables)-1
	if newest := tables[own].TopicID; newest != m.Source.ID && newest != m.Target.ID {
		return own
	}
	passed := 0
	for i, table := range tables {
		if table.TopicID == m.Source.ID && passed <= m.Table {
			own, passed = i, passed+1
		}
	}
	return own
}

// checkSourceID reports whether the job's offsets belong to the source.
func (p *preparation) checkSourceID() bool {
	t := p.source.Topic
	if !p.resuming() {
		p.manifest.Source = job.Topic{Name: t.Name, ID: t.ID, Partitions: t.Partitions}
		for _, table := range p.source.Earlier {
			if table.TopicID == t.ID {
				p.manifest.Table++
			}
		}
	}
	if t.ID != p.manifest.Source.ID {
		p.find(Finding{
			Check:   checkSourceRecreated,
			Message: fmt.Sprintf("job %s reads the %s that had id %s, and this one has id %s", p.plan.Name, t.Name, p.manifest.Source.ID, t.ID),
			Hint:    "to resume, pass --archive with the location of that topic's table (see reprise archive ls); " + hintNewName,
		})
	}
	return t.ID == p.manifest.Source.ID
}

// checkSource names the topics of the same name that the job will not read.
func (p *preparation) checkSource() {
	s := p.source
	// A topic that is restored under its own name is the target, not a source.
	if s.Stranger != nil && !p.output.is(*s.Stranger) {
		p.find(Finding{
			Check:    checkSourceRecreated,
			Message:  fmt.Sprintf("the archive holds the %s that had id %s; the cluster's has id %s, so it cannot continue the archive", s.Topic.Name, s.Topic.ID, s.Stranger.ID),
			Hint:     "replay the archived topic and the live one as two jobs",
			Override: "replays the archive alone",
		})
	}
	if s.Cut != nil {
		p.find(Finding{
			Check:    checkSourceTruncated,
			Message:  fmt.Sprintf("the log of %s was truncated after %s were archived, and other records may have those offsets now, so the topic cannot continue the archive", s.Topic.Name, listGaps(s.Cut)),
			Hint:     "replay the archive and the live topic as two jobs",
			Override: "replays the archive alone",
		})
	}
	for _, table := range s.Earlier {
		if p.restoring() {
			p.warnf("only the newest table of %s is restored; an earlier one, from before %s, holds %s. To have them too, restore them first, with --archive %s --topic %[1]s and another --name",
				s.Topic.Name, whyEnded(table, s), units.Plural(table.Records, "record"), table.Location)
			continue
		}
		p.warnf("the archive also holds %s in an earlier table of %s, which this job does not read; to replay them, pass --archive %s and another --name",
			units.Plural(table.Records, "record"), s.Topic.Name, table.Location)
	}
	if !s.Live() && len(p.options.Source.Brokers) > 0 && !p.restoring() {
		p.log.Info("the archived topic is not on the cluster; reading the archive alone", "topic", s.Topic.Name)
	}
}

func whyEnded(earlier archive.Summary, s *source.Source) string {
	if earlier.TopicID == s.Topic.ID && s.Topic.ID != "" {
		return "its log was truncated"
	}
	return "it was recreated"
}
