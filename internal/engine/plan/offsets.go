package plan

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/reprise-stream/reprise/internal/engine/yamldoc"
	"github.com/reprise-stream/reprise/internal/record"
)

// Offsets selects a range of each partition named. An open end is that of record.All.
type Offsets map[int32]record.Range

// UnmarshalNode reads {0: 100..200, 1: 50..}, or as flags give it, "0:100..200,1:50..".
func (o *Offsets) UnmarshalNode(n *yamldoc.Node) (mistakes yamldoc.Mistakes) {
	*o = Offsets{}
	add := func(pos yamldoc.Pos, partition, offsets string) {
		if err := o.add(strings.TrimSpace(partition), strings.TrimSpace(offsets)); err != nil {
			mistakes.Addf(pos, "%v", err)
		}
	}
	if n.Kind == yamldoc.Map {
		for _, entry := range n.Children {
			add(entry.Pos, entry.Key, entry.Text)
		}
	} else {
		for _, item := range n.Items() {
			for entry := range strings.SplitSeq(item.Text, ",") {
				partition, offsets, _ := strings.Cut(entry, ":")
				add(item.Pos, partition, offsets)
			}
		}
	}
	if len(*o) == 0 && mistakes == nil {
		mistakes.Addf(n.Pos, "offsets names no partition")
	}
	return mistakes
}

func (o *Offsets) add(partition, offsets string) error {
	p, err := strconv.ParseUint(partition, 10, 31)
	if err != nil {
		return fmt.Errorf("%q is not a partition; give its number, then its offsets, like 0: 100..200", partition)
	}
	r := record.All()
	from, until, ok := strings.Cut(offsets, "..")
	if !ok || !parseOffset(from, &r.From) || !parseOffset(until, &r.Until) {
		return fmt.Errorf("%q is not a range of offsets; write 100..200 (the end is excluded), 100.. or ..200", offsets)
	}
	if r.Empty() {
		return fmt.Errorf("the range %s is empty, since its end is excluded", offsets)
	}
	if _, twice := (*o)[int32(p)]; twice {
		return fmt.Errorf("partition %d is given twice", p)
	}
	(*o)[int32(p)] = r
	return nil
}

func parseOffset(s string, into *int64) bool {
	if s = strings.TrimSpace(s); s == "" {
		return true
	}
	n, err := strconv.ParseUint(s, 10, 63)
	*into = int64(n)
	return err == nil
}

// Endless reports whether the range leaves every partition's end open.
func (s Source) Endless() bool {
	for _, offsets := range s.Offsets {
		if offsets.Until != record.All().Until {
			return false
		}
	}
	return s.Until == nil
}
