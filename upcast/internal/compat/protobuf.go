package compat

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/reprise-stream/reprise/upcast/internal/codec/protobuf"
)

type (
	message     = protoreflect.MessageDescriptor
	field       = protoreflect.FieldDescriptor
	messageWalk = walk[message]
)

// Protobuf compares whole files, as a registry does. Paths start with a message's name.
func Protobuf(d Direction, reader, writer protoreflect.FileDescriptor) []Conflict {
	w := newWalk(d, messageRules)
	if reader.Package() != writer.Package() {
		w.breaks("", "the package %s", w.Change(fmt.Sprintf("%q", reader.Package()), fmt.Sprintf("%q", writer.Package())))
	}
	declarations(w, reader.Messages(), writer.Messages())
	return w.conflicts
}

// AlikeFiles reports whether two files differ at most in layout and comments.
func AlikeFiles(a, b protoreflect.FileDescriptor) bool {
	x, y := protodesc.ToFileDescriptorProto(a), protodesc.ToFileDescriptorProto(b)
	x.SourceCodeInfo, y.SourceCodeInfo = nil, nil
	alike := proto.Equal(x, y)
	for i := 0; alike && i < a.Imports().Len(); i++ {
		alike = AlikeFiles(a.Imports().Get(i).FileDescriptor, b.Imports().Get(i).FileDescriptor)
	}
	return alike
}

func declarations(w *messageWalk, readers, writers protoreflect.MessageDescriptors) {
	for i := range writers.Len() {
		writer := writers.Get(i)
		switch reader := readers.ByName(writer.Name()); {
		case writer.IsMapEntry():
		case reader == nil:
			w.breaks(localName(writer), "WRITER has this message, and READER does not")
		default:
			w.compare(localName(writer), reader, writer)
		}
	}
}

func localName(d protoreflect.Descriptor) string {
	return strings.TrimPrefix(string(d.FullName()), string(d.ParentFile().Package())+".")
}

func messageRules(w *messageWalk, path string, reader, writer message) {
	for i := range writer.Fields().Len() {
		written := writer.Fields().Get(i)
		read, at := reader.Fields().ByNumber(written.Number()), below(path, string(written.Name()))
		if read != nil {
			fieldRules(w, at, read, written)
		} else if written.Cardinality() == protoreflect.Required {
			w.breaks(at, "WRITER requires it, and READER lacks it")
		}
		if namesake := reader.Fields().ByName(written.Name()); namesake != nil && namesake.Number() != written.Number() {
			w.warns(at, "its number %s; the format lets that through, and its values will be lost or misread",
				w.Change(fmt.Sprint(namesake.Number()), fmt.Sprint(written.Number())))
		}
		if name := oneofOf(written); name != "" && reader.Oneofs().ByName(name) != nil && (read == nil || oneofOf(read) != name) {
			w.breaks(at, "WRITER has it in oneof %s, and READER does not", name)
		}
	}
	for i := range reader.Fields().Len() {
		if read := reader.Fields().Get(i); read.Cardinality() == protoreflect.Required && writer.Fields().ByNumber(read.Number()) == nil {
			w.breaks(below(path, string(read.Name())), "READER requires it, and WRITER lacks it")
		}
	}
	for i := range reader.Oneofs().Len() {
		oneofRules(w, path, reader.Oneofs().Get(i), writer)
	}
	declarations(w, reader.Messages(), writer.Messages())
}

func oneofOf(f field) protoreflect.Name {
	if oneof := f.ContainingOneof(); oneof != nil && !oneof.IsSynthetic() {
		return oneof.Name()
	}
	return ""
}

// oneofRules lets one field of the writer's move into a oneof, if it is alone there.
func oneofRules(w *messageWalk, path string, oneof protoreflect.OneofDescriptor, writer message) {
	var moved []string
	known := 0
	for i := range oneof.Fields().Len() {
		if written := writer.Fields().ByNumber(oneof.Fields().Get(i).Number()); written != nil {
			if known++; oneofOf(written) == "" {
				moved = append(moved, string(written.Name()))
			}
		}
	}
	for _, name := range moved {
		if known > 1 {
			w.breaks(below(path, name), "READER has it in oneof %s, beside fields that WRITER may set with it", oneof.Name())
		}
	}
}

// encodings groups the scalars that may take each other's place.
var encodings = map[protoreflect.Kind]string{
	protoreflect.Int32Kind: "varint", protoreflect.Int64Kind: "varint", protoreflect.Uint32Kind: "varint", protoreflect.Uint64Kind: "varint",
	protoreflect.BoolKind: "varint", protoreflect.EnumKind: "varint", protoreflect.Sint32Kind: "zigzag", protoreflect.Sint64Kind: "zigzag",
	protoreflect.Fixed32Kind: "fixed32", protoreflect.Sfixed32Kind: "fixed32", protoreflect.Fixed64Kind: "fixed64", protoreflect.Sfixed64Kind: "fixed64",
	protoreflect.FloatKind: "float", protoreflect.DoubleKind: "double", protoreflect.StringKind: "text", protoreflect.BytesKind: "text",
	protoreflect.MessageKind: "message", protoreflect.GroupKind: "group",
}

// widenings has, for a scalar, the others that hold each of its values.
var widenings = map[string][]string{
	"bool": {"int32", "int64", "uint32", "uint64"}, "enum": {"int32", "int64"}, "int32": {"int64", "enum"},
	"uint32": {"int64", "uint64"}, "sint32": {"sint64"}, "string": {"bytes"},
}

func fieldRules(w *messageWalk, path string, read, written field) {
	changed, encoding := w.Change(spelling(read), spelling(written)), encodings[read.Kind()]
	relabelled := label(read) != label(written) && label(read) != "" && label(written) != ""
	switch {
	case read.IsMap() && written.IsMap():
		fieldRules(w, path, read.MapKey(), written.MapKey())
		fieldRules(w, path+"[]", read.MapValue(), written.MapValue())
		return
	case read.IsMap() != written.IsMap(), encoding != encodings[written.Kind()],
		read.Message() != nil && localName(read.Message()) != localName(written.Message()),
		read.Message() == nil && encoding != "text" && relabelled:
		w.breaks(path, "field %d %s", read.Number(), changed)
		return
	case written.IsList() && !read.IsList(),
		read.Kind() != written.Kind() && !slices.Contains(widenings[written.Kind().String()], read.Kind().String()):
		w.warns(path, "%s; the format lets that through, and READER may lose or misread values", changed)
	case read.Enum() != nil && written.Enum() != nil:
		enumRules(w, path, read.Enum().Values(), written.Enum().Values())
	}
	// The file's own messages are compared where they are declared.
	if written.Message() != nil && (!isOwn(read.Message()) || !isOwn(written.Message())) {
		w.compare(path, read.Message(), written.Message())
	}
}

func isOwn(m message) bool { return protobuf.IsRoot(m.ParentFile()) }

func enumRules(w *messageWalk, path string, read, written protoreflect.EnumValueDescriptors) {
	for i := range written.Len() {
		value := written.Get(i)
		if namesake := read.ByName(value.Name()); namesake != nil && namesake.Number() != value.Number() {
			w.warns(path, "the number of %s %s; the format lets that through, and values will be misread",
				value.Name(), w.Change(fmt.Sprint(namesake.Number()), fmt.Sprint(value.Number())))
		}
	}
}

// label returns the one that a field is declared with, if any.
func label(f field) string {
	if f.IsMap() || f.ContainingMessage().IsMapEntry() || (f.Cardinality() == protoreflect.Optional && !f.HasOptionalKeyword()) {
		return ""
	}
	return f.Cardinality().String() + " "
}

func spelling(f field) string {
	switch {
	case f.IsMap():
		return fmt.Sprintf("map<%s, %s>", spelling(f.MapKey()), spelling(f.MapValue()))
	case f.Message() != nil:
		return label(f) + string(f.Message().FullName())
	case f.Enum() != nil:
		return label(f) + string(f.Enum().FullName())
	}
	return label(f) + f.Kind().String()
}
