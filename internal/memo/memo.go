// Package memo has a map for the hot paths on which there are nearly always few keys.
package memo

// few keys are sooner compared one by one than hashed.
const few = 8

// A Map remembers a value for each key. The zero Map is empty.
type Map[K comparable, V any] struct {
	first []entry[K, V]
	rest  map[K]V
}

type entry[K comparable, V any] struct {
	key   K
	value V
}

// Get returns what was put for key.
func (m *Map[K, V]) Get(key K) (value V, ok bool) {
	for i := range m.first {
		if e := &m.first[i]; e.key == key {
			return e.value, true
		}
	}
	value, ok = m.rest[key]
	return value, ok
}

// Put adds a key that Get does not find.
func (m *Map[K, V]) Put(key K, value V) {
	switch {
	case len(m.first) < few:
		m.first = append(m.first, entry[K, V]{key, value})
	case m.rest == nil:
		m.rest = map[K]V{key: value}
	default:
		m.rest[key] = value
	}
}

// Clear forgets all keys.
func (m *Map[K, V]) Clear() { m.first, m.rest = m.first[:0], nil }
