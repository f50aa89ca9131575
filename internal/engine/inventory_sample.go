package engine

import (
	"context"
	"encoding/hex"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/reprise-stream/reprise/internal/engine/source"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/upcast"
)

type (
	meaningKey struct {
		framedBy
		via          *source.Source
		origin, hash string
	}
	// A meaning is what is known of a payload's schema.
	meaning struct {
		label   string
		kind    framing.Kind
		decoder *upcast.Upcaster // nil if there is none; its one version has the label
	}
)

// meaningOf labels a payload by its version of its origin's subject, or else by its id.
func (s *stock) meaningOf(ctx context.Context, l *letter, part framing.Part) (meaning, error) {
	frame, framed := l.way.via.Framing(l.schemas).Parse(&l.view, part)
	switch {
	case l.Hollow:
		return meaning{label: "(no payload)"}, nil
	case part.Of(&l.view) == nil:
		return meaning{label: labelTombstone}, nil
	case !framed:
		return meaning{label: labelNone}, nil
	}
	key := meaningKey{framedBy{part: part, id: frame.ID}, l.way.via, l.Topic, l.schemas[frame.ID.String()]}
	m, known := s.meanings[key]
	if known {
		return m, nil
	} else if len(s.meanings) >= maxGroups { // binary data can look like any number of ids
		return meaning{label: otherGroup}, nil
	}
	m.label, m.kind = "id "+frame.ID.String(), frame.ID.Kind()
	schema, err := l.way.via.Meaning(ctx, frame.ID, l.schemas)
	if schema == nil {
		s.meanings[key] = m
		return m, err
	}
	versions, err := l.way.via.Versions(ctx, part.Subject(l.Topic), l.schemas == nil || l.way.via == s.source)
	for _, v := range versions {
		if v.Schema.Hash == schema.Hash {
			m.label = part.Subject(l.Topic) + " v" + strconv.Itoa(v.Number)
		}
	}
	// A schema that cannot be read leaves the payload as bytes.
	m.decoder, _ = upcast.Compile(specOf(m.label, source.ForUpcast(schema)))
	s.meanings[key] = m
	return m, err
}

func (s *stock) sample(ctx context.Context, r *record.Record, l *letter, value meaning) (Letter, error) {
	key, err := s.meaningOf(ctx, l, framing.Key)
	sample := Letter{
		Partition: r.Partition, Offset: r.Offset, Dialect: l.Dialect, Origin: l.Topic,
		Exception: clip(l.Exception), Message: clip(l.Message), Attempts: l.Attempts,
		Key: key.show(r, framing.Key), Value: value.show(r, framing.Value),
	}
	for _, shown := range []*string{sample.Key, sample.Value} {
		if shown != nil && s.plan.Private() {
			*shown = withheld
		}
	}
	if at := instant(r.Timestamp); at != nil {
		sample.Time = *at
	}
	if origin, known := l.Origin(); known {
		sample.Origin = origin.String()
	}
	return sample, err
}

func (m meaning) show(r *record.Record, part framing.Part) *string {
	payload := part.Of(r)
	if payload == nil {
		return nil
	}
	frame, _ := m.kind.Parse(r, part)
	if event, err := frame.Event(); err == nil && m.decoder != nil {
		if decoded, err := m.decoder.JSON(m.label, event); err == nil {
			payload = decoded
		}
	}
	if !utf8.Valid(payload) || (len(payload) > 0 && payload[0] == 0) {
		return new(clip("0x" + hex.EncodeToString(payload[:min(len(payload), longestText)])))
	}
	return new(clip(string(payload)))
}

const longestText = 2000

func clip(text string) string {
	if len(text) > longestText {
		text = text[:longestText] + "…"
	}
	return strings.ToValidUTF8(text, "")
}
