//go:build unix

package main

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"winnow/internal/testkit/provider"
	"winnow/internal/testkit/redistest"
	"winnow/internal/testkit/testenv"

	. "winnow/internal/testkit/proxytest"
)

// A background is a command that runs until it is stopped.
type background struct {
	t      *testing.T
	output testenv.Log
	stop   func()
}

func inBackground(t *testing.T, args ...string) *background {
	b, root := &background{t: t}, rootCommand()
	root.SetArgs(args)
	root.SetOut(&b.output)
	root.SetErr(&b.output)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := root.ExecuteContext(ctx); err != nil {
			t.Errorf("%q: %v", args, err)
		}
	})
	b.stop = func() { cancel(); running.Wait() }
	t.Cleanup(b.stop)
	return b
}

// await returns the groups of a pattern, once the output has it.
func (b *background) await(pattern string) (groups []string) {
	b.t.Helper()
	redistest.Eventually(b.t, "the output has "+pattern, func() bool {
		groups = regexp.MustCompile(pattern).FindStringSubmatch(b.output.String())
		return groups != nil
	})
	return groups[1:]
}

func serveOnFreePorts(t *testing.T, args ...string) (b *background, main, admin string) {
	b = inBackground(t, append([]string{"serve", "--listen", anyPort, "--admin-listen", anyPort}, args...)...)
	found := b.await(`"admin_listen":"(.*?)".*"listen":"(.*?)"`)
	return b, found[1], found[0]
}

func expectOutput(t *testing.T, want string, args ...string) {
	t.Helper()
	var out strings.Builder
	root := rootCommand()
	root.SetArgs(args)
	root.SetOut(&out)
	if err := root.ExecuteContext(t.Context()); !strings.Contains(fmt.Sprint(out.String(), err), want) {
		t.Errorf("%q gives %v and lacks %q:\n%s", args, err, want, &out)
	}
}

func TestTheOwnersCommandsNeedNoTokenAndOthersGetNone(t *testing.T) {
	home := testenv.EmptyHome(t)
	server, main, admin := serveOnFreePorts(t, "--upstream", NewUpstream(t, nil).URL)
	expectOutput(t, "No experiment has run", "report", "--admin-listen", admin)
	expectOutput(t, "notes", "facts", "on", "notes", "--url", strings.Replace(main, "127.0.0.1", "localhost", 1))

	t.Setenv("TMPDIR", t.TempDir())
	t.Setenv("OPENAI_BASE_URL", "http://"+main+"/v1")
	if out, err := winnowRun(t, "--store", "none", "--", "true"); err != nil || !strings.Contains(out, "two winnows") {
		t.Errorf("a run in front of the server gives %v after %q", err, out)
	}

	tokenFile := server.await(`"admin_token_file":"(.*?)"`)[0]
	token, err := os.ReadFile(tokenFile)
	if err != nil || strings.Contains(server.output.String(), string(token)) {
		t.Errorf("the token is %q (%v), and the log:\n%s", token, err, &server.output)
	}
	_ = filepath.Walk(filepath.Join(home, ".local", "share", "winnow"), func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		return nil
	})

	// The dashboard runs beside the server, and its link has its own token.
	link := inBackground(t, "dashboard").await(`(http://\S+)/#token=(\w+)`)
	if reply, err := provider.NewClient(link[0], link[1]).Do(t.Context(), http.MethodGet, "/api/workspaces", nil); err != nil || !strings.Contains(string(reply.Body), "notes") {
		t.Errorf("the dashboard gives %v: %s", err, reply.Body)
	}
	expectOutput(t, "no such file", "dashboard", "--store", filepath.Join(home, "mistyped.db"))

	testenv.EmptyHome(t) // another user
	expectOutput(t, "401", "report", "--admin-listen", admin)
	expectOutput(t, "admin token", "workspace", "list", "--url", main)
}

// writeCertificate writes a self-signed certificate for a name, with its key.
func writeCertificate(t *testing.T, path, name string) *x509.CertPool {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{DNSNames: []string{name}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	key, _ := x509.MarshalPKCS8PrivateKey(private)
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	testenv.WriteFile(t, path, string(both))
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(both)
	return trusted
}

func TestHangupReloadsKeysAndCertificatesAndDropsNoRequest(t *testing.T) {
	home, upstream := testenv.EmptyHome(t), NewUpstream(t, nil)
	file, certificate := filepath.Join(home, "winnow.yaml"), filepath.Join(home, "tls.pem")
	settings := func(age string) string {
		return fmt.Sprintf("upstream: %s\nupstream_key: %[2]s-paid\nadmin_token: %[2]s-admin\ntls_cert: %[3]s\ntls_key: %[3]s\n"+
			"clients: [{name: ann, keys: [%[2]s-ann]}, {name: %[2]s, keys: [%[2]s]}]\n", upstream.URL, age, certificate)
	}
	testenv.WriteFile(t, file, settings("old"))
	trusted := writeCertificate(t, certificate, "winnow.example")
	server, main, admin := serveOnFreePorts(t, "--config", file)
	client := func(address, key string) provider.Client {
		transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: trusted, ServerName: "winnow.example"}}
		return provider.Client{URL: "https://" + address, Key: key, HTTP: &http.Client{Transport: transport}}
	}
	ask := func(key string) error {
		_, err := client(main, key).Ask(t.Context(), Chat{}, Prompt{Messages: Head(), Stream: true})
		return err
	}
	hangUp := func(content, logged string) {
		t.Helper()
		server.output.Reset()
		testenv.WriteFile(t, file, content)
		_ = syscall.Kill(os.Getpid(), syscall.SIGHUP)
		server.await(logged)
	}

	next := settings("new")
	for _, bad := range []string{
		"clients: [",
		"upstream: " + upstream.URL, // which would let everyone in
		strings.Replace(next, "/v1", "/other/v1", 1),
		strings.Replace(next, "tls.pem", "absent.pem", 1),
	} {
		hangUp(bad, "nothing has changed")
		if err := ask("old-ann"); err != nil || ask("new-ann") == nil || upstream.Last().Header.Get("Authorization") != "Bearer old-paid" {
			t.Fatalf("the file %q changed something (%v)", bad, err)
		}
	}

	arrived, goOn, answered := make(chan struct{}), make(chan struct{}), make(chan error)
	upstream.SetModel(func(*Request) Reply { close(arrived); <-goOn; return Reply{Text: "ok"} })
	go func() { answered <- ask("old-ann") }()
	<-arrived
	upstream.SetModel(nil)
	trusted = writeCertificate(t, certificate, "winnow.example")
	hangUp(next, "reloaded")
	close(goOn)
	if err := <-answered; err != nil {
		t.Errorf("the open request ended with %v", err)
	}
	if err := ask("new-ann"); err != nil || ask("old-ann") == nil || upstream.Last().Header.Get("Authorization") != "Bearer new-paid" {
		t.Errorf("the new keys do not apply (%v)", err)
	}
	for token, want := range map[string]int{"old-admin": 401, "new-admin": 200} {
		if reply, _ := client(admin, token).Do(t.Context(), http.MethodGet, "/api/stats", nil); reply.Status != want {
			t.Errorf("%s gives %d", token, reply.Status)
		}
	}
	expectOutput(t, "No experiment has run", "report", "--admin-listen", admin)
	expectOutput(t, "new", "workspace", "member", "team", "new", "viewer", "--url", main, "--key", "new-ann")
}
