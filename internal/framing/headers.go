package framing

import (
	"encoding/binary"
	"slices"

	"github.com/reprise-stream/reprise/internal/record"
)

// Header returns the name of Confluent's header for the part's schema id.
func (p Part) Header() string {
	if p == Key {
		return "__key_schema_id"
	}
	return "__value_schema_id"
}

// apicurioHeaders are the names of one part's headers.
type apicurioHeaders struct {
	globalID, contentID, artifact, encoding string
	naming                                  []string // all that say which schema it is
}

var apicurioKey, apicurioValue = newApicurioHeaders(Key), newApicurioHeaders(Value)

func newApicurioHeaders(p Part) *apicurioHeaders {
	prefix := "apicurio." + string(p) + "."
	h := &apicurioHeaders{globalID: prefix + "globalId", contentID: prefix + "contentId", artifact: prefix + "artifactId", encoding: prefix + "encoding"}
	h.naming = []string{h.globalID, h.contentID, h.artifact, prefix + "contentHash", prefix + "groupId", prefix + "version"}
	return h
}

func (p Part) apicurioHeaders() *apicurioHeaders {
	if p == Key {
		return apicurioKey
	}
	return apicurioValue
}

func (h *apicurioHeaders) id(k Kind) string {
	if k == GlobalID {
		return h.globalID
	}
	return h.contentID
}

// names reports whether k's deserializers may take a part's schema from a header.
func (k Kind) names(p Part, header string) bool {
	return (k == Confluent && header == p.Header()) || (k.Apicurio() && slices.Contains(p.apicurioHeaders().naming, header))
}

// Headers returns a record's headers as they must be once a part that was framed
// as from is framed as f. It does not change the slice that it is given. In Confluent's
// header, what follows the id is kept, unless there is an index to put in its place.
func (f Frame) Headers(headers []record.Header, p Part, from Frame, x Index) []record.Header {
	if f.InHeader && f.ID.kind == Confluent {
		headers = slices.Clone(headers)
		for i, h := range slices.Backward(headers) {
			if h.Key == p.Header() {
				_, rest, _ := cut(h.Value)
				if x != "" {
					rest = x.Append(nil)
				}
				headers[i].Value = append(f.ID.Append(nil), rest...)
				break
			}
		}
		return headers
	}
	// Any other header that names a schema would win over the new id.
	stale := func(h record.Header) bool {
		return h.Value != nil && (f.ID.kind.names(p, h.Key) || from.ID.kind.names(p, h.Key))
	}
	at := slices.IndexFunc(headers, stale)
	if at >= 0 {
		headers = slices.DeleteFunc(slices.Clone(headers), stale)
	} else {
		at = len(headers)
	}
	if !f.InHeader {
		return headers
	}
	id := record.Header{Key: p.apicurioHeaders().id(f.ID.kind), Value: binary.BigEndian.AppendUint64(nil, uint64(f.ID.number))}
	return slices.Insert(slices.Clip(headers), at, id)
}
