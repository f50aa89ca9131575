package yamldoc

import (
	"errors"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// Parse reads one YAML document. An empty one is an empty Map.
func Parse(name, text string) (*Node, error) {
	b := builder{name: name, anchors: map[string]*Node{}}
	if b.checkLength(text); b.mistakes != nil {
		return nil, b.mistakes
	}
	tokens := lexer.Tokenize(text)
	if b.checkNesting(tokens); b.mistakes != nil {
		return nil, b.mistakes
	}
	file, err := parser.Parse(tokens, 0)
	if err != nil {
		return nil, Mistakes{b.syntax(err, text)}
	}
	var root *Node
	for _, doc := range file.Docs {
		switch _, directive := doc.Body.(*ast.DirectiveNode); {
		case doc.Body == nil || directive:
		case root == nil:
			root = b.node(doc.Body)
		default:
			b.mistakes.Addf(b.pos(doc.Body.GetToken()), "a second document starts here; keep one to a file")
		}
	}
	if root == nil || root.Kind == Null {
		root = &Node{Kind: Map}
	}
	root.Pos = Pos{Origin: name}
	return root, b.mistakes.Err()
}

type builder struct {
	name     string
	anchors  map[string]*Node
	nodes    int
	copied   int // bytes of text, by aliases
	mistakes Mistakes
}

func (b *builder) pos(t *token.Token) Pos {
	if t == nil || t.Position == nil {
		return Pos{Origin: b.name}
	}
	return Pos{Origin: b.name, Line: t.Position.Line, Column: t.Position.Column}
}

// syntax words a parser's error, naming the usual causes where the line has one.
func (b *builder) syntax(err error, text string) Mistake {
	parsed, ok := errors.AsType[yaml.Error](err)
	if !ok {
		return Mistake{Pos: Pos{Origin: b.name}, Message: err.Error()}
	}
	m := Mistake{Pos: b.pos(parsed.GetToken()), Message: "not valid YAML: " + parsed.GetMessage()}
	if lines := strings.Split(text, "\n"); m.Pos.Line > 0 && m.Pos.Line <= len(lines) {
		switch line := lines[m.Pos.Line-1]; {
		case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
			m.Message = "this line is indented with a tab; YAML takes only spaces"
		case strings.HasPrefix(line, "```"):
			m.Message = "this line is a Markdown fence, not YAML; remove it, and the one that closes it"
		case strings.ContainsRune(line, '\u00a0'):
			m.Message = "this line has a no-break space, as text copied from a web page can; use plain spaces"
		case strings.Contains(m.Message, "already defined"):
			m.Message += "; keep one"
		case strings.Count(line, ": ") > 1 || strings.ContainsAny(line, "'\"!"):
			m.Message += `; if the value is an expression, put all of it in double quotes`
		}
	}
	return m
}

func (b *builder) node(in ast.Node) *Node {
	n := &Node{Pos: b.pos(in.GetToken())}
	b.nodes++
	switch in := in.(type) {
	case *ast.NullNode:
		if in.GetToken().Type == token.NullType {
			n.Text = "null" // written out, as against left empty
		}
	case *ast.StringNode:
		n.Kind, n.Text = String, in.Value
	case *ast.LiteralNode:
		n.Kind, n.Text = String, in.Value.Value
	case *ast.IntegerNode, *ast.FloatNode, *ast.InfinityNode, *ast.NanNode:
		n.Kind, n.Text = Number, in.GetToken().Value
	case *ast.BoolNode:
		n.Kind, n.Text = Bool, in.GetToken().Value
	case *ast.SequenceNode:
		n.Kind = List
		for _, item := range in.Values {
			n.Children = append(n.Children, b.node(item))
		}
	case *ast.MappingNode:
		b.mapping(n, in.Values)
	case *ast.MappingValueNode:
		b.mapping(n, []*ast.MappingValueNode{in})
	case *ast.AnchorNode:
		n = b.node(in.Value)
		b.anchors[in.Name.GetToken().Value] = n
	case *ast.AliasNode:
		return b.alias(n, in.Value.GetToken().Value)
	case *ast.TagNode:
		// `when: !event.gift` is a tag to YAML, and would silently lose its "!".
		b.mistakes.Addf(n.Pos, `YAML takes a value that starts with "!" for a tag; put all of it in double quotes`)
	default:
		b.mistakes.Addf(n.Pos, "unexpected %s", strings.ToLower(in.Type().String()))
	}
	return n
}

func (b *builder) mapping(n *Node, entries []*ast.MappingValueNode) {
	n.Kind = Map
	var merged []*Node
	seen := map[string]bool{}
	for i, entry := range entries {
		value := b.node(entry.Value)
		if entry.Key.IsMergeKey() {
			merged = append(merged, mergedEntries(value)...)
			continue
		}
		key := b.node(entry.Key)
		if key.Kind == Null {
			key.Text = entry.Key.GetToken().Value
		}
		if i == 0 {
			n.Pos = key.Pos
		}
		if seen[key.Text] {
			b.mistakes.Addf(key.Pos, "key %q is given twice", key.Text)
		}
		seen[key.Text] = true
		value.Key, value.Pos = key.Text, key.Pos
		n.Children = append(n.Children, value)
	}
	for _, entry := range merged {
		if !seen[entry.Key] {
			seen[entry.Key] = true
			n.Children = append(n.Children, entry)
		}
	}
}

// mergedEntries returns what "<<" brings: a mapping's entries, or those of several.
func mergedEntries(n *Node) []*Node {
	if n.Kind != List {
		return n.Children
	}
	var entries []*Node
	for _, item := range n.Children {
		entries = append(entries, item.Children...)
	}
	return entries
}

func (b *builder) alias(at *Node, name string) *Node {
	target, ok := b.anchors[name]
	if !ok {
		b.mistakes.Addf(at.Pos, `no anchor &%s stands above; put a value that starts with "*" in quotes`, name)
		return at
	}
	if b.exploded() && b.mistakes != nil {
		return at
	}
	n := b.clone(target)
	if b.exploded() {
		b.mistakes.Addf(at.Pos, "aliases expand to more than %d values, or %d MiB", maxNodes, maxFileSize>>20)
	}
	n.Pos = at.Pos
	return n
}

func (b *builder) clone(n *Node) *Node {
	b.nodes++
	b.copied += len(n.Key) + len(n.Text)
	c := *n
	c.Children = slices.Clone(n.Children)
	for i, child := range c.Children {
		c.Children[i] = b.clone(child)
	}
	return &c
}
