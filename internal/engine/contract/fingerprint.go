package contract

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
)

// Fingerprint identifies what the contract says, whatever its layout and comments.
// It is only shown, never stored.
func (c *Contract) Fingerprint() string {
	sum := sha256.New()
	if err := json.NewEncoder(sum).Encode(struct {
		*Contract
		Unjudged []string
	}{c, c.Unjudged}); err != nil {
		panic(err) // it holds nothing that JSON cannot
	}
	return hex.EncodeToString(sum.Sum(nil))
}
