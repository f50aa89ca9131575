package upcast

import (
	"maps"
	"slices"

	"github.com/reprise-stream/reprise/upcast/internal/expr"
	"github.com/reprise-stream/reprise/upcast/internal/migrate"
)

// A Func is a step of a migration or a repair that CEL cannot say. It declares the
// paths that it reads and writes, so that no field is lost or invented unseen; all
// others follow the step's declarations as usual.
type Func struct {
	// Reads are paths of the old event and Writes of the new one, such as "shipping.zip".
	// A list is read and written whole.
	Reads, Writes []string

	// Apply is given the value at each path of Reads, and returns those of Writes for each
	// event that is to come of it: none drops the event, and several split it. A path
	// that it leaves out is unset. An error or a panic rejects the record.
	//
	// It is called on several goroutines, and again for the same record after a restart, so
	// it must give the same result each time. It must not change or keep r, which is nil
	// where there is no Kafka record.
	//
	// Values are nil, bool, int64, uint64, float64, string, []byte, time.Time, time.Duration,
	// *big.Rat for a decimal, []any, and map[string]any for a record or a map.
	Apply func(r *Record, in map[string]any) (out []map[string]any, err error)
}

// dropped ends the way of an event that a Func has dropped. No caller sees it.
var dropped = new(Rejection)

// function returns the Func that a step names, or nil.
func (c *compiler) function(at key, changes Changes) *migrate.Func {
	c.checkNoFuncWithin(at, changes)
	f, registered := c.funcs[changes.Func]
	switch {
	case changes.Func == "":
	case len(c.funcs) == 0:
		c.problems.add(at.then("func"), "this program has no Go functions; %q needs one that was built with it", changes.Func)
	case !registered || f.Apply == nil:
		c.problems.add(at.then("func"), "no function %q is registered%s", changes.Func, expr.Suggest(changes.Func, slices.Sorted(maps.Keys(c.funcs))))
	default:
		return &migrate.Func{Name: changes.Func, Reads: f.Reads, Writes: f.Writes, Apply: f.Apply}
	}
	return nil
}

func (c *compiler) checkNoFuncWithin(at key, changes Changes) {
	for _, name := range slices.Sorted(maps.Keys(changes.Within)) {
		if changes.Within[name].Func != "" {
			c.problems.add(at.then("within", name, "func"), "a function takes the whole event; move it out of within")
		}
		c.checkNoFuncWithin(at.then("within", name), changes.Within[name])
	}
}
