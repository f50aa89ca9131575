package plan

import (
	"fmt"
	"math"
	"strconv"

	"github.com/reprise-stream/reprise/internal/units"
)

// warmUp is how many records a percentage is taken of at the least, so that a
// bad first record is not 100% of the job.
const warmUp = 1000

// A Budget is how many records a job may reject: a share, or else a count.
type Budget struct {
	Percent float64
	Count   int64
}

// UnmarshalText reads "1%" or "250".
func (b *Budget) UnmarshalText(text []byte) error {
	switch n, unit, ok := units.Split(string(text)); {
	case ok && unit == "%" && n <= 100:
		*b = Budget{Percent: n}
	case ok && unit == "" && n == math.Trunc(n) && n < 1e18:
		*b = Budget{Count: int64(n)}
	default:
		return fmt.Errorf("%q is not an error budget; write a share like 1%% or a count like 250", text)
	}
	return nil
}

// Allows reports whether a job may have that many rejects among the records read
// so far, of the total in its range.
func (b Budget) Allows(rejected, read, total int64) bool {
	if b.Percent == 0 {
		return rejected <= b.Count
	}
	const slack = 1e-9 // 0.7% of 1,000 is 7, not 6.999…
	return float64(rejected) <= b.Percent*float64(max(read, min(warmUp, total)))/100+slack
}

func (b Budget) String() string {
	if b.Percent == 0 {
		return units.Count(b.Count)
	}
	return strconv.FormatFloat(b.Percent, 'f', -1, 64) + "%"
}
