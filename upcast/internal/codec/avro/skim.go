package avro

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

const highBits = 0x8080808080808080 // of each byte in a word

// skim scans the leading fields that are plainly sound into the nodes from first on, a word at
// a time and with no calls, and returns their number. It judges nothing: what it stops at is for value.
func (s *scanner) skim(fields []schema.Field, first int) (done int) {
	buf, pos := s.buf, s.pos
	for ; done < len(fields) && len(buf) >= 8; done++ {
		t, start, word, branch := fields[done].Type, pos, wordAt(buf, pos), -1
		if t.Kind == schema.Union {
			if branch = small(word); branch < 0 || branch >= len(t.Branches) {
				break
			}
			t, start = t.Branches[branch], pos+1
			word = wordAt(buf, start)
		}
		n, size := codec.Node{}, -1
		switch {
		case t.Kind == schema.String:
			if length := small(word); length >= 0 && start < len(buf) && startsASCII(buf[start+1:], length) {
				n, size = codec.Run(start+1, length), 1+length
			}
		case t.Kind == schema.Int, t.Kind == schema.Long:
			// Four bytes hold 28 bits, which any int has room for.
			if length := bits.TrailingZeros64(^word&highBits)/8 + 1; length <= 4 || length <= 8 && t.Kind == schema.Long {
				n, size = codec.Int(unzigzag(varint(word, length))), length
			}
		case t.Kind == schema.Null:
			size = 0
		case t.Kind == schema.Double:
			n, size = codec.Float(math.Float64frombits(word)), 8
		case t.Kind == schema.Bool && byte(word) <= 1:
			n, size = codec.Bool(byte(word) == 1), 1
		case t.Kind == schema.Enum && uint(small(word)) < uint(len(t.Symbols)):
			n, size = codec.Int(int64(small(word))), 1
		}
		end := start + size
		if size < 0 || end > len(buf) {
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

// wordAt reads zeros past the end of buf, which must have a word's length or more.
func wordAt(buf []byte, pos int) uint64 {
	last := len(buf) - 8
	if pos <= last {
		return binary.LittleEndian.Uint64(buf[pos:])
	}
	return binary.LittleEndian.Uint64(buf[last:]) >> (8 * uint(pos-last))
}

// small returns the number that word starts with, if that takes one byte and is not negative; or else -1.
func small(word uint64) int {
	if word&0x81 != 0 {
		return -1
	}
	return int(byte(word) >> 1)
}

// varint closes the gaps between the groups of seven bits in the first bytes of word.
func varint(word uint64, length int) uint64 {
	word &= 1<<(8*uint(length)) - 1
	word = word&0x007f007f007f007f | word&0x7f007f007f007f00>>1
	word = word&0x00003fff00003fff | word&0x3fff00003fff0000>>2
	return word&0x000000000fffffff | word&0x0fffffff00000000>>4
}

// startsASCII settles most strings a word at a time, by looking past their
// end and masking that off. Near the end of b it gives up, and reports false.
func startsASCII(b []byte, size int) bool {
	for ; len(b) >= 8; b, size = b[8:], size-8 {
		high := binary.LittleEndian.Uint64(b) & highBits
		if size <= 8 {
			return high&(1<<(8*uint(size))-1) == 0
		}
		if high != 0 {
			break
		}
	}
	return false
}
