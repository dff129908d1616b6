package app

import (
	"crypto/tls"
	"fmt"
	"net"
	"reflect"

	"winnow/config"
)

// Reload takes the clients, keys and certificates of newly read settings. Open
// requests and connections go on. After an error nothing has changed.
func (a *App) Reload(read config.Config) error {
	next, err := a.config.WithKeysOf(read)
	if err != nil {
		return err
	}
	if err := a.loadCertificate(next); err != nil {
		return err
	}
	for _, setKeys := range a.keyHolders {
		setKeys(next)
	}
	a.writeTokenFiles() // they have the certificate too
	a.logger.Info("reloaded clients, keys and certificates", "clients", len(next.Clients))
	if !reflect.DeepEqual(next, read) {
		a.logger.Warn("other settings have changed too, and apply only after a restart")
	}
	return nil
}

func (a *App) loadCertificate(settings config.Config) error {
	if settings.TLSCert == "" {
		return nil
	}
	certificate, err := tls.LoadX509KeyPair(settings.TLSCert, settings.TLSKey)
	if err != nil {
		return fmt.Errorf("reading tls_cert %s and tls_key %s: %w", settings.TLSCert, settings.TLSKey, err)
	}
	a.certificate.Store(&certificate)
	return nil
}

// secured adds TLS to a listener if there is a certificate. It offers only
// HTTP/1.1, where an upload that waits for room holds up no other request.
func (a *App) secured(listener net.Listener) net.Listener {
	if a.config.TLSCert == "" {
		return listener
	}
	return tls.NewListener(listener, &tls.Config{
		NextProtos:     []string{"http/1.1"},
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return a.certificate.Load(), nil },
	})
}

func (a *App) scheme() string {
	if a.config.TLSCert == "" {
		return "http://"
	}
	return "https://"
}
