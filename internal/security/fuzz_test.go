package security

import (
	"crypto"
	"crypto/ed25519"
	"os"
	"strings"
	"testing"

	"github.com/youmark/pkcs8"

	"github.com/reprise-stream/reprise/internal/testenv"
)

// FuzzPEM takes any bytes for PEM, and for the DER of an encrypted key. A refusal shows no password, and a key is never lost in silence.
func FuzzPEM(f *testing.F) {
	const password = "canary-key"
	for _, name := range []string{"stranger.pem", "client-3des.key", "client-legacy.key"} {
		text, err := os.ReadFile(testenv.TLSFile(name))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(text)
	}
	f.Add(marshal(f, encryptedKey{algorithm(f, oidTripleDES, stretching{[]byte("salt"), 1}), make([]byte, 16)}))
	for _, cheap := range []pkcs8.Opts{
		{Cipher: pkcs8.AES256CBC, KDFOpts: pkcs8.PBKDF2Opts{SaltSize: 8, IterationCount: 1, HMACHash: crypto.SHA256}},
		{Cipher: pkcs8.TripleDESCBC, KDFOpts: pkcs8.ScryptOpts{SaltSize: 8, CostParameter: 2, BlockSize: 1, ParallelizationParameter: 1}},
	} {
		der, err := pkcs8.MarshalPrivateKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), []byte(password), &cheap)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(der)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := readPEM(data, new(password)); err != nil && strings.Contains(err.Error(), password) {
			t.Fatalf("%q: %v", data, err)
		}
		if found, err := readPEM(encryptedPEM(data), new(password)); (err == nil) == (found.key == nil) {
			t.Fatalf("%x gives the key %v, and %v", data, found.key, err)
		}
	})
}
