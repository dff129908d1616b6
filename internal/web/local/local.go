// Package local lets a user's commands into the winnow that the same user runs
// on this machine, with nothing to set up. It also tells that user's connections
// from those of the machine's other users.
//
// A running winnow leaves its admin token in a private file for each address
// that it listens on. The token ends with the process, so a stranger who takes
// the port later is sent nothing of value.
package local

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"winnow/internal/base/datadir"
)

const (
	tokenSuffix       = ".token"
	certificateSuffix = ".der"
)

// Address returns the address at which this machine reaches a listener.
func Address(listen string) string {
	host, port, err := net.SplitHostPort(listen)
	if err == nil && (host == "" || host == "localhost" || net.ParseIP(host).IsUnspecified()) {
		return net.JoinHostPort("127.0.0.1", port)
	}
	return listen
}

func pathOf(listen string) (string, error) {
	return datadir.Path(filepath.Join("running", strings.ReplaceAll(Address(listen), ":", "_")))
}

// Publish leaves a listener's token for [Find], and returns the token's file.
// The certificate is nil for plain HTTP.
func Publish(listen, token string, certificate *x509.Certificate) (tokenFile string, err error) {
	path, err := pathOf(listen)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	if certificate == nil {
		_ = os.Remove(path + certificateSuffix) // a killed winnow may have left one
	} else if err := writePrivate(path+certificateSuffix, certificate.Raw); err != nil {
		return "", err
	}
	return path + tokenSuffix, writePrivate(path+tokenSuffix, []byte(token))
}

// writePrivate makes a new file, since one that exists would keep its mode.
func writePrivate(path string, content []byte) error {
	file, err := os.CreateTemp(filepath.Dir(path), "new-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(content)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// Withdraw removes what [Publish] left, unless a newer winnow has replaced it.
func Withdraw(listen, token string) {
	if path, published := read(listen); published == token {
		// The files are of no use to anyone if they stay.
		_, _ = os.Remove(path+tokenSuffix), os.Remove(path+certificateSuffix)
	}
}

func read(listen string) (path, token string) {
	path, err := pathOf(listen)
	if err != nil {
		return "", ""
	}
	content, _ := os.ReadFile(path + tokenSuffix) //nolint:gosec // in the user's own folder
	return path, string(content)
}

// A Server is a winnow, and the means to call it.
type Server struct {
	URL    string
	Token  string // empty unless this user runs the winnow on this machine
	Client *http.Client
}

// Find returns the server at a URL. If that is the user's own and speaks HTTPS,
// the client trusts exactly its certificate, whatever name that was issued for.
func Find(address string) Server {
	server := Server{URL: address, Client: http.DefaultClient}
	target, err := url.Parse(address)
	if err != nil {
		return server
	}
	path, token := read(target.Host)
	if token == "" {
		return server
	}
	target.Host = Address(target.Host)              // a stranger may listen on localhost's other address
	raw, _ := os.ReadFile(path + certificateSuffix) //nolint:gosec // in the user's own folder
	if certificate, err := x509.ParseCertificate(raw); err == nil {
		target.Scheme, server.Client = "https", trusting(certificate)
	}
	server.URL, server.Token = target.String(), token
	return server
}

func trusting(certificate *x509.Certificate) *http.Client {
	settings := &tls.Config{RootCAs: x509.NewCertPool()}
	settings.RootCAs.AddCert(certificate)
	if names := certificate.DNSNames; len(names) > 0 {
		settings.ServerName = strings.Replace(names[0], "*", "any", 1)
	} else if addresses := certificate.IPAddresses; len(addresses) > 0 {
		settings.ServerName = addresses[0].String()
	}
	return &http.Client{Transport: &http.Transport{TLSClientConfig: settings}}
}
