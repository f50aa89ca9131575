package archive

import (
	"runtime/debug"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/reprise-stream/reprise/archive/internal/datafile"
	"github.com/reprise-stream/reprise/archive/internal/table"
)

const piecesInFlight = 3

// A hold is the memory in which all the tables of an archive keep compressed row
// groups, from when they are checked until they are read. Groups are known by their
// bytes in their file.
type hold struct {
	limit    int64
	piece    int64               // the most bytes in one request, unless a group is larger
	inFlight *semaphore.Weighted // the bytes of the requests under way
	shelf    shelf

	mu    sync.Mutex
	files map[*table.File]*heldFile
	size  int64
	clock int64
}

type heldFile struct {
	bodies map[Range][]byte
	used   int64 // the clock at its last use
}

// holdLimit leaves most of the process's memory limit, if it has one, to records.
func holdLimit() int64 { return min(max(debug.SetMemoryLimit(-1)/6, 1<<20), 64<<20) }

// newHold keeps up to limit bytes, and has half as many again on their way, and as
// many as that on its shelf.
func newHold(limit int64) *hold {
	piece := limit / 2 / piecesInFlight
	return &hold{
		limit: limit, piece: piece, inFlight: semaphore.NewWeighted(piecesInFlight * piece),
		shelf: shelf{limit: limit / 2, pieces: map[place][]byte{}}, files: map[*table.File]*heldFile{},
	}
}

// keep holds a group's bytes. Past the limit, the file that has waited longest
// for its reader gives up its last groups.
func (h *hold) keep(f *table.File, group Range, body []byte) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.remove(f, group)
	if h.files[f] == nil {
		h.files[f] = &heldFile{bodies: map[Range][]byte{}}
	}
	h.touch(f)
	h.files[f].bodies[group] = body
	for h.size += int64(len(body)); h.size > h.limit; {
		h.remove(h.leastNeeded())
	}
}

func (h *hold) leastNeeded() (idlest *table.File, last Range) {
	for f, held := range h.files {
		if idlest == nil || held.used < h.files[idlest].used {
			idlest = f
		}
	}
	for group := range h.files[idlest].bodies {
		if group.Until > last.Until {
			last = group
		}
	}
	return idlest, last
}

// take gives up a group's bytes, or nil if it does not have them.
func (h *hold) take(f *table.File, group Range) []byte {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.touch(f)
	return h.remove(f, group)
}

// lacks returns the first group and those after it, up to one that it has, and
// the room that is free.
func (h *hold) lacks(f *table.File, groups []*datafile.Group) (lacking []*datafile.Group, room int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if held := h.files[f]; held != nil {
		for n, group := range groups {
			if n > 0 && held.bodies[group.Bytes] != nil {
				return groups[:n], h.limit - h.size
			}
		}
	}
	return groups, h.limit - h.size
}

// forget drops a file that is done with, or damaged.
func (h *hold) forget(f *table.File) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if held := h.files[f]; held != nil {
		for group := range held.bodies {
			h.remove(f, group)
		}
	}
}

func (h *hold) touch(f *table.File) {
	if held := h.files[f]; held != nil {
		h.clock++
		held.used = h.clock
	}
}

func (h *hold) remove(f *table.File, group Range) []byte {
	held := h.files[f]
	if held == nil {
		return nil
	}
	body := held.bodies[group]
	h.size -= int64(len(body))
	if delete(held.bodies, group); len(held.bodies) == 0 {
		delete(h.files, f)
	}
	return body
}
