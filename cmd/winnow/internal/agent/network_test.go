package agent

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/youmark/pkcs8"

	"winnow/internal/testkit/testenv"
)

// Each row is what the real agent did.
func TestWinnowUsesTheProxyThatTheAgentWould(t *testing.T) {
	const both = "https_proxy=http://lower HTTPS_PROXY=http://upper "
	for _, tt := range []struct{ line, file, content, want string }{
		{both + "claude", "none", "", "lower"},
		{both + "codex", "none", "", "upper"},
		{both + "opencode", "none", "", "lower"},
		{"HTTP_PROXY=http://plain claude", "none", "", "plain"},
		{"HTTP_PROXY=http://plain pi", "none", "", "plain"},
		{"HTTP_PROXY=http://plain opencode", "none", "", ""},
		{"ALL_PROXY=socks5://all codex", "none", "", "all"},
		{"ALL_PROXY=socks5://all pi", "none", "", ""},
		{both + "NO_PROXY=corp.test codex", "none", "", ""},
		{both + "NO_PROXY=corp.test claude", "none", "", "lower"},
		{both + "NO_PROXY=.corp.test claude", "none", "", ""},
		{both + "NO_PROXY=llm.corp.test claude", "none", "", ""},
		{"HTTPS_PROXY=http://upper claude", ".claude/settings.json", `{"env": {"HTTPS_PROXY": "http://own"}}`, "own"},
		{"claude", "etc/managed-settings.json", `{"env": {"HTTPS_PROXY": "http://company"}}`, "company"},
		{both + "codex", ".codex/.env", "# A comment\nexport HTTPS_PROXY='http://own'", "own"},
		{"pi", ".pi/agent/settings.json", `{"httpProxy": "http://own"}`, "own"},
		{both + "pi", ".pi/agent/settings.json", `{"httpProxy": "http://own"}`, "lower"},
	} {
		t.Run(tt.line, func(t *testing.T) {
			testenv.WriteFile(t, filepath.Join(emptyHome(t), tt.file), tt.content)
			var transport http.Transport
			mustPrepare(t, tt.line).Network(&transport)
			proxy, err := transport.Proxy(httptest.NewRequest(http.MethodPost, "https://llm.corp.test/v1", nil))
			if err != nil || (proxy == nil) != (tt.want == "") || proxy != nil && proxy.Host != tt.want {
				t.Errorf("with %s the proxy is %v, %v; want %q", tt.file, proxy, err, tt.want)
			}
		})
	}
}

func TestClaudeCodesOwnListOfDirectHostsGainsWinnow(t *testing.T) {
	testenv.WriteFile(t, filepath.Join(emptyHome(t), ".claude/settings.json"), `{"env": {"HTTPS_PROXY": "http://own", "no_proxy": "a.test"}}`)
	launch := mustPrepare(t, "claude")
	if passed, err := os.ReadFile(launch.Command[len(launch.Command)-1]); !strings.Contains(string(passed), `"no_proxy":"a.test,127.0.0.1"`) {
		t.Errorf("%q passes %s, %v", launch.Command, passed, err)
	}
}

func TestWinnowUsesTheAgentsCertificates(t *testing.T) {
	gateway := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, len(r.TLS.PeerCertificates), " client certificates")
	}))
	gateway.TLS, gateway.Config.ErrorLog = &tls.Config{ClientAuth: tls.RequestClientCert}, log.New(io.Discard, "", 0)
	gateway.StartTLS()
	defer gateway.Close()
	key := gateway.TLS.Certificates[0].PrivateKey
	plain, _ := x509.MarshalPKCS8PrivateKey(key)
	locked, _ := pkcs8.MarshalPrivateKey(key, []byte("word"), nil)
	const client = "NODE_EXTRA_CA_CERTS=ca CLAUDE_CODE_CLIENT_CERT=ca CLAUDE_CODE_CLIENT_KEY="
	for line, want := range map[string]string{
		"claude":                                                        "unknown authority",
		"NODE_EXTRA_CA_CERTS=ca claude":                                 "0 client",
		"NODE_EXTRA_CA_CERTS=ca opencode":                               "0 client",
		"NODE_EXTRA_CA_CERTS=ca pi":                                     "0 client",
		"NODE_EXTRA_CA_CERTS=ca codex":                                  "unknown authority",
		"CODEX_CA_CERTIFICATE=ca codex":                                 "0 client",
		"REQUESTS_CA_BUNDLE=ca python":                                  "0 client",
		"NODE_EXTRA_CA_CERTS=absent pi":                                 "NODE_EXTRA_CA_CERTS is ignored: open absent",
		"NODE_TLS_REJECT_UNAUTHORIZED=0 pi":                             "0 client",
		"NODE_TLS_REJECT_UNAUTHORIZED=0 codex":                          "unknown authority",
		client + "plain claude":                                         "1 client",
		client + "locked claude":                                        "decrypting locked",
		client + "absent claude":                                        "open absent",
		client + "locked CLAUDE_CODE_CLIENT_KEY_PASSPHRASE=word claude": "1 client",
	} {
		t.Run(line, func(t *testing.T) {
			emptyHome(t)
			for name, block := range map[string]*pem.Block{
				"ca":    {Type: "CERTIFICATE", Bytes: gateway.Certificate().Raw},
				"plain": {Type: "PRIVATE KEY", Bytes: plain}, "locked": {Type: "ENCRYPTED PRIVATE KEY", Bytes: locked},
			} {
				testenv.WriteFile(t, name, string(pem.EncodeToMemory(block)))
			}
			if got := callThrough(t, line, gateway.URL); !strings.Contains(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

// callThrough returns a server's answer over a launch's network, or what went wrong.
func callThrough(t *testing.T, line, url string) string {
	launch, err := prepare(t, line)
	if err != nil {
		return err.Error()
	}
	transport := &http.Transport{DisableKeepAlives: true}
	launch.Network(transport)
	reply, err := transport.RoundTrip(httptest.NewRequest(http.MethodGet, url, nil))
	if err != nil {
		return fmt.Sprint(launch.Warnings, err)
	}
	defer reply.Body.Close()
	body, _ := io.ReadAll(reply.Body)
	return string(body)
}

func TestAPolicyThatClaudeCodeWouldNotFetchStopsTheRun(t *testing.T) {
	vendor := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Api-Key") != "private" && r.Host+r.URL.Path == "api.anthropic.com/api/claude_code/settings" {
			fmt.Fprint(w, `{"settings": {"permissions": {"deny": ["Read"]}}}`)
		}
	}))
	defer vendor.Close()
	// This proxy leads every host to the vendor above.
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		client, _, _ := http.NewResponseController(w).Hijack()
		defer client.Close()
		server, _ := new(net.Dialer).DialContext(r.Context(), "tcp", vendor.Listener.Addr().String())
		defer server.Close()
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(server, client) }()
		_, _ = io.Copy(client, server)
	}))
	defer proxy.Close()
	for key, refused := range map[string]bool{"stand-in": true, "private": false, "sk-ant-made-up": false} {
		emptyHome(t)
		_, err := prepare(t, "NODE_TLS_REJECT_UNAUTHORIZED=0 HTTPS_PROXY="+proxy.URL+" ANTHROPIC_API_KEY="+key+" claude")
		if (err != nil) != refused {
			t.Errorf("with the key %s: %v", key, err)
		}
	}
}
