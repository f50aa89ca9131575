package properties

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/reprise-stream/reprise/internal/fault"
)

// Load reads a property file. Java's files have escapes and continuation lines,
// whereas in librdkafka's a backslash is only a backslash. The keys tell which
// kind a file is, and one that only librdkafka has is always read its way.
func Load(path string) (Set, error) {
	data, err := ReadFile(path)
	if err != nil {
		return nil, fault.Refusedf("reading client properties: %w", err)
	}
	return parse(path, data)
}

func parse(path string, data []byte) (_ Set, err error) {
	text, ok := decode(data)
	if !ok {
		return nil, fault.Refusedf("%s is not a text file of client properties", path)
	}
	lines := lineEnd.Split(text, -1)
	literalFile := forLibrdkafka(lines)
	set := Set{}
	for i := 0; i < len(lines); i++ {
		origin, line := fmt.Sprintf("%s:%d", path, i+1), strings.TrimLeft(lines[i], blanks)
		if line == "" || line[0] == '#' || line[0] == '!' {
			continue
		}
		key, value := split(line)
		// PEM has no backslashes, and cannot be put on one line without them.
		if literal := literalFile || dialectOf(key) == librdkafka; !literal || strings.HasSuffix(key, ".pem") {
			for continues(line) {
				line = line[:len(line)-1]
				if i++; i == len(lines) {
					break
				}
				line += strings.TrimLeft(lines[i], blanks)
			}
			if key, value, err = splitEscaped(line); err != nil {
				return nil, fault.Refusedf("%s: %w", origin, err)
			}
		}
		set[key] = Entry{Value: strings.Trim(value, blanks+"\r\n"), Origin: origin} // as Kafka does, to passwords too
	}
	return set, nil
}

// ReadFile reads a property file, or one that a property names. It stops early in what
// can be neither, such as a log that was named by mistake.
func ReadFile(path string) ([]byte, error) {
	const limit = 4 << 20
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, limit+1))
	if len(data) > limit {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, limit>>20)
	}
	return data, err
}

// blanks are Java's, and those that come of pasting from a page or joining files.
const blanks = " \t\f\u00a0\ufeff"

var (
	lineEnd  = regexp.MustCompile(`\r\n|\r|\n`)
	keyValue = regexp.MustCompile(`^((?:\\.|[^=:` + blanks + `])*)[` + blanks + `]*[=:]?[` + blanks + `]*(.*)$`)
)

// decode goes by a byte order mark, and otherwise takes what is not UTF-8 for
// Java's own ISO 8859-1.
func decode(data []byte) (text string, ok bool) {
	decoder := charmap.ISO8859_1.NewDecoder()
	if utf8.Valid(data) {
		decoder = unicode.UTF8.NewDecoder()
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(decoder), data)
	return string(data), err == nil && !bytes.Contains(data, []byte{0})
}

func forLibrdkafka(lines []string) bool {
	seen := map[dialect]bool{}
	for _, line := range lines {
		key, _ := split(strings.TrimLeft(line, blanks))
		seen[dialectOf(key)] = true
	}
	return seen[librdkafka] && !seen[java]
}

func split(line string) (key, value string) {
	parts := keyValue.FindStringSubmatch(line)
	return parts[1], parts[2]
}

func continues(line string) bool {
	return (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1
}

func splitEscaped(line string) (key, value string, err error) {
	key, value = split(line)
	if key, err = unescape(key); err == nil {
		value, err = unescape(value)
	}
	return key, value, err
}

var controls = map[rune]rune{'t': '\t', 'n': '\n', 'r': '\r', 'f': '\f'}

// unescape works in UTF-16, where two \u escapes may make one character.
func unescape(s string) (string, error) {
	var units []uint16
	for runes := []rune(s); len(runes) > 0; runes = runes[1:] {
		r := runes[0]
		if r == '\\' && len(runes) > 1 {
			runes = runes[1:]
			if r = runes[0]; r == 'u' {
				unit, err := strconv.ParseUint(string(runes[1:min(5, len(runes))]), 16, 16)
				if err != nil || len(runes) < 5 {
					return "", errors.New(`\u needs four hexadecimal digits; write a backslash as \\`)
				}
				units, runes = append(units, uint16(unit)), runes[4:]
				continue
			}
			if control, ok := controls[r]; ok {
				r = control
			}
		}
		units = utf16.AppendRune(units, r)
	}
	return string(utf16.Decode(units)), nil
}
