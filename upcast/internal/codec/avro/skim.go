package avro

import (
	"encoding/binary"
	"math"
	"math/bits"
	"unicode/utf8"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

const (
	highBits = 0x8080808080808080 // of each byte in a word
	// shortText is the longest string that is checked with no loop.
	shortText = 32
	// lookahead is how much skim may read from the start of a field, whatever its size:
	// a union's branch, a length and a short text.
	lookahead = 2 + shortText
)

// skim scans the leading fields that are plainly sound into the nodes from first on, a word at
// a time, and returns their number. It judges nothing: what it stops at is for value.
func (s *scanner) skim(fields []schema.Field, first int) (done int) {
	buf, pos := s.padded, s.pos
	for ; done < len(fields) && pos+lookahead <= len(buf); done++ {
		t, start, branch := fields[done].Type, pos, -1
		if t.Kind == schema.Union {
			if branch = small(buf[pos]); uint(branch) >= uint(len(t.Branches)) {
				break
			}
			t, start = t.Branches[branch], pos+1
		}
		ahead := (*[lookahead - 1]byte)(buf[start:])
		n, size := codec.Node{}, -1
		switch t.Kind {
		default:
		case schema.String:
			length := small(ahead[0])
			if uint(length) <= shortText && isASCII((*[shortText]byte)(ahead[1:]), length) ||
				length >= 0 && start+1+length <= len(buf) && utf8.Valid(buf[start+1:start+1+length]) {
				n, size = codec.Run(start+1, length), 1+length
			}
		case schema.Int, schema.Long:
			// Four bytes hold 28 bits, which any int has room for.
			word := binary.LittleEndian.Uint64(ahead[:])
			if length := bits.TrailingZeros64(^word&highBits)/8 + 1; length <= 4 || length <= 8 && t.Kind == schema.Long {
				n, size = codec.Int(unzigzag(varint(word))), length
			}
		case schema.Null:
			size = 0
		case schema.Double:
			n, size = codec.Float(math.Float64frombits(binary.LittleEndian.Uint64(ahead[:]))), 8
		case schema.Bool:
			if ahead[0] <= 1 {
				n, size = codec.Int(int64(ahead[0])), 1
			}
		case schema.Enum:
			if symbol := small(ahead[0]); uint(symbol) < uint(len(t.Symbols)) {
				n, size = codec.Int(int64(symbol)), 1
			}
		}
		end := start + size
		if size < 0 || end > len(s.buf) {
			break
		}
		if branch >= 0 {
			n.Start, n.End = uint32(start), uint32(end)
			n = s.doc.Union(branch, n)
		}
		n.Start, n.End = uint32(pos), uint32(end)
		s.doc.Nodes[first+done], pos = n, end
	}
	s.pos = pos
	return done
}

// small returns the number that starts with b, if that is all of it and it is not negative; or else -1.
func small(b byte) int {
	if b&0x81 != 0 {
		return -1
	}
	return int(b >> 1)
}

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
func isASCII(text *[shortText]byte, length int) bool {
	mask, le := &highBitsOf[length], binary.LittleEndian
	return le.Uint64(text[:])&mask[0]|le.Uint64(text[8:])&mask[1]|le.Uint64(text[16:])&mask[2]|le.Uint64(text[24:])&mask[3] == 0
}
