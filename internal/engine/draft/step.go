package draft

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/upcast"
)

func (s Step) declared() bool { return s.Obstacle == "" && (s.Suggestions != nil || !s.Implied) }

func (w *writer) step(depth int, s Step) {
	switch {
	case s.Obstacle != "":
		w.comment(depth, "Nothing can be proposed from %s to %s: %s", s.From, s.To, s.Obstacle)
	case !s.declared():
		w.comment(depth, "From %s to %s needs no declaration.", s.From, s.To)
	}
	if s.Defaulted != nil {
		w.comment(depth, "New in %s, and left to the default: %s.", s.To, some(s.Defaulted))
	}
	if !s.declared() {
		return
	}
	w.entry(depth, "- from", s.From, "")
	depth++
	w.entry(depth, "to", s.To, "")
	var scopes []string
	for _, suggestion := range s.Suggestions {
		if suggestion.Within != "" && !slices.Contains(scopes, suggestion.Within) {
			scopes = append(scopes, suggestion.Within)
		}
	}
	if w.changes(depth, s.Suggestions, ""); scopes != nil {
		w.line(depth, "within:")
	}
	for _, scope := range scopes {
		w.line(depth+1, "%s:", scalar(scope))
		w.changes(depth+2, s.Suggestions, scope)
	}
	if len(s.Test.Given) > 0 {
		w.line(depth, "tests:")
		w.comment(depth+1, "Values from partition %d offset %d. Add to want what each set should give.", s.Sample.Partition, s.Sample.Offset)
		w.data(depth+1, "- given", s.Test.Given)
		w.data(depth+2, "want", s.Test.Want)
	}
}

func (w *writer) changes(depth int, all []upcast.Suggestion, scope string) {
	for _, key := range []string{"rename", "set", "drop"} {
		own := slices.DeleteFunc(slices.Clone(all), func(s upcast.Suggestion) bool { return s.Within != scope || s.Key != key })
		if len(own) > 0 {
			w.line(depth, "%s:", key)
		}
		if key == "drop" {
			own = byPrefix(own)
		}
		for _, s := range own {
			switch key {
			case "rename":
				w.entry(depth+1, scalar(s.Path), scalar(s.Value), s.Why)
			case "set":
				w.comment(depth+1, "%s", s.Why)
				w.entry(depth+1, scalar(s.Path), w.undecided(s.Value), "")
			default:
				w.remark(depth+1, "- "+w.undecided(s.Path), s.Why)
			}
		}
	}
}

// byPrefix makes one decision of many drops whose names start with the same word. A pattern
// takes only the fields that are left over, so it drops no more than they did.
func byPrefix(drops []upcast.Suggestion) (grouped []upcast.Suggestion) {
	const many = 5
	patternOf := func(path string) string {
		name := strings.LastIndexByte(path, '.') + 1
		if word := strings.IndexByte(path[name:], '_'); word > 0 {
			return path[:name+word+1] + "*"
		}
		return path
	}
	members := map[string][]string{}
	for _, s := range drops {
		members[patternOf(s.Path)] = append(members[patternOf(s.Path)], s.Path)
	}
	for _, s := range drops {
		switch paths := members[patternOf(s.Path)]; {
		case len(paths) < many:
			grouped = append(grouped, s)
		case paths[0] == s.Path:
			s.Path, s.Why = patternOf(s.Path), fmt.Sprintf("%d fields that have no place any more: %s", len(paths), some(paths))
			grouped = append(grouped, s)
		}
	}
	return grouped
}

func some(names []string) string {
	const most = 8
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
