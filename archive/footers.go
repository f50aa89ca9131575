package archive

import (
	"sync"

	"github.com/reprise-stream/reprise/archive/internal/datafile"
	"github.com/reprise-stream/reprise/archive/internal/table"
)

// cachedGroups keeps a footerCache under 20 MiB, and leaves room for a usual file
// of each of a thousand partitions.
const cachedGroups = 32 << 10

// A place is a range of a file's bytes.
type place struct {
	file  *table.File
	bytes Range
}

// A footerCache keeps the row groups, and the slices of groups, of the files that were
// opened last. Files are read from start to end, so those opened first are the ones
// that are done with.
type footerCache struct {
	mu     sync.Mutex
	groups map[place][]datafile.Group
	order  []place
	size   int
}

func (c *footerCache) get(at place, load func() ([]datafile.Group, error)) ([]datafile.Group, error) {
	c.mu.Lock()
	groups, ok := c.groups[at]
	c.mu.Unlock()
	if ok {
		return groups, nil
	}
	groups, err := load()
	if err == nil {
		c.put(at, groups)
	}
	return groups, err
}

func (c *footerCache) put(at place, groups []datafile.Group) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, raced := c.groups[at]; raced {
		return
	}
	if c.groups == nil {
		c.groups = map[place][]datafile.Group{}
	}
	c.groups[at], c.order, c.size = groups, append(c.order, at), c.size+len(groups)
	for c.size > cachedGroups && len(c.order) > 1 {
		c.size -= len(c.groups[c.order[0]])
		delete(c.groups, c.order[0])
		c.order = c.order[1:]
	}
}
