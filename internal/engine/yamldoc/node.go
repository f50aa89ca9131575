// Package yamldoc reads the YAML files that users write, strictly, and remembers
// where each value stood so that any later mistake can be traced to its line.
//
// A file is parsed into Nodes, command-line settings are laid over it with Set,
// and Decode fills a struct, reporting every mistake at once.
package yamldoc

import (
	"slices"
	"strconv"
)

// Kind is the shape of a Node.
type Kind int

// Scalars keep their text, so that 1.10 and "1.10" can both be a version label.
const (
	Null Kind = iota
	String
	Number
	Bool
	List
	Map
)

func (k Kind) String() string {
	return [...]string{"nothing", "text", "a number", "true or false", "a list", "a mapping"}[k]
}

func (k Kind) scalar() bool { return k == String || k == Number || k == Bool }

// A Node is a value with its position. The entries of a Map have a Key, and
// their Pos is the key's.
type Node struct {
	Kind     Kind
	Pos      Pos
	Key      string
	Text     string
	Children []*Node

	broken bool // a mistake was already reported here
}

// Child returns the entry with that key, or the item with that index, or nil.
func (n *Node) Child(step string) *Node {
	for i, c := range n.Children {
		if (n.Kind == Map && c.Key == step) || (n.Kind == List && strconv.Itoa(i) == step) {
			return c
		}
	}
	return nil
}

// Find returns the node at path, or nil.
func (n *Node) Find(path ...string) *Node {
	for _, step := range path {
		if n = n.Child(step); n == nil {
			return nil
		}
	}
	return n
}

// Locate returns the position of path, or of as much of it as exists.
func (n *Node) Locate(path ...string) Pos {
	for ; ; path = path[:len(path)-1] {
		if found := n.Find(path...); found != nil {
			return found.Pos
		}
	}
}

// Remove takes the entries with those keys out of a Map.
func (n *Node) Remove(keys ...string) {
	n.Children = slices.DeleteFunc(n.Children, func(c *Node) bool { return slices.Contains(keys, c.Key) })
}

// Set puts values at path, in place of what was there. Several make a list.
func (n *Node) Set(origin string, path []string, values []string) {
	pos := Pos{Origin: origin}
	for _, key := range path {
		if n.Kind != Map {
			n.Kind, n.Children = Map, nil
		}
		child := n.Child(key)
		if child == nil {
			child = &Node{Key: key, Pos: pos}
			n.Children = append(n.Children, child)
		}
		n = child
	}
	if len(values) == 1 {
		*n = Node{Kind: String, Pos: pos, Key: n.Key, Text: values[0]}
		return
	}
	*n = Node{Kind: List, Pos: pos, Key: n.Key}
	for _, v := range values {
		n.Children = append(n.Children, &Node{Kind: String, Pos: pos, Text: v})
	}
}
