package kafka

import (
	"context"
	"iter"

	"github.com/reprise-stream/reprise/internal/record"
)

// Records yields the committed records of offsets, a range as for Fetch or else an empty
// one. An error ends them.
func (c *Client) Records(ctx context.Context, t Topic, partition int32, offsets record.Range) iter.Seq2[*record.Record, error] {
	return func(yield func(*record.Record, error) bool) {
		for rest := offsets; !rest.Empty(); {
			records, next, err := c.Fetch(ctx, t, partition, rest, 1<<20)
			if err != nil {
				yield(nil, err)
				return
			}
			for i := range records {
				if !yield(&records[i], nil) {
					return
				}
			}
			rest.From = next
		}
	}
}
