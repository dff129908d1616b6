package main

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strings"
	"time"
)

// serveAsVendors answers under the names that scripts/clients/run leads to
// loopback and lists in VENDOR_HOSTS, and writes the authority of its certificate to a file.
func serveAsVendors(ctx context.Context, handler http.Handler, certificateFile string) (stop func(), err error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	// Codex takes no certificate that is its own authority.
	expiry := time.Now().Add(24 * time.Hour)
	issuer := &x509.Certificate{Subject: pkix.Name{CommonName: "authority"}, NotAfter: expiry, IsCA: true, BasicConstraintsValid: true}
	leaf := &x509.Certificate{Subject: pkix.Name{CommonName: "vendors"}, NotAfter: expiry, DNSNames: strings.Fields(os.Getenv("VENDOR_HOSTS"))}
	issuer.NotBefore, leaf.NotBefore = time.Now(), time.Now()
	authority, authorityErr := x509.CreateCertificate(rand.Reader, issuer, issuer, private.Public(), private)
	certificate, err := x509.CreateCertificate(rand.Reader, leaf, issuer, private.Public(), private)
	if err := errors.Join(authorityErr, err); err != nil {
		return nil, err
	}
	if err := os.WriteFile(certificateFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: authority}), 0o600); err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:443")
	if err != nil {
		return nil, err
	}
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: time.Minute,
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}}},
		ErrorLog:  log.New(io.Discard, "", 0), // an agent that calls home may not trust the certificate
	}
	go func() { _ = server.ServeTLS(listener, "", "") }() // a failure shows as winnow's 502
	return func() { _ = server.Close() }, nil
}
