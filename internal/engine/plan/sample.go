package plan

import (
	"fmt"
	"hash/crc64"
	"strconv"
	"strings"

	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/units"
)

// A Sample is a share of the records. The zero Sample is all of them.
type Sample struct {
	Percent float64 `json:"percent"`
	OfKeys  bool    `json:"of_keys,omitempty"` // a key has all of its records taken, or none
}

const ofKeys = " of keys"

// UnmarshalText reads "1%" or "1% of keys".
func (s *Sample) UnmarshalText(text []byte) error {
	share, byKey := strings.CutSuffix(strings.ToLower(strings.TrimSpace(string(text))), ofKeys)
	n, unit, ok := units.Split(share)
	if !ok || unit != "%" || n == 0 || n > 100 {
		return fmt.Errorf("%q is not a sample; write a share above 0 and up to 100, like 1%% or '1%% of keys'", text)
	}
	if *s = (Sample{}); n < 100 {
		*s = Sample{Percent: n, OfKeys: byKey}
	}
	return nil
}

// String is empty for all records.
func (s Sample) String() string {
	if s.Percent == 0 {
		return ""
	}
	share := strconv.FormatFloat(s.Percent, 'f', -1, 64) + "%"
	if s.OfKeys {
		share += ofKeys
	}
	return share
}

// Takes reports whether a record is in the sample, as it then is in every larger one.
// Jobs resume by it, so the draw must never change.
func (s Sample) Takes(r *record.Record) bool {
	if s.Percent == 0 {
		return true
	}
	draw := mix(uint64(r.Partition)) + uint64(r.Offset)
	if s.OfKeys && r.Key != nil {
		draw = crc64.Checksum(r.Key, crc64.MakeTable(crc64.ECMA))
	}
	return float64(mix(draw)>>11) < s.Percent/100*(1<<53)
}

// mix is a step of SplitMix64.
func mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
