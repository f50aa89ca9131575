package engine

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/reprise-stream/reprise/internal/engine/source"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/record"
)

// A catLine is one record as Cat writes it. Its JSON only gains fields.
type catLine struct {
	Topic         string          `json:"topic"`
	Partition     int32           `json:"partition"`
	Offset        int64           `json:"offset"`
	Timestamp     *string         `json:"timestamp"`
	Key           json.RawMessage `json:"key"`
	KeyEncoding   string          `json:"key_encoding,omitempty"`
	Headers       []catHeader     `json:"headers"`
	Version       string          `json:"version,omitempty"`
	Value         json.RawMessage `json:"value"`
	ValueEncoding string          `json:"value_encoding,omitempty"`
	Error         string          `json:"error,omitempty"` // why a payload that has a schema is not decoded
	Result        *catResult      `json:"result,omitempty"`
}

type catHeader struct {
	Key      string          `json:"key"`
	Value    json.RawMessage `json:"value"`
	Encoding string          `json:"encoding,omitempty"`
}

// A catResult is what a plan makes of a record.
type catResult struct {
	Outcome  string            `json:"outcome"` // published or rejected
	Version  string            `json:"version,omitempty"`
	Key      json.RawMessage   `json:"key,omitempty"` // if it is upcast
	Value    json.RawMessage   `json:"value,omitempty"`
	More     []json.RawMessage `json:"more,omitempty"` // the values that follow, if a function has split the event
	Repairs  []string          `json:"repairs,omitempty"`
	Warnings []string          `json:"warnings,omitempty"`
	Reason   string            `json:"reason,omitempty"`
	Field    string            `json:"field,omitempty"`
	Message  string            `json:"message,omitempty"`
}

// readerLabel is that of the one version of a lens's readers.
const readerLabel = "written"

// A printer turns batches into lines. It belongs to one worker.
type printer struct {
	*lens
	*converter
	rangeOnly bool
}

func (l *listing) newPrinter() func(*source.Batch, []listed) {
	var p printer
	return func(batch *source.Batch, results []listed) {
		l.mu.Lock()
		if p.lens != l.current {
			p = printer{lens: l.current, converter: l.converter(), rangeOnly: l.plan.RangeOnly}
			p.converter.routing, p.keepTime, p.maxBytes = &p.lens.routing, false, math.MaxInt // only a target could object
		}
		l.mu.Unlock()
		if len(results) > 0 {
			p.print(batch, results)
		}
	}
}

func (p *printer) print(batch *source.Batch, results []listed) {
	outcomes := make([]outcome, len(results))
	p.convertBatch(batch, outcomes)
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	for i := range outcomes {
		o := &outcomes[i]
		switch {
		case o.filtered:
		case p.rangeOnly && o.rejection != nil:
			results[i].doubt = o.rejection
		default:
			text.Reset()
			_ = encoder.Encode(p.line(&batch.Records[i], o)) // each raw part is valid JSON
			results[i].line = bytes.Clone(text.Bytes())
		}
	}
}

func (p *printer) line(r *record.Record, o *outcome) catLine {
	line := catLine{Topic: p.plan.Source.Topic, Partition: r.Partition, Offset: r.Offset, Headers: make([]catHeader, len(r.Headers))}
	if at := instant(r.Timestamp); at != nil {
		line.Timestamp = new(at.Format("2006-01-02T15:04:05.000Z"))
	}
	for i, h := range r.Headers {
		if line.Headers[i].Key = h.Key; h.Value != nil && p.plan.Private() {
			h.Value = []byte(withheld)
		}
		if line.Headers[i].Value, line.Headers[i].Encoding = asText(h.Value); line.Headers[i].Encoding == encodingText {
			line.Headers[i].Encoding = ""
		}
	}
	p.in.Record = r
	key, value := p.open(framing.Key), p.open(framing.Value)
	var keyErr, valueErr string
	line.Key, line.KeyEncoding, keyErr = p.show(key)
	line.Value, line.ValueEncoding, valueErr = p.show(value)
	// A key is often a field of the value, so only a contract of its own can say what is safe in it.
	hidesKey := r.Key != nil && p.plan.Hides(framing.Value) && (key.route == nil || !key.route.terms.private())
	if hidesKey {
		line.Key, line.KeyEncoding, keyErr = quoteJSON(withheld), encodingText, ""
	}
	line.Error = cmp.Or(valueErr, keyErr)
	if value.route != nil {
		line.Version = value.route.counted
	}
	if !p.rangeOnly {
		if line.Result = p.result(o, &line, key.route, value.route); hidesKey && line.Result.Key != nil {
			line.Result.Key = line.Key
		}
	}
	return line
}

func (p *printer) result(o *outcome, line *catLine, key, value *route) *catResult {
	if why := o.rejection; why != nil {
		return &catResult{Outcome: "rejected", Reason: why.Reason, Field: why.Field, Message: why.Message}
	}
	result := &catResult{Outcome: "published", Version: line.Version, Value: line.Value, Repairs: o.extras().repairs, Warnings: o.extras().warnings}
	written := &record.Record{Key: o.message.Key, Value: o.message.Value, Headers: o.message.Headers}
	if key != nil && key.program != nil {
		result.Key = key.showWritten(written, p.style.Kind, framing.Key)
	}
	if value != nil && value.program != nil {
		result.Version = value.program.target.label
	}
	if value != nil && value.changes() {
		result.Value = value.showWritten(written, p.style.Kind, framing.Value)
	}
	for _, m := range o.extras().more {
		result.More = append(result.More, value.showWritten(&record.Record{Value: m.Value, Headers: m.Headers}, p.style.Kind, framing.Value))
	}
	if result.Value == nil {
		result.Value = json.RawMessage("null")
	}
	return result
}

// The encodings of a payload that has no schema. One that has goes by its schema's format.
const (
	encodingJSON   = "json"
	encodingText   = "text"
	encodingBase64 = "base64"
)

// show decodes a payload if it can, and otherwise gives all of its bytes.
func (p *printer) show(in payload) (shown json.RawMessage, encoding, failure string) {
	whole := in.part.Of(p.in.Record)
	if rt := in.route; whole != nil && p.plan.Hides(in.part) && (rt == nil || rt.blocked != nil || rt.terms.private()) {
		return showPrivate(in)
	}
	if rt := in.route; rt != nil && rt.schema != nil {
		reader, label := rt.upcaster, rt.in
		if reader == nil {
			reader, label = p.readers[rt], readerLabel
		}
		if reader != nil {
			var decoded []byte
			err := in.inflate()
			if err == nil {
				decoded, err = reader.JSON(label, in.body)
			}
			if err == nil {
				return decoded, strings.ToLower(rt.schema.Type), ""
			}
			failure = "the " + string(in.part) + " does not decode: " + err.Error()
		}
	} else if rt != nil && rt.upcaster != nil && !isJSONObject(whole) {
		if decoded, err := rt.upcaster.JSON(rt.in, in.body); err == nil {
			return decoded, strings.ToLower(rt.program.target.schema.Type), ""
		}
	}
	if isJSONObject(whole) && utf8.Valid(whole) {
		return whole, encodingJSON, failure
	}
	shown, encoding = asText(whole)
	return shown, encoding, failure
}

// showPrivate gives only what an upcaster that knows the PII has read.
func showPrivate(in payload) (shown json.RawMessage, encoding, failure string) {
	if rt := in.route; rt != nil && rt.blocked == nil && rt.upcaster != nil && !rt.json && in.inflate() == nil {
		if decoded, err := rt.upcaster.JSON(rt.in, in.body); err == nil {
			if rt.schema == nil {
				return decoded, encodingJSON, ""
			}
			return decoded, strings.ToLower(rt.schema.Type), ""
		}
	}
	return quoteJSON(withheld), encodingText, ""
}

// asText returns bytes as a JSON string, in base64 unless they are plain text.
func asText(b []byte) (json.RawMessage, string) {
	if b == nil {
		return nil, ""
	}
	text, encoding := string(b), encodingText
	if !utf8.Valid(b) || strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && !strings.ContainsRune("\t\r\n", r) }) {
		text, encoding = base64.StdEncoding.EncodeToString(b), encodingBase64
	}
	return quoteJSON(text), encoding
}

func quoteJSON(text string) []byte {
	var quoted bytes.Buffer
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string cannot fail
	return bytes.TrimSpace(quoted.Bytes())
}
