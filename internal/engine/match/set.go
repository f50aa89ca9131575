package match

// A Set of origins takes a bit for each offset, within a budget.
type Set struct {
	pages map[Origin]*page // by partition and number
	room  int64            // for more pages
	full  bool
}

const (
	pageBytes = 4096
	perPage   = 8 * pageBytes
)

type page [pageBytes]byte

// NewSet returns an empty set that may take about that many bytes.
func NewSet(memory int64) *Set {
	return &Set{pages: map[Origin]*page{}, room: memory / pageBytes}
}

func locate(o Origin) (key Origin, at int64, bit byte) {
	return Origin{Partition: o.Partition, Offset: o.Offset / perPage}, o.Offset % perPage / 8, 1 << (o.Offset % 8)
}

// Add adds o, which is not Nowhere, if there is room.
func (s *Set) Add(o Origin) {
	key, at, bit := locate(o)
	p := s.pages[key]
	if p == nil && s.room == 0 {
		s.full = true
		return
	} else if p == nil {
		p = new(page)
		s.pages[key] = p
		s.room--
	}
	p[at] |= bit
}

// Has reports whether o was added, and found room.
func (s *Set) Has(o Origin) bool {
	key, at, bit := locate(o)
	p := s.pages[key]
	return p != nil && p[at]&bit != 0
}

// Full reports whether some origin found no room.
func (s *Set) Full() bool { return s.full }
