package security

import (
	"bytes"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/reprise-stream/reprise/internal/properties"
)

// A bundle is what a key store, a trust store or some PEM holds.
type bundle struct {
	key   crypto.PrivateKey
	certs []*x509.Certificate
}

var (
	errStorePassword = errors.New("wrong store password")
	errKeyPassword   = errors.New("wrong key password")

	jksMagic = []byte{0xfe, 0xed, 0xfe, 0xed}
)

// open reads the file that p names, or the PEM that it holds, whatever its format.
// With a nil keyPassword it looks only for certificates.
func open(p, storePassword property, keyPassword *property) (found bundle, err error) {
	data := []byte(p.value)
	if strings.HasSuffix(p.key, ".location") && !strings.Contains(p.value, pemBegin) {
		if data, err = properties.ReadFile(p.value); err != nil {
			// Key material without its PEM markers is not a path, and must not be shown as one.
			if failure, ok := errors.AsType[*fs.PathError](err); ok && len(p.value) > 160 {
				err = failure.Err
			}
			return bundle{}, p.refusef("%w", err)
		}
	}
	var forKey *string
	if keyPassword != nil {
		forKey = new(keyPassword.or(storePassword).value)
	}
	switch {
	case bytes.HasPrefix(data, jksMagic):
		found, err = readJKS(data, storePassword.value, forKey)
	case bytes.Contains(data, []byte(pemBegin)):
		found, err = readPEM(data, forKey)
	default:
		if found.certs, err = x509.ParseCertificates(data); err != nil {
			found, err = readPKCS12(data, storePassword.value)
		}
	}
	switch {
	case errors.Is(err, errStorePassword):
		err = p.refusef("%s is wrong or missing", storePassword.key)
	case errors.Is(err, errKeyPassword):
		err = p.refusef("the key is encrypted, and %s is wrong or missing", keyPassword.key)
	case err != nil:
		err = p.refusef("cannot read it as PEM, PKCS#12 or JKS: %w", err)
	}
	return found, err
}

func readPKCS12(data []byte, password string) (bundle, error) {
	if certs, err := pkcs12.DecodeTrustStore(data, password); err == nil {
		return bundle{certs: certs}, nil
	}
	key, first, rest, err := pkcs12.DecodeChain(data, password)
	switch {
	case errors.Is(err, pkcs12.ErrIncorrectPassword):
		return bundle{}, errStorePassword
	case err != nil && strings.Contains(err.Error(), "asn1:"): // the rest is a dump of the parser's state
		return bundle{}, errors.New("it is damaged, or in another format")
	}
	return bundle{key: key, certs: append(rest, first)}, err
}

func readJKS(data []byte, password string, keyPassword *string) (found bundle, err error) {
	store := keystore.New(keystore.WithOrderedAliases())
	if err := store.Load(bytes.NewReader(data), []byte(password)); err != nil {
		// The password only seals the store, and Java reads one without it.
		if sealed := strings.Contains(err.Error(), "invalid digest"); !sealed {
			return bundle{}, err
		} else if password != "" {
			return bundle{}, errStorePassword
		}
	}
	for _, alias := range store.Aliases() {
		chain, _ := store.GetPrivateKeyEntryCertificateChain(alias) // an entry is of one kind or the other
		if trusted, err := store.GetTrustedCertificateEntry(alias); err == nil {
			chain = append(chain, trusted.Certificate)
		}
		for _, stored := range chain {
			if cert, err := x509.ParseCertificate(stored.Content); err == nil { // Java's own list has some that Go rejects
				found.certs = append(found.certs, cert)
			}
		}
		if keyPassword == nil || found.key != nil || !store.IsPrivateKeyEntry(alias) {
			continue
		}
		entry, err := store.GetPrivateKeyEntry(alias, []byte(*keyPassword))
		if err != nil {
			return bundle{}, errKeyPassword
		}
		if found.key, err = x509.ParsePKCS8PrivateKey(entry.PrivateKey); err != nil {
			return bundle{}, err
		}
	}
	return found, nil
}

// loadIdentity reads the client's key and certificate, which may be in one place or two.
func loadIdentity(s settings) (*tls.Certificate, error) {
	keyAt, certAt := s.first(privateKeys...), s.first(certificateKeys...)
	storePassword, keyPassword := s.first("ssl.keystore.password"), s.first("ssl.key.password")
	found, err := open(keyAt.or(certAt), storePassword.or(property{storePassword.key, keyPassword.value, s.within}), &keyPassword)
	if err != nil {
		return nil, err
	}
	if keyAt.given() && certAt.given() {
		more, err := open(certAt, storePassword, nil)
		if err != nil {
			return nil, err
		}
		found.certs = append(more.certs, found.certs...)
	}
	signer, ok := found.key.(crypto.Signer)
	switch {
	case !ok && !keyAt.given():
		return nil, certAt.need(keyAt)
	case !ok:
		return nil, keyAt.refusef("it holds no private key")
	case len(found.certs) == 0 && !certAt.given():
		return nil, keyAt.need(certAt)
	}
	chain := chainOf(signer, found.certs)
	if chain == nil {
		return nil, certAt.or(keyAt).refusef("no certificate in it belongs to the private key")
	}
	return &tls.Certificate{Certificate: chain, PrivateKey: signer}, nil
}

// chainOf picks the key's certificate, and then each one's issuer.
func chainOf(key crypto.Signer, certs []*x509.Certificate) (chain [][]byte) {
	next := func(c *x509.Certificate) bool {
		public, ok := c.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
		return ok && public.Equal(key.Public())
	}
	for {
		i := slices.IndexFunc(certs, next)
		if i < 0 {
			return chain
		}
		cert := certs[i]
		chain, certs = append(chain, cert.Raw), slices.DeleteFunc(certs, cert.Equal)
		next = func(c *x509.Certificate) bool { return bytes.Equal(c.RawSubject, cert.RawIssuer) }
	}
}
