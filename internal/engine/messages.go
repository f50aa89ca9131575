package engine

import (
	"cmp"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/internal/engine/source"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/registry"
	"github.com/reprise-stream/reprise/upcast"
)

// messages are those of a Protobuf file, in order. Other schemas have none.
type messages []upcast.Message

// messagesOf returns none for a file that does not compile, which the upcaster will say.
func (p *preparation) messagesOf(schema *registry.Schema) messages {
	if schema.Type != registry.Protobuf {
		return nil
	}
	found, known := p.messages[schema.Hash]
	if !known {
		found, _ = upcast.Messages(source.ForUpcast(schema))
		if p.messages == nil {
			p.messages = map[string]messages{}
		}
		p.messages[schema.Hash] = found
	}
	return found
}

// at returns the name of the message at an index, or "".
func (ms messages) at(index framing.Index) string {
	if i := slices.IndexFunc(ms, func(m upcast.Message) bool { return framing.IndexOf(m.Index) == index }); i >= 0 {
		return ms[i].Name
	}
	return ""
}

// indexOf returns the index of the message of that name, or "".
func (ms messages) indexOf(name string) framing.Index {
	if i := slices.IndexFunc(ms, func(m upcast.Message) bool { return m.Name == name }); i >= 0 {
		return framing.IndexOf(ms[i].Index)
	}
	return ""
}

// namesake finds a message by its full name, or else, since packages change between
// versions, as the only one of its short name. It returns name itself if there is none.
func (ms messages) namesake(name string) string {
	short := "." + name[strings.LastIndex(name, ".")+1:]
	alike := slices.DeleteFunc(slices.Clone(ms), func(m upcast.Message) bool { return !strings.HasSuffix("."+m.Name, short) })
	if ms.indexOf(name) == "" && len(alike) == 1 {
		return alike[0].Name
	}
	return name
}

// sole returns the file's only top-level message, or "".
func (ms messages) sole() string {
	if ms.at("1") != "" {
		return ""
	}
	return ms.at("0")
}

// messageOf returns the name of a route's message, or "" if it has none, or none that exists.
func (p *preparation) messageOf(r *route) string { return p.messagesOf(r.schema).at(r.Message) }

// typeOf is typeName for a route's payloads.
func (p *preparation) typeOf(r *route) string { return p.typeName(r.schema, p.messageOf(r)) }

// typeName returns the name that the record-name subject strategies use.
func (p *preparation) typeName(schema *registry.Schema, message string) string {
	if schema.Type != registry.Protobuf {
		return schema.RecordName()
	}
	return cmp.Or(message, p.messagesOf(schema).at("0"))
}
