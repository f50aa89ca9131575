package yamldoc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileSize = 4 << 20

// ReadText reads a file as editors save it: UTF-8, or UTF-16 with a byte-order
// mark, and with any line ending. Errors do not repeat the path.
func ReadText(path string) (string, error) {
	raw, err := readAtMost(path, maxFileSize+1)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return "", pathErr.Err
	} else if err != nil {
		return "", err
	}
	if len(raw) > maxFileSize {
		return "", fmt.Errorf("the file is larger than %d MiB", maxFileSize>>20)
	}
	// The UTF-8 decoder would replace bad bytes silently, so it must not see its mark.
	raw = bytes.TrimPrefix(raw, []byte("\uFEFF"))
	raw, _, err = transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), raw)
	if err != nil {
		return "", err
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(raw))
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return "", fmt.Errorf("line %d is not UTF-8; save the file as UTF-8", i+1)
		}
	}
	return text, nil
}

func readAtMost(path string, n int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, n))
}

var variable = regexp.MustCompile(`\$\$\{|\$\{([A-Za-z_]\w*)(:-[^}]*)?\}`)

// Expand replaces ${NAME} and ${NAME:-default} in values, and $${ with ${. It
// works on parsed values, so a variable cannot add keys to the document. An empty
// variable counts as unset: `until: ${END}` must not quietly become "no end".
func (n *Node) Expand(getenv func(string) string) Mistakes {
	var mistakes Mistakes
	n.Text = variable.ReplaceAllStringFunc(n.Text, func(match string) string {
		m := variable.FindStringSubmatch(match)
		name, fallback := m[1], m[2]
		switch {
		case name == "":
			return "${"
		case getenv(name) != "":
			return getenv(name)
		case fallback == "":
			mistakes.Addf(n.Pos, "the environment variable %s is not set; export it, or write ${%[1]s:-DEFAULT}", name)
			n.broken = true
			return match
		}
		return strings.TrimPrefix(fallback, ":-")
	})
	for _, child := range n.Children {
		mistakes = append(mistakes, child.Expand(getenv)...)
	}
	return mistakes
}
