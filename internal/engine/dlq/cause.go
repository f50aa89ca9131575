package dlq

import (
	"regexp"
	"strings"
	"unicode"
)

var javaClass = regexp.MustCompile(`^[\pL_$][\pL\pN_$]*(\.[\pL_$][\pL\pN_$]*)*$`)

// rootCause prefers the innermost cause in a Java stack trace, since frameworks
// name the exception that reached them. The message then has the words of both.
func rootCause(exception, message, trace string) (string, string) {
	const marker = "\nCaused by: " // those of suppressed exceptions are indented
	i := strings.LastIndex(trace, marker)
	if i < 0 {
		return exception, message
	}
	class, words, _ := strings.Cut(firstLine(trace[i+len(marker):]), ": ")
	switch {
	case !javaClass.MatchString(class):
		return exception, message
	case strings.Contains(message, words):
		return class, message
	case message == "":
		return class, words
	default:
		return class, strings.TrimRight(message, ".: ") + ": " + words
	}
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return strings.TrimSpace(line)
}

// A word keeps its inner hyphens and dots, so that a UUID or an address is one.
var word = regexp.MustCompile(`-?[\pL\pN]+([-_.:+/][\pL\pN]+)*`)

// Spring puts this before a listener's own message. A signature alone can be longer than a pattern.
var springPreamble = regexp.MustCompile(`^Listener (method '[^']*' threw exception|failed)[;:] `)

// Pattern returns the first line of a message, with # for each id and number.
func Pattern(message string) string {
	const longest = 300
	line := springPreamble.ReplaceAllString(firstLine(strings.TrimSpace(message)), "")
	// It is cut after the ids have gone, whose lengths differ.
	pattern := word.ReplaceAllStringFunc(line[:min(len(line), 4*longest)], func(w string) string {
		if strings.ContainsFunc(w, unicode.IsDigit) {
			return "#"
		}
		return w
	})
	return strings.ToValidUTF8(pattern[:min(len(pattern), longest)], "")
}
