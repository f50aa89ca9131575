package delta

import (
	"context"
	"encoding/json"
	"maps"
	"math"
)

// deletedDomain tells every holder of a log, however long it has run, which of its
// removes to drop. Without it they would pile up in checkpoints for ever.
const deletedDomain = "reprise.deleted"

type deletion struct {
	// Before is a time such that every file removed earlier has been deleted.
	Before int64 `json:"before"`
}

// expire acts only on the removes that precede the domain, since a later one may
// be stamped by a slower clock. A checkpoint has its domains first.
func (l *Log) expire(domain *Domain) {
	var d deletion
	if domain.Name == deletedDomain && json.Unmarshal([]byte(domain.Value), &d) == nil {
		maps.DeleteFunc(l.Removed, func(_ string, r *Remove) bool { return r.DeletionTimestamp < d.Before })
	}
}

// Forget drops the removes of files that are gone, up to the oldest that is not.
func (l *Log) Forget(ctx context.Context, gone map[string]bool) error {
	return l.Commit(ctx, func() ([]Action, error) {
		firstKept := int64(math.MaxInt64)
		for path, r := range l.Removed {
			if !gone[path] {
				firstKept = min(firstKept, r.DeletionTimestamp)
			}
		}
		var d deletion
		for _, r := range l.Removed {
			if r.DeletionTimestamp < firstKept {
				d.Before = max(d.Before, r.DeletionTimestamp+1)
			}
		}
		if d.Before == 0 {
			return nil, nil
		}
		value, err := json.Marshal(d)
		return []Action{{Domain: &Domain{Name: deletedDomain, Value: string(value)}}}, err
	})
}
