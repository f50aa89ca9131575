package security

import (
	"bytes"
	"crypto"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"regexp"
	"strings"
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
