package page

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/reprise-stream/reprise/internal/engine"
	"github.com/reprise-stream/reprise/internal/units"
)

// share never rounds some to none, or most to all.
func share(n, of int64) string {
	switch percent := 100 * float64(n) / float64(max(of, 1)); {
	case n > 0 && percent < 0.01:
		return "<0.01%"
	case n < of && percent > 99.99:
		return ">99.99%"
	default:
		return strconv.FormatFloat(math.Round(percent*100)/100, 'f', -1, 64) + "%"
	}
}

// A bar is a count, placed in hundredths of its chart's width.
type bar struct {
	Name     string
	Count    int64
	X, Width float64
}

// scaled gives a count that is not zero some length, since a few records matter.
func scaled(n, most int64, length, least float64) float64 {
	if n == 0 {
		return 0
	}
	return math.Round(100*max(length*float64(n)/float64(most), least)) / 100
}

// outcomes lays the accounting's four terms end to end.
func outcomes(r *engine.Report) []bar {
	bars := []bar{{Name: "published", Count: r.Published}, {Name: "filtered", Count: r.Filtered}, {Name: "duplicates", Count: r.Duplicates}, {Name: "rejected", Count: r.Rejected}}
	x := 0.0
	for i := range bars {
		bars[i].X, bars[i].Width = x, scaled(bars[i].Count, max(r.Read, r.Total), 99, 0.3)
		x += bars[i].Width
	}
	return bars
}

// newBars has one for each name, from the commonest.
func newBars(counts map[string]int64) (bars []bar) {
	names := units.CommonestFirst(counts)
	for _, name := range names {
		bars = append(bars, bar{Name: name, Count: counts[name], Width: scaled(counts[name], counts[names[0]], 100, 0.5)})
	}
	return bars
}

// The timeline's geometry, in the units of its viewBox in page.html.
const (
	plotLeft, plotWidth          = 70.0, 820.0
	plotBottom, plotHeight       = 200.0, 185.0
	rejectsBottom, rejectsHeight = 262.0, 40.0
	colours                      = 8
)

// A timeline is a column for each period that has records, and below it, its rejects.
type timeline struct {
	Period       string
	Series       []series
	Columns      []column
	Ticks        []tick
	MostRejected int64
	Broken       bool // some empty periods are left out
}

type series struct {
	Name   string
	Colour int
	Count  int64
}

type column struct {
	When             string
	Label            [2]string // in two lines; empty where there is no room
	X, Width, Middle float64
	Break            float64 // where to mark that empty periods precede it, or zero
	Blocks           []block // one for each series
	Rejected         block
}

type block struct {
	series
	Y, Height float64
}

type tick struct {
	Count int64
	Y     float64
}

func newTimeline(r *engine.Report) *timeline {
	if len(r.Timeline) == 0 {
		return nil
	}
	length := time.Duration(r.PeriodSeconds) * time.Second
	t, totals, tallest := &timeline{Period: units.Duration(length)}, map[string]int64{}, int64(0)
	for _, period := range r.Timeline {
		var sum int64
		for label, n := range period.Labels {
			totals[label] += n
			sum += n
		}
		tallest, t.MostRejected = max(tallest, sum), max(t.MostRejected, period.Rejected)
	}
	for i, label := range slices.SortedFunc(maps.Keys(totals), units.CompareNumbered) {
		t.Series = append(t.Series, series{label, i % colours, totals[label]})
	}
	step := roundUp((tallest + 3) / 4)
	top := (tallest + step - 1) / step * step
	for n := int64(0); n <= top; n += step {
		t.Ticks = append(t.Ticks, tick{n, plotBottom - scaled(n, top, plotHeight, 0)})
	}

	const mostLabels, widest = 10, 120
	slot := math.Floor(min(plotWidth/float64(len(r.Timeline)), widest))
	for i, period := range r.Timeline {
		left := plotLeft + float64(i)*slot
		c := t.column(period, top)
		c.X, c.Width, c.Middle = left+3, slot-6, left+slot/2
		if c.When, c.Label = name(period.From, length); i%((len(r.Timeline)+mostLabels-1)/mostLabels) != 0 {
			c.Label = [2]string{}
		}
		if before := r.Timeline[max(i-1, 0)].From; i > 0 && (before == nil || period.From.Sub(*before) > length) {
			c.Break, t.Broken = left, true
		}
		t.Columns = append(t.Columns, c)
	}
	return t
}

func (t *timeline) column(period engine.Period, top int64) (c column) {
	y := plotBottom
	for _, s := range t.Series {
		s.Count = period.Labels[s.Name]
		height := scaled(s.Count, top, plotHeight, 1.5)
		y = math.Round(100*(y-height)) / 100
		c.Blocks = append(c.Blocks, block{s, y, height})
	}
	height := scaled(period.Rejected, t.MostRejected, rejectsHeight, 1.5)
	c.Rejected = block{series{Count: period.Rejected}, rejectsBottom - height, height}
	return c
}

// name gives a period's start in full, and as an axis has it.
func name(from *time.Time, length time.Duration) (string, [2]string) {
	if from == nil {
		return "no date", [2]string{"no date"}
	}
	date, clock := from.Format(time.DateOnly), from.Format("15:04")
	if length >= 24*time.Hour {
		return date, [2]string{date}
	} else if length < time.Minute {
		clock = from.Format(time.TimeOnly)
	}
	return fmt.Sprint(date, " ", clock), [2]string{clock, date}
}

// roundUp returns the least of 1, 2, 5, 10, 20 and so on that is n or more.
func roundUp(n int64) int64 {
	for power := int64(1); ; power *= 10 {
		for _, digit := range []int64{1, 2, 5} {
			if digit*power >= n {
				return digit * power
			}
		}
	}
}
