package store

import (
	"crypto/sha256"
	"encoding/hex"
)

// Digest returns the checksum by which an archive vouches for stored bytes.
func Digest(b []byte) string {
	sum := sha256.Sum256(b)
	return hex.EncodeToString(sum[:])
}
