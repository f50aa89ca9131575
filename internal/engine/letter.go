package engine

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/internal/engine/dlq"
	"github.com/reprise-stream/reprise/internal/engine/header"
	"github.com/reprise-stream/reprise/internal/engine/plan"
	"github.com/reprise-stream/reprise/internal/engine/source"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/topicset"
	"github.com/reprise-stream/reprise/internal/units"
	"github.com/reprise-stream/reprise/upcast"
)

// The reasons for which a drain leaves a letter pending, rejects topic or not.
const (
	reasonMalformed   = "malformed_header"
	reasonNoOrigin    = "no_origin"
	reasonParked      = "parked"
	reasonInternal    = "internal_topic"
	reasonNotAllowed  = "not_allowed"
	reasonNoTopic     = "no_topic"
	reasonNoPartition = "no_partition"
	reasonNoOriginal  = "no_original"
	reasonNotOriginal = "not_original"
	reasonNewerValue  = "newer_value"
	reasonDeletedKey  = "deleted_key"
	reasonSuperseded  = "superseded"
	reasonLater       = "later"
	reasonWhere       = "where" // the upcaster's
)

// redacted reports whether JSON has what Confluent's rule action leaves of a field that
// is tagged for encryption. Protobuf's JSON has the same word in base64 for a field of bytes.
func redacted(json []byte) bool {
	return bytes.Contains(json, []byte(`"<REDACTED>"`)) || bytes.Contains(json, []byte(`"PFJFREFDVEVEPg=="`))
}

func because(reason, format string, args ...any) *upcast.Rejection {
	return &upcast.Rejection{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// A letter is a record of a dead-letter topic, made ready for its way back.
type letter struct {
	dlq.Letter
	at      header.Place // on the dead-letter topic
	written int64        // its own timestamp

	// view is what expressions see as `record`, and topic as its topic: the letter, with
	// its original's time and content. A reject of reprise's own is its original outright.
	view  record.Record
	topic string

	way     way
	schemas map[string]string // as in a source.Batch
	// obstacle is why it cannot be sent, whatever it holds.
	obstacle *upcast.Rejection
}

// A way is what the letters of one leg have in common.
type way struct {
	origin, home, destination string
	partitioner               string
	via                       *source.Source // knows their schemas
	// These are set for JSON that may stand in for the subject's wire format.
	keySubject, valueSubject string
}

// read makes a letter of a record, from its headers alone.
func (d *drain) read(r *record.Record, batch *source.Batch) *letter {
	l := &letter{Letter: d.reader.Read(r), at: header.Place{Topic: d.plan.Source.Topic, Partition: r.Partition, Offset: r.Offset}, written: r.Timestamp, view: *r, schemas: batch.Schemas}
	l.view.Timestamp, l.topic = l.Timestamp, l.at.Topic
	if l.Dialect == dlq.Reprise && l.Flaw == nil {
		l.topic, l.view.Partition, l.view.Offset = l.Topic, l.Partition, l.Offset
	}
	l.way = way{origin: l.Topic, home: l.Home, destination: d.plan.Destination(&l.Letter), partitioner: d.plan.Target.Partitioner, via: d.source}
	if l.way.partitioner == plan.SamePartition && (l.Partitioner != "" || l.Partition < 0) {
		l.way.partitioner = cmp.Or(l.Partitioner, plan.Murmur2)
	}
	if l.Writer == dlq.Confluent && l.Topic != "" {
		l.way.keySubject, l.way.valueSubject = standsInFor(r, framing.Key, l.Topic), standsInFor(r, framing.Value, l.Topic)
	}
	l.obstacle = d.obstacle(l)
	return l
}

func (d *drain) obstacle(l *letter) *upcast.Rejection {
	switch to, only := l.way.destination, d.plan.Target.Only; {
	case l.Flaw != nil:
		return because(reasonMalformed, "%v", l.Flaw)
	case !slices.Contains(plan.Partitioners, l.way.partitioner):
		return because(reasonMalformed, "header %s is %.40q, not a partitioner", header.Partitioner, l.Partitioner)
	case to == "":
		return because(reasonNoOrigin, "no header names its origin; send it somewhere with --to")
	case internal(to) || (l.Writer == dlq.Streams && to == l.Topic && ownedByStreams(to)):
		return because(reasonInternal, "its headers name %s, which is an internal topic", to)
	case !d.plan.FixedTarget() && seemsInternal(to) && !slices.Contains(only, to):
		return because(reasonInternal, "its headers name %s, which by its name is an application's own state; if it is not, name it in full with --only-to", to)
	case to == d.plan.Source.Topic || to == d.plan.Rejects.Topic:
		return because(reasonInternal, "its headers name %s, which this drain reads or sets rejects aside in", to)
	case len(only) > 0 && !topicset.Match(only, to):
		return because(reasonNotAllowed, "%s is not among the topics allowed: %s", to, strings.Join(only, ", "))
	case l.Writer == dlq.Confluent && (redacted(l.view.Value) || redacted(l.view.Key)):
		return because(reasonNotOriginal, "the rule action has redacted its encrypted fields")
	case l.Attempts >= d.plan.Source.MaxAttempts:
		return because(reasonParked, "it has been drained %s and has failed again; raise --max-attempts to send it once more", units.Plural(int64(l.Attempts), "time"))
	}
	return d.superseded(l)
}

// standsInFor returns the subject of a key or value that Confluent's rule action
// may have turned into plain JSON, or "".
func standsInFor(r *record.Record, part framing.Part, home string) string {
	subject, _ := r.Header("__rule.subject") // of the part whose rule failed
	switch ofKey := bytes.HasSuffix(subject, []byte("-key")); {
	case !isJSONObject(part.Of(r)):
		return ""
	case len(subject) > 0 && ofKey == (part == framing.Key):
		return string(subject)
	default:
		return part.Subject(home)
	}
}

// prepareBatch drops what is drained already, and gives each other record its letter.
// It ends the batch early if the originals that it fetches grow large.
func (d *drain) prepareBatch(ctx context.Context, batch *source.Batch) ([]outcome, error) {
	const mostFetched = 1 << 20
	batch.Records = slices.DeleteFunc(batch.Records, func(r record.Record) bool { return d.ledger.Has(r.Partition, r.Offset) })
	outcomes, fetcher, fetched := make([]outcome, len(batch.Records)), source.Fetcher{Origins: d.origins}, 0
	for i := range batch.Records {
		if fetched > mostFetched {
			batch.Records, batch.Next, outcomes = batch.Records[:i], batch.Records[i].Offset, outcomes[:i]
			break
		}
		l := d.read(&batch.Records[i], batch)
		outcomes[i].letter = l
		var err error
		switch wanted := l.obstacle == nil && d.plan.Concerns(&l.Letter); {
		case wanted && l.Hollow:
			err = d.fetchOriginal(ctx, &fetcher, l)
			fetched += l.view.Size() + framing.Inflated(&l.view)
		case wanted && l.Bare:
			err = d.completeCopy(ctx, &fetcher, l)
			fetched += l.view.Size() + framing.Inflated(&l.view)
		default:
			err = d.findSchemas(ctx, l)
		}
		if err != nil {
			return nil, err
		}
	}
	batch.Hold(fetched)
	return outcomes, nil
}

// findSchemas has the archive explain the ids of a reject that was replayed from it,
// since the registry that gave them may be gone.
func (d *drain) findSchemas(ctx context.Context, l *letter) error {
	origin, known := l.Origin()
	if l.Dialect != dlq.Reprise || !known {
		return nil
	}
	via, schemas, err := d.origins.Archived(ctx, origin, l.Timestamp)
	if via != nil {
		l.way.via, l.schemas = via, schemas
	}
	return err
}

// event is the letter as an upcaster takes it, but for its body and version.
func (l *letter) event() upcast.Event {
	return upcast.Event{Record: &l.view, Topic: l.topic, DeadLetter: &l.DeadLetter}
}
