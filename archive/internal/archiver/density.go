package archiver

import (
	"sync"

	"github.com/reprise-stream/reprise/archive/internal/table"
)

// density estimates a topic's stored bytes per offset from its latest files. It is
// safe for concurrent use.
type density struct {
	mu             sync.Mutex
	bytes, offsets float64
}

func (d *density) add(f *table.File) {
	const fade = 0.75
	d.mu.Lock()
	defer d.mu.Unlock()
	d.bytes = fade*d.bytes + float64(f.Size)
	d.offsets = fade*d.offsets + float64(f.Offsets.Until-f.Offsets.From)
}

// fills reports whether that many offsets would make a file of that size. Any might,
// until there is a file to go by.
func (d *density) fills(offsets int64, size int) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return offsets > 0 && float64(offsets)*d.bytes >= float64(size)*d.offsets
}
