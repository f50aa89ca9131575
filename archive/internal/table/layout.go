package table

import (
	"context"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise-stream/reprise/archive/internal/delta"
	"github.com/reprise-stream/reprise/archive/internal/store"
	"github.com/reprise-stream/reprise/internal/kafka"
)

// A Layout finds the tables in an archive. It is safe for concurrent use.
type Layout struct {
	Store store.Store
	// Single says that the store's root is itself a table.
	Single bool
}

// NewLayout looks at the root of s.
func NewLayout(ctx context.Context, s store.Store) (Layout, error) {
	single, err := delta.Present(ctx, s)
	return Layout{Store: s, Single: single}, err
}

// Topics returns, in order, the names that may have tables.
func (l Layout) Topics(ctx context.Context) ([]string, error) {
	if l.Single {
		t, err := Open(ctx, l.Store)
		if err != nil || !t.Exists() {
			return nil, err
		}
		return []string{t.Topic().Name}, nil
	}
	var topics []string
	for name, err := range l.Store.List(ctx, "", "") {
		if err != nil {
			return nil, err
		}
		if topic, isDir := strings.CutSuffix(name, "/"); isDir && kafka.CheckTopicName(topic) == nil {
			topics = append(topics, topic)
		}
	}
	slices.Sort(topics)
	return topics, nil
}

// Tables opens the tables in a topic's directory one by one, newest first. Where
// a file system ignores case, some may belong to a topic of another name.
func (l Layout) Tables(ctx context.Context, topic string) iter.Seq2[*Table, error] {
	return func(yield func(*Table, error) bool) {
		numbers, err := l.numbers(ctx, topic)
		if err != nil {
			yield(nil, err)
		}
		for _, n := range slices.Backward(numbers) {
			t, err := l.open(ctx, topic, n)
			if (err != nil || t.Exists()) && !yield(t, err) {
				return
			}
		}
	}
}

// A Claim is the place of one life of a topic in the archive.
type Claim struct {
	Table    *Table // which may not exist yet
	Number   int
	Previous *Table // the newest other table of the topic's name, if one was met
}

// Claim finds the table in which a topic goes on, among those numbered above after.
func (l Layout) Claim(ctx context.Context, topic kafka.Topic, after int) (Claim, error) {
	numbers, err := l.numbers(ctx, topic.Name)
	if err != nil {
		return Claim{}, err
	}
	// Racing archivers all come to the same free number: the first after the
	// newest table that exists.
	c := Claim{Number: after + 1}
	for _, n := range slices.Backward(numbers) {
		if n <= after {
			break
		}
		t, err := l.open(ctx, topic.Name, n)
		switch {
		case err != nil:
			return Claim{}, err
		case !t.Exists():
			continue
		case t.Topic().Same(topic):
			return Claim{Table: t, Number: n, Previous: c.Previous}, nil
		case c.Previous == nil && t.Topic().Name == topic.Name:
			c.Previous = t
		}
		c.Number = max(c.Number, n+1)
	}
	c.Table, err = l.open(ctx, topic.Name, c.Number)
	return c, err
}

func (l Layout) numbers(ctx context.Context, topic string) ([]int, error) {
	if err := kafka.CheckTopicName(topic); err != nil {
		return nil, err
	}
	if l.Single {
		return []int{1}, nil
	}
	var numbers []int
	for name, err := range l.Store.List(ctx, topic, "") {
		if err != nil {
			return nil, err
		}
		if n, _ := strconv.Atoi(strings.TrimSuffix(name, "/")); n > 0 && name == strconv.Itoa(n)+"/" {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers, nil
}

func (l Layout) open(ctx context.Context, topic string, number int) (*Table, error) {
	return Open(ctx, l.place(topic, number))
}

func (l Layout) place(topic string, number int) store.Store {
	if l.Single {
		return l.Store
	}
	return store.Sub(l.Store, topic+"/"+strconv.Itoa(number))
}

// Places returns, oldest first, the directories that may hold the topic's tables.
// It opens none, so that one which is damaged does not hide the others.
func (l Layout) Places(ctx context.Context, topic string) ([]store.Store, error) {
	if l.Single {
		return []store.Store{l.Store}, nil
	}
	numbers, err := l.numbers(ctx, topic)
	var places []store.Store
	for _, n := range numbers {
		places = append(places, l.place(topic, n))
	}
	return places, err
}
