package security

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"slices"
	"strings"
)

// Config returns the configuration for connections to any of hosts.
func (t *TLS) Config(hosts ...string) *tls.Config {
	config := t.base.Clone()
	if len(hosts) == 1 {
		config.ServerName = hosts[0]
	}
	config.InsecureSkipVerify = true // crypto/tls cannot check the issuer apart from the name
	config.VerifyConnection = func(state tls.ConnectionState) error {
		names := hosts
		if state.ServerName != "" { // it is empty for an IP address
			names = []string{state.ServerName}
		}
		if err := t.verify(state.PeerCertificates, names); err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
		}
		return nil
	}
	return config
}

func (t *TLS) verify(chain []*x509.Certificate, hosts []string) error {
	if t.anyIssuer {
		return nil
	}
	leaf, options := chain[0], x509.VerifyOptions{Roots: t.roots, Intermediates: x509.NewCertPool()}
	for _, cert := range chain[1:] {
		options.Intermediates.AddCert(cert)
	}
	if _, err := leaf.Verify(options); err != nil || t.anyName {
		return err
	}
	// Java and OpenSSL still go by the common name of a certificate that lists no other.
	named := *leaf
	if len(leaf.DNSNames) == 0 && net.ParseIP(leaf.Subject.CommonName) == nil {
		named.DNSNames = []string{leaf.Subject.CommonName}
	}
	if slices.ContainsFunc(hosts, func(host string) bool { return named.VerifyHostname(host) == nil }) {
		return nil
	}
	return x509.HostnameError{Certificate: &named, Host: strings.Join(hosts, " or ")}
}

// Advice says what to check if err is a failure of TLS, which trying again would
// not mend. For any other error it returns "".
func (t *TLS) Advice(err error) string {
	keys := func(text string) string { return strings.ReplaceAll(text, "$", t.prefix) }
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return keys("connect by a name that the certificate lists, or set $ssl.endpoint.identification.algorithm=none")
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return "check this machine's clock, and have the server's certificate renewed"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return keys("name the authority that signed the server's certificate in $ssl.ca.location or $ssl.truststore.location")
	}
	if alert, ok := errors.AsType[*net.OpError](err); !ok || alert.Op != "remote error" {
		return ""
	}
	if !t.HasIdentity() {
		return keys("the server may want a client certificate: set $ssl.keystore.location, or $ssl.certificate.location and $ssl.key.location")
	}
	return "check that the server trusts the client certificate, that it has not expired, and that both sides share a TLS version"
}

// HasIdentity reports whether there is a client certificate.
func (t *TLS) HasIdentity() bool { return t.base.GetClientCertificate != nil }
