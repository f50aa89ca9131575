package memo

import "testing"

func TestAMapKeepsAnyNumberOfKeysUntilItIsCleared(t *testing.T) {
	var m Map[int, int]
	for range 2 {
		for key := range 3 * few {
			if _, ok := m.Get(key); ok {
				t.Fatalf("%d is there before it was put", key)
			}
			m.Put(key, -key)
		}
		for key := range 3 * few {
			if got, ok := m.Get(key); !ok || got != -key {
				t.Fatalf("%d gives %d, %v", key, got, ok)
			}
		}
		m.Clear()
	}
}
