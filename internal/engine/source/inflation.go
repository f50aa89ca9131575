package source

import "github.com/reprise-stream/reprise/internal/framing"

// maxInflated is what a batch's payloads may inflate to before its last record.
const maxInflated = 4 * rowGroupSize

// allowForInflation counts a batch in Glue's framing at the size that its compressed payloads
// will have, and ends it early if that is large. Zlib can shrink a thousandfold.
func (b *Batch) allowForInflation() {
	inflated := 0
	for i := range b.Records {
		if inflated > maxInflated {
			b.Records, b.Next = b.Records[:i], b.Records[i].Offset
			break
		}
		inflated += framing.Inflated(&b.Records[i])
	}
	b.Hold(inflated)
}
