package security

import (
	"bytes"
	"crypto"
	"crypto/aes"
	"crypto/cipher"
	"crypto/des"
	"crypto/sha1"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/youmark/pkcs8"
)

// An encrypted key says how much work its password takes. These allow a few seconds of it.
const (
	maxRounds     = 5_000_000
	maxScryptCost = 1 << 21 // N·r·p, which takes up to 256 MiB
)

var (
	// oidTripleDES is PBE-SHA1-3DES, which Kafka's users choose because every JDK reads it.
	oidTripleDES = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 12, 1, 3}
	oidPBES2     = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 5, 13}

	errEncryption = errors.New("its private key is damaged, or encrypted in an unknown way")
)

// An encryptedKey is the EncryptedPrivateKeyInfo of PKCS #8.
type encryptedKey struct {
	Scheme pkix.AlgorithmIdentifier
	Data   []byte
}

func decryptPKCS8(der []byte, password string) (key crypto.PrivateKey, err error) {
	var k encryptedKey
	switch _, err = asn1.Unmarshal(der, &k); {
	case password == "" && !k.Scheme.Algorithm.Equal(oidTripleDES):
		err = errKeyPassword
	case err == nil && k.Scheme.Algorithm.Equal(oidTripleDES):
		key, err = k.decryptTripleDES(password)
	case err == nil && k.Scheme.Algorithm.Equal(oidPBES2):
		if err = k.checkPBES2(); err == nil {
			key, _, err = pkcs8.ParsePrivateKey(der, []byte(password))
		}
	default:
		err = errEncryption
	}
	switch {
	case err == nil:
		return key, nil
	case errors.Is(err, errKeyPassword) || strings.Contains(err.Error(), "incorrect password"):
		return nil, errKeyPassword
	default:
		return nil, fmt.Errorf("%w; encrypt the key anew with openssl pkcs8 -topk8 -v2 aes256", err)
	}
}

// parameters reads those of an algorithm, or as many of them as into has fields for.
func parameters[T any](of pkix.AlgorithmIdentifier, into *T) bool {
	_, err := asn1.Unmarshal(of.Parameters.FullBytes, into)
	return err == nil
}

// stretching is how the parameters of PBKDF2 and of PBE-SHA1-3DES begin.
type stretching struct {
	Salt   []byte
	Rounds int
}

func stretchingOf(algorithm pkix.AlgorithmIdentifier) (s stretching, err error) {
	switch {
	case !parameters(algorithm, &s) || s.Rounds < 1:
		err = errEncryption
	case s.Rounds > maxRounds:
		err = fmt.Errorf("its key's password takes %d rounds, and the limit is %d", s.Rounds, maxRounds)
	}
	return s, err
}

// checkPBES2 refuses what would make the library panic, or work without end.
func (k encryptedKey) checkPBES2() error {
	var scheme struct{ Derivation, Cipher pkix.AlgorithmIdentifier }
	var iv []byte
	if !parameters(k.Scheme, &scheme) || !parameters(scheme.Cipher, &iv) {
		return errEncryption
	}
	blockSize := aes.BlockSize
	if scheme.Cipher.Algorithm.Equal(pkcs8.TripleDESCBC.OID()) {
		blockSize = des.BlockSize
	}
	if len(iv) != blockSize || len(k.Data)%blockSize != 0 {
		return errEncryption
	}
	if scheme.Derivation.Algorithm.Equal(pkcs8.ScryptOpts{}.OID()) {
		return checkScrypt(scheme.Derivation)
	}
	_, err := stretchingOf(scheme.Derivation)
	return err
}

func checkScrypt(algorithm pkix.AlgorithmIdentifier) error {
	var s struct {
		Salt    []byte
		N, R, P int
	}
	switch {
	case !parameters(algorithm, &s) || min(s.N, s.R, s.P) < 1:
		return errEncryption
	case s.N > maxScryptCost/s.R/s.P:
		return fmt.Errorf("its key's password takes scrypt with N=%d, r=%d and p=%d, and the limit of their product is %d", s.N, s.R, s.P, maxScryptCost)
	}
	return nil
}

func (k encryptedKey) decryptTripleDES(password string) (crypto.PrivateKey, error) {
	s, err := stretchingOf(k.Scheme)
	if err != nil {
		return nil, err
	}
	if len(k.Data)%des.BlockSize != 0 {
		return nil, errEncryption
	}
	const forKey, forIV = 1, 2
	block, err := des.NewTripleDESCipher(derive(forKey, password, s.Salt, s.Rounds)[:24])
	if err != nil {
		return nil, err
	}
	cipher.NewCBCDecrypter(block, derive(forIV, password, s.Salt, s.Rounds)[:des.BlockSize]).CryptBlocks(k.Data, k.Data)
	return parseKey(k.Data, errKeyPassword) // the parser stops before the padding
}

// derive returns 40 bytes by the function of RFC 7292, appendix B.2, with SHA-1.
func derive(purpose byte, password string, salt []byte, rounds int) (out []byte) {
	const size = sha1.BlockSize
	fill := func(b []byte) []byte { return bytes.Repeat(b, size)[:(len(b)+size-1)/size*size] }
	var text []byte
	for _, unit := range utf16.Encode([]rune(password + "\x00")) {
		text = binary.BigEndian.AppendUint16(text, unit)
	}
	input := slices.Concat(fill(salt), fill(text))
	for range 2 {
		sum := sha1.Sum(slices.Concat(fill([]byte{purpose}), input))
		for range rounds - 1 {
			sum = sha1.Sum(sum[:])
		}
		out = append(out, sum[:]...)
		for block := range slices.Chunk(input, size) {
			for i, carry := size-1, 1; i >= 0; i, carry = i-1, carry>>8 {
				carry += int(block[i]) + int(sum[i%sha1.Size])
				block[i] = byte(carry)
			}
		}
	}
	return out
}
