package agent

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/youmark/pkcs8"
	"golang.org/x/net/http/httpproxy"

	"winnow/internal/base/bounded"
)

const (
	loopback    = "127.0.0.1"
	maxPEMBytes = 16 << 20
)

// networkRules names the variables from which an agent takes its network
// settings. No two agents agree, so each one's rules were found by trying it.
type networkRules struct {
	// In these lists, the first variable that has a value counts.
	httpsProxy, httpProxy, noProxy []string
	// exactHosts means that "corp.com" in noProxy does not cover "llm.corp.com".
	exactHosts bool

	authorities []string // each may name a file of further certificates to trust
	node        bool     // NODE_TLS_REJECT_UNAUTHORIZED=0 turns the check of certificates off
}

// Network makes a transport reach the provider as the agent would have.
func (l *Launch) Network(transport *http.Transport) {
	transport.Proxy, transport.TLSClientConfig = l.proxy, l.tls.Clone()
}

// followNetwork reads the agent's network settings, and keeps its calls to
// winnow away from its HTTP proxy.
func (l *Launch) followNetwork(rules networkRules) {
	httpsProxy, httpProxy := l.variable(rules.httpsProxy...), l.variable(rules.httpProxy...)
	noProxy := l.variable(rules.noProxy...)
	direct := strings.FieldsFunc(noProxy, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	l.proxy = func(r *http.Request) (*url.URL, error) {
		hosts := slices.DeleteFunc(slices.Clone(direct), func(host string) bool {
			exact := strings.EqualFold(host, r.URL.Hostname()) || strings.EqualFold(host, r.URL.Host)
			return rules.exactHosts && !exact && host != "*" && !strings.HasPrefix(host, ".")
		})
		settings := httpproxy.Config{HTTPSProxy: httpsProxy, HTTPProxy: httpProxy, NoProxy: strings.Join(hosts, ",")}
		return settings.ProxyFunc()(r.URL)
	}
	if noProxy != "*" && !slices.Contains(direct, loopback) {
		for i, name := range rules.noProxy {
			// If the agent's own files set this variable, override it only when the agent has an
			// HTTP proxy and this is the first variable that it reads.
			if _, own := l.fromFiles[name]; !own || httpProxy != "" && i == 0 {
				l.set[name] = strings.TrimPrefix(cmp.Or(l.variable(name), noProxy)+","+loopback, ",")
			}
		}
	}

	l.tls.InsecureSkipVerify = rules.node && l.variable("NODE_TLS_REJECT_UNAUTHORIZED") == "0"
	for _, name := range rules.authorities {
		if path := l.variable(name); path != "" {
			// An unusable file is only a warning: Node goes on too, and the provider's certificate
			// may be trusted without it.
			if err := l.trust(path); err != nil {
				l.Warnings = append(l.Warnings, fmt.Sprintf("%s is ignored: %v", name, err))
			}
		}
	}
}

// trust adds the certificates in a file to those of the system.
func (l *Launch) trust(path string) (err error) {
	if l.tls.RootCAs == nil {
		if l.tls.RootCAs, err = x509.SystemCertPool(); err != nil {
			return err
		}
	}
	certificates, err := bounded.ReadFile(path, maxPEMBytes)
	if err == nil && !l.tls.RootCAs.AppendCertsFromPEM(certificates) {
		return fmt.Errorf("%s holds no certificate in PEM form", path)
	}
	return err
}

// presentCertificate has winnow identify itself to the provider as the agent would.
// The files are read again for each connection, since companies renew them often.
func (l *Launch) presentCertificate(certificateFile, keyFile, passphrase string) error {
	l.tls.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		certificate, certificateErr := bounded.ReadFile(certificateFile, maxPEMBytes)
		key, keyErr := bounded.ReadFile(keyFile, maxPEMBytes)
		if err := errors.Join(certificateErr, keyErr); err != nil {
			return nil, err
		}
		key, err := decryptKey(key, []byte(passphrase))
		if err != nil {
			return nil, fmt.Errorf("decrypting %s: %w", keyFile, err)
		}
		pair, err := tls.X509KeyPair(certificate, key)
		return &pair, err
	}
	_, err := l.tls.GetClientCertificate(nil)
	return err
}

// decryptKey returns a PEM file's private key in the clear.
func decryptKey(file, passphrase []byte) ([]byte, error) {
	for block, rest := pem.Decode(file); block != nil; block, rest = pem.Decode(rest) {
		switch {
		case block.Type == "ENCRYPTED PRIVATE KEY":
			key, _, err := pkcs8.ParsePrivateKey(block.Bytes, passphrase)
			if err != nil {
				return nil, err
			}
			plain, err := x509.MarshalPKCS8PrivateKey(key)
			return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: plain}), err
		case block.Headers["DEK-Info"] != "":
			plain, err := x509.DecryptPEMBlock(block, passphrase) //nolint:staticcheck // an old format, which agents still accept
			return pem.EncodeToMemory(&pem.Block{Type: block.Type, Bytes: plain}), err
		}
	}
	return file, nil
}
