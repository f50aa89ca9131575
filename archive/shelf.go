package archive

import (
	"slices"
	"sync"
)

// A shelf keeps what was fetched of files that were read only in part, for one more
// use. A replay reads such parts twice: to learn what they hold, which the log does
// not say, and then to publish them.
type shelf struct {
	limit int64

	mu     sync.Mutex
	pieces map[place][]byte
	order  []place // the oldest is the first to go
	size   int64
}

func (s *shelf) put(at place, piece []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.remove(at)
	s.pieces[at], s.order, s.size = piece, append(s.order, at), s.size+int64(len(piece))
	for s.size > s.limit {
		s.remove(s.order[0])
	}
}

// take gives up a piece, or nil if it does not have it.
func (s *shelf) take(at place) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.remove(at)
}

func (s *shelf) remove(at place) []byte {
	piece, ok := s.pieces[at]
	if ok {
		delete(s.pieces, at)
		i := slices.Index(s.order, at)
		s.order, s.size = slices.Delete(s.order, i, i+1), s.size-int64(len(piece))
	}
	return piece
}
