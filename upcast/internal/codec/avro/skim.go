package avro

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

const (
	highBits = 0x8080808080808080 // of each byte in a word
	// leastLarge is the least number that takes more than a byte.
	leastLarge = 64
	// shortText is the longest string that is checked with no loop.
	shortText = 32
	// lookahead is how much skim may read from the start of a field, whatever its size:
	// a union's branch, a length and a short text.
	lookahead = 2 + shortText
)

// skim scans the leading fields that are plainly sound into the nodes from first on, and
// returns their number. It judges nothing: what it stops at is for value.
func (s *scanner) skim(fields []schema.Field, first int) int {
	nodes := s.doc.Nodes[first:]
	for done := skimPadded(s.doc, s.padded, s.pos, fields, nodes); done > 0; done-- {
		if end := int(nodes[done-1].End); end <= len(s.buf) {
			s.pos = end
			return done
		}
	}
	return 0
}

// skimPadded reads a word at a time, and calls nothing, so that all it needs stays in registers.
// Only the last field that it takes can end in the padding.
func skimPadded(d *codec.Doc, buf []byte, pos int, fields []schema.Field, nodes []codec.Node) (done int) {
	buf, nodes = slices.Clip(buf), nodes[:len(fields)]
	for i := range fields {
		if pos+lookahead > len(buf) {
			return i
		}
		t, to := fields[i].Type, &nodes[i]
		if t.Kind == schema.Union {
			branch, held := small(buf[pos]), len(d.Nodes)
			if branch >= min(uint(len(t.Branches)), leastLarge) || held == cap(d.Nodes) {
				return i
			}
			*to, d.Nodes = codec.Run(held, int(branch)), d.Nodes[:held+1]
			to.Start = uint32(pos)
			t, to, pos = t.Branches[branch], &d.Nodes[held], pos+1
		}
		ahead, start := (*[lookahead - 1]byte)(buf[pos:pos+lookahead-1]), pos
		var n codec.Node
		switch kind := t.Kind; {
		case kind == schema.String:
			length := small(ahead[0])
			if length > shortText || !isASCII((*[shortText]byte)(ahead[1:]), length) {
				return i
			}
			n, pos = codec.Run(pos+1, int(length)), pos+1+int(length)
		case kind == schema.Long, kind == schema.Int:
			word := binary.LittleEndian.Uint64(ahead[:])
			length := bits.TrailingZeros64(^word&highBits)/8 + 1
			if length > 4 && (length > 8 || kind == schema.Int) { // four bytes hold 28 bits, which any int has room for
				return i
			}
			n, pos = codec.Int(unzigzag(varint(word))), pos+length
		case kind == schema.Null:
		case kind == schema.Enum && small(ahead[0]) < min(uint(len(t.Symbols)), leastLarge):
			n, pos = codec.Int(int64(ahead[0]>>1)), pos+1
		case kind == schema.Bool && ahead[0] <= 1:
			n, pos = codec.Int(int64(ahead[0])), pos+1
		case kind == schema.Double:
			n, pos = codec.Float(math.Float64frombits(binary.LittleEndian.Uint64(ahead[:]))), pos+8
		default:
			return i
		}
		n.Start, n.End = uint32(start), uint32(pos)
		*to = n
		nodes[i].End = n.End
	}
	return len(fields)
}

// small returns the number that b is, if it is the whole of one that is not negative; or else leastLarge or more.
func small(b byte) uint { return uint(bits.RotateLeft8(b, -1)) }

// varint closes the gaps between the groups of seven bits of the number that word starts with.
func varint(word uint64) uint64 {
	ends := ^word & highBits
	word &= ends ^ (ends - 1)
	word = word&0x007f007f007f007f | word&0x7f007f007f007f00>>1
	word = word&0x00003fff00003fff | word&0x3fff00003fff0000>>2
	return word&0x000000000fffffff | word&0x0fffffff00000000>>4
}

// highBitsOf has, for each length, the high bits of that many leading bytes.
var highBitsOf = func() (masks [shortText + 1][shortText / 8]uint64) {
	for length := range masks {
		for i := range length {
			masks[length][i/8] |= 0x80 << (i % 8 * 8)
		}
	}
	return masks
}()

// isASCII judges the first bytes of text without a branch, since a string's length cannot be predicted.
func isASCII(text *[shortText]byte, length uint) bool {
	mask, le := &highBitsOf[length], binary.LittleEndian
	return le.Uint64(text[:])&mask[0]|le.Uint64(text[8:])&mask[1]|le.Uint64(text[16:])&mask[2]|le.Uint64(text[24:])&mask[3] == 0
}
