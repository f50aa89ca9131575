package upcast

import (
	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/codec/json"
)

// addLooseRepair compiles a sound repair of a JSON version once more, for the events that
// lack a required field or have a value of the wrong type.
func (c *compiler) addLooseRepair(at key, r Repair, v *version) (none repair) {
	format, isJSON := v.format.(*json.Format)
	if !isJSON {
		return none
	}
	if v.loose == nil {
		v.loose = &version{encoding: encoding{root: format.Loosen(v.root), format: format}, label: v.label, marker: v.marker}
	}
	quiet := &compiler{Upcaster: &Upcaster{}, funcs: c.funcs, drain: c.drain}
	compiled := quiet.repair(at, r, v.loose)
	if len(quiet.problems) > 0 {
		c.warnings.add(at, "the repair is not applied to events that lack their version's shape: %s", quiet.problems[0].Message)
		return none
	}
	v.loose.repairs = append(v.loose.repairs, compiled)
	return compiled
}

// mend gives a version's repairs a body that has failed to decode, and decodes what they make of it.
func (w *Worker) mend(v *version, e *Event, failure error) (n codec.Node, repairs []string, _ *Rejection) {
	u, x := w.upcaster, &w.executor
	unmended := u.discreet(reject(reasonDecode, failure), true)
	if v.loose == nil {
		return n, nil, unmended
	}
	n, err := v.format.Scan(&x.Doc, v.loose.root, e.Body)
	if err != nil {
		return n, nil, unmended
	}
	n, repairs, rejection := w.repair(v.loose, e, n)
	switch {
	case rejection == dropped:
		return n, nil, dropped
	case rejection != nil:
		if u.secrets == nil {
			unmended.Message += ", and a repair fails on it: " + rejection.Error()
		}
		return n, nil, unmended
	}
	w.mended = v.format.Append(w.mended[:0], &x.Doc, v.loose.root, n)
	x.Restart()
	if n, err = v.format.Scan(&x.Doc, v.root, w.mended); err != nil {
		return n, nil, u.discreet(reject(reasonDecode, err), true)
	}
	return n, repairs, nil
}
