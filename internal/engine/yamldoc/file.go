package yamldoc

import (
	"strconv"

	"github.com/reprise-stream/reprise/internal/formats"
)

// Read parses a file that must be a mapping, and not an empty one. The error is Mistakes.
func Read(path string) (*Node, error) {
	text, err := ReadText(path)
	if err != nil {
		return nil, Mistakes{{Pos: Pos{Origin: path}, Message: err.Error()}}
	}
	doc, err := Parse(path, text)
	if err != nil {
		return nil, err
	}
	var mistakes Mistakes
	if doc.Kind != Map {
		mistakes.Addf(doc.Pos, "the file must be a mapping of keys to values, not %s", doc.Kind)
	} else if len(doc.Children) == 0 { // as a contract it would let everything through
		mistakes.Addf(doc.Pos, "the file is empty")
	}
	return doc, mistakes.Err()
}

// CheckVersion refuses a plan or a contract of a newer format. It comes before
// anything else, since such a file's other keys would only confuse.
func (n *Node) CheckVersion() error {
	var mistakes Mistakes
	if v := n.Child("version"); v != nil && v.Text != strconv.Itoa(formats.Plan) {
		mistakes.Addf(v.Pos, "this reprise reads files of version %d, not %q; correct it, or upgrade reprise", formats.Plan, v.Text)
	}
	return mistakes.Err()
}
