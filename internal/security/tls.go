package security

import (
	"crypto/tls"
	"crypto/x509"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/reprise-stream/reprise/internal/properties"
)

// TLS says whom to trust, and which certificate to show.
type TLS struct {
	base      *tls.Config
	roots     *x509.CertPool // nil for the system's
	anyName   bool
	anyIssuer bool
	prefix    string // of the keys that a hint should name
}

var (
	trustKeys       = []string{"ssl.ca.location", "ssl.ca.pem", "ssl.truststore.location", "ssl.truststore.certificates"}
	privateKeys     = []string{"ssl.key.location", "ssl.key.pem", "ssl.keystore.key", "ssl.keystore.location"}
	certificateKeys = []string{"ssl.certificate.location", "ssl.certificate.pem", "ssl.keystore.certificate.chain"}
	identityKeys    = slices.Concat(privateKeys, certificateKeys)
)

func newTLS(s settings) (*TLS, error) {
	t := &TLS{base: new(tls.Config), prefix: s.prefix}
	for _, step := range []func(settings) error{refuseEngines, t.limitVersions, t.limitCiphers, t.relax, t.trust, t.identify} {
		if err := step(s); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// newServiceTLS is for a registry or a token endpoint. One that has no authorities
// of its own is trusted if the system's or the cluster's vouch for it, and one that
// has no client certificate is shown the cluster's, if it asks for one of that issuer.
func newServiceTLS(own, cluster settings) (*TLS, error) {
	t, err := newTLS(own)
	if err != nil {
		return nil, err
	}
	if t.roots == nil && cluster.first(trustKeys...).given() {
		t.roots, _ = x509.SystemCertPool() // a container may have none
		if err := t.trust(cluster); err != nil {
			return nil, err
		}
	}
	if t.base.GetClientCertificate == nil && cluster.first(identityKeys...).given() {
		if err := t.identify(cluster); err != nil {
			return nil, err
		}
		borrow := t.base.GetClientCertificate
		t.base.GetClientCertificate = func(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
			cert, err := borrow(request)
			if err == nil && request.SupportsCertificate(cert) != nil {
				cert = new(tls.Certificate)
			}
			return cert, err
		}
	}
	return t, nil
}

func refuseEngines(s settings) error {
	for _, key := range []string{"ssl.keystore.type", "ssl.truststore.type"} {
		if _, err := s.first(key).choice("JKS", "PKCS12", "PEM"); err != nil { // the content decides, as it does in Java
			return err
		}
	}
	return s.refuseAny("ssl.crl.location", "ssl.engine.location", "ssl.engine.factory.class", "ssl.curves.list", "ssl.sigalgs.list", "security.providers")
}

func (t *TLS) limitVersions(s settings) error {
	p := s.first("ssl.enabled.protocols")
	enabled := properties.List(p.value)
	switch v12, v13 := slices.Contains(enabled, "TLSv1.2"), slices.Contains(enabled, "TLSv1.3"); {
	case v12 && !v13:
		t.base.MaxVersion = tls.VersionTLS12
	case v13 && !v12:
		t.base.MinVersion = tls.VersionTLS13
	case !v12 && p.given():
		return p.refusef("it must include TLSv1.2 or TLSv1.3")
	}
	return nil
}

// limitCiphers cannot choose among the suites of TLS 1.3, only rule that version in or out.
func (t *TLS) limitCiphers(s settings) error {
	p := s.first("ssl.cipher.suites")
	if !p.given() {
		return nil
	}
	v13 := false
	for _, suite := range tls.CipherSuites() {
		switch {
		case !slices.Contains(properties.List(p.value), suite.Name):
		case slices.Contains(suite.SupportedVersions, tls.VersionTLS13):
			v13 = true
		default:
			t.base.CipherSuites = append(t.base.CipherSuites, suite.ID)
		}
	}
	switch v12 := t.base.CipherSuites != nil; {
	case !v12 && !v13:
		return p.refusef("it names no suite that reprise has; use standard names, such as TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384")
	case !v12:
		t.base.MinVersion = tls.VersionTLS13
	case !v13:
		t.base.MaxVersion = tls.VersionTLS12
	}
	return nil
}

func (t *TLS) relax(s settings) error {
	names := s.first("ssl.endpoint.identification.algorithm")
	if _, present := s.values[names.key]; present && (names.value == "" || names.value == `""`) { // Java's way to say it
		names.value = "none"
	}
	algorithm, err := names.choice("https", "none")
	if err != nil {
		return err
	}
	verify, err := s.first("enable.ssl.certificate.verification").choice("true", "t", "1", "false", "f", "0") // as librdkafka has them
	t.anyName, t.anyIssuer = algorithm == "none", slices.Contains([]string{"false", "f", "0"}, verify)
	return err
}

// trust adds the authorities that s names.
func (t *TLS) trust(s settings) error {
	p := s.first(trustKeys...)
	if !p.given() || p.value == "probe" { // librdkafka's word for the system's
		return nil
	}
	password := s.first("ssl.truststore.password")
	var certs []*x509.Certificate
	if files, err := os.ReadDir(p.value); err == nil {
		for _, file := range files {
			one := p
			one.value = filepath.Join(p.value, file.Name())
			found, _ := open(one, password, nil) // such a directory holds other things too
			certs = append(certs, found.certs...)
		}
	} else {
		found, err := open(p, password, nil)
		if err != nil {
			return err
		}
		certs = found.certs
	}
	if len(certs) == 0 {
		return p.refusef("it holds no certificate")
	}
	if t.roots == nil {
		t.roots = x509.NewCertPool()
	}
	for _, cert := range certs {
		t.roots.AddCert(cert)
	}
	return nil
}

// identify reads the client certificate now, and again for each connection, since
// a run can outlast it.
func (t *TLS) identify(s settings) error {
	if !s.first(identityKeys...).given() {
		return nil
	}
	cert, err := loadIdentity(s)
	if err != nil {
		return err
	}
	var latest atomic.Pointer[tls.Certificate]
	latest.Store(cert)
	t.base.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		if cert, err := loadIdentity(s); err == nil { // else a renewal is half written
			latest.Store(cert)
		}
		return latest.Load(), nil
	}
	return nil
}
