package protobuf

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/ast"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"github.com/bufbuild/protocompile/walk"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/reprise-stream/reprise/internal/spell"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// rootPath names the file itself, which a registry keeps without a name.
const rootPath = "(schema)"

// A File is a compiled .proto file.
type File struct {
	Messages []Message
	compiled protoreflect.FileDescriptor
}

// A Message is one that a File declares.
type Message struct {
	Name string
	// Index leads to it through the messages as the text shows them: an entry
	// of a map counts only if it is spelled out as a message.
	Index      []int
	descriptor protoreflect.MessageDescriptor
}

// Compile reads source, or a FileDescriptorProto in base64. An import leads only
// to references, which holds texts by their path, and to the built-in files.
func Compile(text string, references map[string]string) (*File, error) {
	var root source
	resolve := func(path string) (protocompile.SearchResult, error) {
		if standard, err := standardImports.FindFileByPath(path); err == nil {
			return standard, nil
		}
		if path == rootPath {
			return root.SearchResult, nil
		}
		imported, ok := references[path]
		if !ok {
			if imported, ok = builtIn(path); !ok {
				return protocompile.SearchResult{}, fmt.Errorf("it imports %s, which is not among its references; add it to them", path)
			}
		}
		s, err := read(path, imported)
		return s.SearchResult, err
	}
	root, err := read(rootPath, text)
	if err != nil {
		return nil, plainly(err)
	}
	compiler := protocompile.Compiler{Resolver: protocompile.ResolverFunc(resolve), MaxParallelism: 1}
	files, err := compiler.Compile(context.Background(), rootPath)
	if err != nil {
		return nil, plainly(err)
	}
	f := &File{compiled: files[0]}
	f.list(f.compiled.Messages(), nil, root.spelled)
	return f, nil
}

var standardImports = protocompile.WithStandardImports(protocompile.CompositeResolver{})

func plainly(err error) error {
	return errors.New(strings.NewReplacer(rootPath+": ", "", rootPath+":", "line ").Replace(err.Error()))
}

func (f *File) list(messages protoreflect.MessageDescriptors, parent []int, spelled func(protoreflect.FullName) bool) {
	index := 0
	for i := range messages.Len() {
		m := messages.Get(i)
		if !m.IsMapEntry() {
			path := append(slices.Clip(parent), index)
			f.Messages = append(f.Messages, Message{string(m.FullName()), path, m})
			f.list(m.Messages(), path, spelled)
		}
		if !m.IsMapEntry() || spelled(m.FullName()) {
			index++
		}
	}
}

// Type returns that of the named message, or for the empty name, of the first.
func (f *File) Type(name string) (*schema.Type, *Format, error) {
	var names []string
	for _, m := range f.Messages {
		if names = append(names, m.Name); name == "" || m.Name == strings.TrimPrefix(name, ".") {
			files := new(protoregistry.Files)
			register(files, f.compiled)
			format := &Format{message: m.descriptor, known: dynamicpb.NewTypes(files), entryTypes: map[*schema.Type]*schema.Type{}}
			return builder{format, map[protoreflect.FullName]*schema.Type{}}.record(m.descriptor), format, nil
		}
	}
	if names == nil {
		return nil, nil, errors.New("it declares no message")
	}
	return nil, nil, fmt.Errorf("it has no message %s; %s", name, spell.Suggest(name, names))
}

func register(files *protoregistry.Files, f protoreflect.FileDescriptor) {
	if files.RegisterFile(f) == nil { // it fails for a file that is there already
		for i := range f.Imports().Len() {
			register(files, f.Imports().Get(i).FileDescriptor)
		}
	}
}

// A source is a file that is read and not yet linked.
type source struct {
	protocompile.SearchResult
	spelled func(mapEntry protoreflect.FullName) bool
}

func read(path, text string) (source, error) {
	file := new(descriptorpb.FileDescriptorProto)
	if raw, err := base64.StdEncoding.DecodeString(text); err == nil && len(raw) > 0 && proto.Unmarshal(raw, file) == nil {
		if depthOf(file.MessageType) > maxNesting {
			return source{}, fmt.Errorf("%s: %w", path, errNesting)
		}
		file.Name = &path
		nameForJSON(file)
		return source{protocompile.SearchResult{Proto: file}, func(protoreflect.FullName) bool { return true }}, nil
	}
	if depthOfText(text) > maxNesting {
		return source{}, fmt.Errorf("%s: %w", path, errNesting)
	}
	tree, err := parseText(path, text)
	if err != nil {
		return source{}, err
	}
	parsed, err := parser.ResultFromAST(tree, false, reporter.NewHandler(nil))
	if err != nil {
		return source{}, err
	}
	entries := tidyOptions(parsed.FileDescriptorProto())
	s := source{protocompile.SearchResult{Proto: parsed.FileDescriptorProto()}, func(name protoreflect.FullName) bool { return entries[name.Name()] }}
	if len(entries) == 0 {
		// The compiler refuses spelled entries. Without them it can check all, and say on which line.
		if parsed, err = parser.ResultFromAST(tree, true, reporter.NewHandler(nil)); err != nil {
			return source{}, err
		}
		tidyOptions(parsed.FileDescriptorProto())
		s.SearchResult = protocompile.SearchResult{ParseResult: parsed}
	}
	return s, nil
}

// parseText makes an error of the parser's panic, as at an escape of bytes that are not UTF-8.
func parseText(path, text string) (_ *ast.FileNode, err error) {
	defer func() {
		if cause := recover(); cause != nil && utf8.ValidString(text) {
			err = fmt.Errorf("%s: the parser fails on it: %v", path, cause)
		} else if cause != nil {
			err = fmt.Errorf("%s: it is not UTF-8", path)
		}
	}()
	return parser.Parse(path, strings.NewReader(text), reporter.NewHandler(nil))
}

// nameForJSON gives fields their default JSON names, which Python's descriptors
// leave out and the compiler requires.
func nameForJSON(file *descriptorpb.FileDescriptorProto) {
	_ = walk.DescriptorProtos(file, func(_ protoreflect.FullName, m proto.Message) error { // which never fails
		if field, ok := m.(*descriptorpb.FieldDescriptorProto); ok && field.JsonName == nil {
			first, rest, _ := strings.Cut(field.GetName(), "_")
			for word := range strings.FieldsFuncSeq(rest, func(r rune) bool { return r == '_' }) {
				first += strings.ToUpper(word[:1]) + word[1:]
			}
			field.JsonName = &first
		}
		return nil
	})
}

// tidyOptions drops custom options, which never change the encoding. It also
// applies map_entry, as Confluent's registry writes it, and says where it has.
func tidyOptions(file *descriptorpb.FileDescriptorProto) map[protoreflect.Name]bool {
	entries := map[protoreflect.Name]bool{}
	_ = protorange.Range(file.ProtoReflect(), func(p protopath.Values) error { // which never fails
		m, ok := p.Index(-1).Value.Interface().(protoreflect.Message)
		if !ok {
			return nil
		}
		if message, ok := m.Interface().(*descriptorpb.DescriptorProto); ok && slices.ContainsFunc(message.GetOptions().GetUninterpretedOption(), isMapEntry) {
			message.Options, entries[protoreflect.Name(message.GetName())] = &descriptorpb.MessageOptions{MapEntry: new(true)}, true
		}
		if field := m.Descriptor().Fields().ByName("uninterpreted_option"); field != nil && m.Has(field) {
			options, kept := m.Mutable(field).List(), 0
			for i := range options.Len() {
				if option := options.Get(i); !option.Message().Interface().(*descriptorpb.UninterpretedOption).GetName()[0].GetIsExtension() {
					options.Set(kept, option)
					kept++
				}
			}
			options.Truncate(kept)
		}
		return nil
	})
	return entries
}

func isMapEntry(o *descriptorpb.UninterpretedOption) bool {
	return o.GetName()[0].GetNamePart() == "map_entry" && o.GetIdentifierValue() == "true"
}
