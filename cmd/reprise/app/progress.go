package app

import (
	"fmt"
	"runtime"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/reprise-stream/reprise/internal/units"
)

const (
	barEvery  = 100 * time.Millisecond
	lineEvery = 5 * time.Second
	// rateWindow is how far back the rate looks, so that it follows a change.
	rateWindow = 20 * time.Second
)

// A meter shows one stage's progress.
type meter struct {
	stage  string
	bar    *progressbar.ProgressBar // nil until it is drawn, and off a terminal
	shown  time.Time
	points []point
}

type point struct {
	at   time.Time
	done int64
}

// progress shows that a stage has done so much. A short stage shows nothing.
func (c *console) progress(stage string, done, total int64, note string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if c.meter == nil || c.meter.stage != stage {
		c.meter.erase()
		c.meter = &meter{stage: stage, shown: now, points: []point{{now, done}}}
	}
	m, every := c.meter, lineEvery
	if c.width > 0 {
		every = barEvery
	}
	if now.Sub(m.shown) < every || total <= 0 {
		return
	}
	m.shown = now
	status := m.status(point{now, done}, total) + note
	if c.json != nil {
		c.json.Info("progress", "stage", stage, "done", done, "total", total, "status", status)
		return
	}
	if c.width == 0 {
		c.logLine(fmt.Sprintf("%s %d%% %s", stage, 100*done/total, status))
		return
	}
	const steps, barWidth, around = 1000, 20, 10
	if m.bar == nil {
		m.bar = progressbar.NewOptions(steps,
			progressbar.OptionSetWriter(c.out), progressbar.OptionSetWidth(barWidth), progressbar.OptionShowDescriptionAtLineEnd(),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false),
			progressbar.OptionUseANSICodes(runtime.GOOS != "windows")) // whose older console prints them as text
	}
	m.bar.Describe(fmt.Sprintf("%.*s", max(c.width-barWidth-around, 0), stage+" "+status)) // a line that wraps cannot be redrawn
	_ = m.bar.Set64(min(steps*done/total, steps-1))                                        // a full bar stops redrawing
}

func (m *meter) status(now point, total int64) string {
	for len(m.points) > 1 && now.at.Sub(m.points[1].at) >= rateWindow {
		m.points = m.points[1:]
	}
	m.points = append(m.points, now)
	status := units.Count(now.done) + "/" + units.Count(total)
	if rate := float64(now.done-m.points[0].done) / now.at.Sub(m.points[0].at).Seconds(); rate > 0 {
		left := time.Duration(min(float64(max(total-now.done, 0))/rate, 1e9)+0.5) * time.Second
		status += fmt.Sprintf(", %s/s, %s left", units.Count(int64(rate+0.5)), units.Duration(left))
	}
	return status
}

func (m *meter) erase() {
	if m != nil && m.bar != nil {
		_ = m.bar.Clear() // there is nowhere to report a failed write to the terminal
	}
}

// endProgress takes the bar off the terminal, before a result is printed.
func (c *console) endProgress() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.meter.erase()
	c.meter = nil
}
