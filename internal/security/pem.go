package security

import (
	"bytes"
	"crypto"
	"crypto/cipher"
	"crypto/des"
	"crypto/sha1"
	"crypto/x509"
	"encoding/asn1"
	"encoding/base64"
	"encoding/binary"
	"encoding/pem"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/youmark/pkcs8"
)

const pemBegin = "-----BEGIN "

// PEM inside a property has lost its line ends, or has them spelt \n, so encoding/pem cannot read it.
var (
	pemBlock   = regexp.MustCompile(`(?s)` + pemBegin + `([A-Z0-9 ]+)-----(.*?)-----END [A-Z0-9 ]+-----`)
	pemCipher  = regexp.MustCompile(`(?s)^.*DEK-Info: *(DES[A-Z0-9-]*,[0-9A-Fa-f]{16}|[A-Z0-9-]+,[0-9A-Fa-f]{32})`)
	pemPadding = regexp.MustCompile(`\s|\\[nr]?`)
)

func readPEM(data []byte, keyPassword *string) (found bundle, err error) {
	matches := pemBlock.FindAllStringSubmatch(string(data), -1)
	if len(matches) != bytes.Count(data, []byte(pemBegin)) {
		return bundle{}, errors.New(`a block has no END line; in a property file, end each line of it but the last with \`)
	}
	for _, match := range matches {
		block, body := &pem.Block{Type: match[1]}, match[2]
		if header := pemCipher.FindStringSubmatch(body); header != nil {
			block.Headers, body = map[string]string{"DEK-Info": header[1]}, body[len(header[0]):]
		}
		if block.Bytes, err = base64.StdEncoding.DecodeString(pemPadding.ReplaceAllString(body, "")); err != nil {
			return bundle{}, fmt.Errorf("its %s is not in base64", block.Type)
		}
		switch {
		case block.Type == "CERTIFICATE":
			if cert, err := x509.ParseCertificate(block.Bytes); err == nil { // a system's list has some that Go rejects
				found.certs = append(found.certs, cert)
			}
		case strings.HasSuffix(block.Type, "PRIVATE KEY") && keyPassword != nil:
			if found.key, err = readKey(block, *keyPassword); err != nil {
				return bundle{}, err
			}
		}
	}
	return found, nil
}

func readKey(block *pem.Block, password string) (crypto.PrivateKey, error) {
	switch {
	case block.Type == "ENCRYPTED PRIVATE KEY":
		return decryptPKCS8(block.Bytes, password)
	case block.Headers != nil:
		der, _ := x509.DecryptPEMBlock(block, []byte(password)) //nolint:staticcheck // weak, but OpenSSL wrote such keys for decades
		return parseKey(der, errKeyPassword)
	default:
		return parseKey(block.Bytes, errors.New("its private key is damaged, or of an unknown kind"))
	}
}

func parseKey(der []byte, otherwise error) (crypto.PrivateKey, error) {
	if key, err := x509.ParsePKCS8PrivateKey(der); err == nil {
		return key, nil
	}
	if key, err := x509.ParsePKCS1PrivateKey(der); err == nil {
		return key, nil
	}
	if key, err := x509.ParseECPrivateKey(der); err == nil {
		return key, nil
	}
	return nil, otherwise
}

// oidTripleDES is PBE-SHA1-3DES, which Kafka's users choose because every JDK reads it.
var oidTripleDES = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 12, 1, 3}

func decryptPKCS8(der []byte, password string) (crypto.PrivateKey, error) {
	var legacy struct {
		Scheme struct {
			ID         asn1.ObjectIdentifier
			Parameters struct {
				Salt   []byte
				Rounds int
			}
		}
		Data []byte
	}
	if _, err := asn1.Unmarshal(der, &legacy); err == nil && legacy.Scheme.ID.Equal(oidTripleDES) && len(legacy.Data)%des.BlockSize == 0 {
		const forKey, forIV = 1, 2
		p := legacy.Scheme.Parameters
		block, err := des.NewTripleDESCipher(derive(forKey, password, p.Salt, p.Rounds)[:24])
		if err != nil {
			return nil, err
		}
		cipher.NewCBCDecrypter(block, derive(forIV, password, p.Salt, p.Rounds)[:des.BlockSize]).CryptBlocks(legacy.Data, legacy.Data)
		return parseKey(legacy.Data, errKeyPassword) // the parser stops before the padding
	}
	key, _, err := pkcs8.ParsePrivateKey(der, []byte(password))
	switch {
	case err == nil:
		return key, nil
	case password == "" || strings.Contains(err.Error(), "incorrect password"):
		return nil, errKeyPassword
	default:
		return nil, fmt.Errorf("%w; encrypt the key anew with openssl pkcs8 -topk8 -v2 aes256", err)
	}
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
