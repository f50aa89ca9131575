package schemafile

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/reprise-stream/reprise/internal/engine/yamldoc"
)

// explainJSON places a syntax error, and names the usual causes.
func explainJSON(path, text string, bad *json.SyntaxError) error {
	at := int(max(bad.Offset-1, 0))
	before, cause := text[:at], bad.Error()
	switch found, _ := utf8.DecodeRuneInString(text[at:]); {
	case strings.TrimSpace(text) == "":
		cause = "the file is empty"
	case !strings.HasPrefix(cause, "invalid character"):
	case strings.HasSuffix(cause, "max depth"):
		cause = "values nest more than 10,000 deep"
	case strings.ContainsRune("}]", found) && strings.HasSuffix(strings.TrimSpace(before), ","):
		cause = "a comma stands before this bracket; remove it"
	case found == '/' || found == '#':
		cause = "it has no comments; remove this one"
	case found == '`':
		cause = "this is a Markdown fence; remove it, and the one that closes it"
	case found == '\u00a0':
		cause = "this is a no-break space, as text copied from a web page can have; use a plain one"
	case strings.ContainsRune("'‘’“”", found):
		cause = `only the plain " can quote`
	case found >= utf8.RuneSelf: // of which the error shows the first byte
		cause = fmt.Sprintf("%q cannot stand here", found)
	}
	line := before[strings.LastIndexByte(before, '\n')+1:]
	pos := yamldoc.Pos{Origin: path, Line: 1 + strings.Count(before, "\n"), Column: 1 + utf8.RuneCountInString(line)}
	return yamldoc.Mistakes{{Pos: pos, Message: "not valid JSON: " + cause}}
}

// explainEmpty is for a .proto file, which the compiler would take.
func explainEmpty(path, text string) error {
	if strings.TrimSpace(text) == "" {
		return yamldoc.Mistakes{{Pos: yamldoc.Pos{Origin: path}, Message: "the file is empty"}}
	}
	return yamldoc.Mistakes{{Pos: yamldoc.Pos{Origin: path}, Message: "the file is empty but for comments"}}
}
