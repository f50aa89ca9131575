package properties

import (
	"errors"
	"regexp"
	"strings"
)

// A Login is the value of sasl.jaas.config.
type Login struct {
	Module  string // the class, without its package
	Options map[string]string
}

const (
	jaasGap    = `(?:\s|/\*.*?\*/|//[^\n]*)*`
	jaasQuoted = `"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'`
)

var (
	jaasHead   = regexp.MustCompile(`(?s)^` + jaasGap + `(?:[\w$]+\.)*([\w$]*LoginModule)\s` + jaasGap + `(?i:required|requisite|sufficient|optional)\b`)
	jaasOption = regexp.MustCompile(`(?s)^` + jaasGap + `([\w.$-]+)\s*=\s*(` + jaasQuoted + `|[^\s;"'“”‘’]+)`)
	jaasTail   = regexp.MustCompile(`(?s)^` + jaasGap + `;?` + jaasGap + `$`) // shells eat the semicolon
	jaasEscape = regexp.MustCompile(`(?s)\\.`)
)

// ParseLogin reads one login module and its options.
func ParseLogin(text string) (Login, error) {
	head := jaasHead.FindStringSubmatch(text)
	if head == nil {
		return Login{}, errors.New(`it must start with a login module and "required"`)
	}
	login := Login{Module: head[1], Options: map[string]string{}}
	for text = text[len(head[0]):]; !jaasTail.MatchString(text); {
		option := jaasOption.FindStringSubmatch(text)
		if option == nil {
			return Login{}, errors.New(`after "required" it must have only options, as name="value" in straight quotes, and then a semicolon`)
		}
		login.Options[option[1]], text = unquote(option[2]), text[len(option[0]):]
	}
	return login, nil
}

func unquote(value string) string {
	if !strings.ContainsAny(value[:1], `"'`) {
		return value
	}
	return jaasEscape.ReplaceAllStringFunc(value[1:len(value)-1], func(escape string) string {
		if control, ok := controls[rune(escape[1])]; ok {
			return string(control)
		}
		return escape[1:]
	})
}
