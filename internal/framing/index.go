package framing

import (
	"encoding/binary"
	"strconv"
	"strings"

	"github.com/reprise-stream/reprise/internal/record"
)

// An Index says which message of a Protobuf file a payload is: its position at each
// level of nesting, with dots between. It follows the id, wherever that is.
type Index string

// NoIndex stands for one that cannot be read.
const NoIndex Index = "?"

// IndexOf returns the Index of a path of positions.
func IndexOf(path []int) Index {
	steps := make([]string, len(path))
	for i, position := range path {
		steps[i] = strconv.Itoa(position)
	}
	return Index(strings.Join(steps, "."))
}

// Append appends the wire form: a count and the positions, or for the first message a zero.
func (x Index) Append(dst []byte) []byte {
	if x == "0" {
		return append(dst, 0)
	}
	dst = binary.AppendVarint(dst, int64(strings.Count(string(x), ".")+1))
	for step := range strings.SplitSeq(string(x), ".") {
		position, _ := strconv.ParseInt(step, 10, 32) // IndexOf wrote it
		dst = binary.AppendVarint(dst, position)
	}
	return dst
}

// Message takes apart a frame of r that is known to be Protobuf.
func (f Frame) Message(r *record.Record, p Part) (x Index, body []byte) {
	if !f.InHeader {
		return cutIndex(f.Body)
	}
	header, _ := r.Header(p.Header())
	_, rest, _ := cut(header)
	if len(rest) == 0 {
		return "0", f.Body
	}
	x, _ = cutIndex(rest)
	return x, f.Body
}

func cutIndex(b []byte) (Index, []byte) {
	const deepest = 32
	depth, n := binary.Varint(b)
	switch {
	case n <= 0 || depth < 0 || depth > deepest:
		return NoIndex, nil
	case depth == 0:
		return "0", b[n:]
	}
	path := make([]int, depth)
	for i := range path {
		b = b[n:]
		var position int64
		if position, n = binary.Varint(b); n <= 0 || position != int64(int32(position)) || position < 0 {
			return NoIndex, nil
		}
		path[i] = int(position)
	}
	return IndexOf(path), b[n:]
}
