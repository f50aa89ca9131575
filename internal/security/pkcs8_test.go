package security

import (
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"strings"
	"testing"

	"github.com/youmark/pkcs8"
)

func marshal[T any](tb testing.TB, v T) []byte {
	der, err := asn1.Marshal(v)
	if err != nil {
		tb.Fatal(err)
	}
	return der
}

func algorithm[T any](tb testing.TB, id asn1.ObjectIdentifier, parameters T) pkix.AlgorithmIdentifier {
	return pkix.AlgorithmIdentifier{Algorithm: id, Parameters: asn1.RawValue{FullBytes: marshal(tb, parameters)}}
}

func encryptedPEM(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: der})
}

func TestAKeyThatIsDamagedOrTooCostlyIsRefused(t *testing.T) {
	pbes2 := func(derivation pkix.AlgorithmIdentifier, ivSize int) pkix.AlgorithmIdentifier {
		return algorithm(t, oidPBES2, []pkix.AlgorithmIdentifier{derivation, algorithm(t, pkcs8.AES256CBC.OID(), make([]byte, ivSize))})
	}
	pbkdf2 := func(rounds int) pkix.AlgorithmIdentifier {
		return algorithm(t, pkcs8.PBKDF2Opts{}.OID(), stretching{Rounds: rounds})
	}
	scrypt := func(n, r, p int) pkix.AlgorithmIdentifier {
		return algorithm(t, pkcs8.ScryptOpts{}.OID(), struct {
			Salt    []byte
			N, R, P int
		}{nil, n, r, p})
	}
	for name, c := range map[string]struct {
		scheme pkix.AlgorithmIdentifier
		size   int
		want   string
	}{
		"rounds of 3DES":   {algorithm(t, oidTripleDES, stretching{Rounds: maxRounds + 1}), 32, "the limit is 5000000"},
		"rounds of PBKDF2": {pbes2(pbkdf2(maxRounds+1), 16), 32, "the limit is 5000000"},
		"cost of scrypt":   {pbes2(scrypt(1<<14, 8, 17), 16), 32, "the limit of their product is 2097152"},
		"no cost":          {pbes2(scrypt(2, 0, 0), 16), 32, "damaged"},
		"a short IV":       {pbes2(pbkdf2(1), 8), 32, "damaged"},
		"part of a block":  {pbes2(pbkdf2(1), 16), 31, "damaged"},
		"sound":            {pbes2(scrypt(2, 8, 1), 16), 32, "wrong key password"},
	} {
		_, err := readPEM(encryptedPEM(marshal(t, encryptedKey{c.scheme, make([]byte, c.size)})), new("password"))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}
