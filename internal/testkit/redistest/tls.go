package redistest

import (
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"winnow/internal/testkit/testenv"
)

// StartTLS is [Start] for a server that also speaks TLS, at the address returned,
// with the self-signed certificate in the file returned.
func StartTLS(t testing.TB, settings ...string) (server *Server, address, certificateFile string) {
	t.Helper()
	lender := httptest.NewTLSServer(nil) // its certificate is for 127.0.0.1
	lender.Close()
	certificate := lender.Certificate().Raw
	private, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	certificateFile, keyFile := writePEM(t, "CERTIFICATE", certificate), writePEM(t, "PRIVATE KEY", private)
	server = start(t, func() []string {
		port := strconv.Itoa(testenv.FreePort(t))
		address = net.JoinHostPort("127.0.0.1", port)
		return append([]string{"--tls-port", port, "--tls-cert-file", certificateFile, "--tls-key-file", keyFile, "--tls-auth-clients", "no"}, settings...)
	})
	return server, address, certificateFile
}

func writePEM(t testing.TB, kind string, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.pem")
	if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: content}), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
