package cache_test

import (
	"net/url"
	"strings"
	"testing"

	"winnow/cache"
	"winnow/internal/testkit/redistest"
)

func TestTLSAndPasswords(t *testing.T) {
	t.Parallel()
	const password = "s3cret/with@odd#bytes"
	server, address, certificate := redistest.StartTLS(t, "--requirepass", password,
		"--user", "limited", "on", ">"+password, "~winnow:*", "+@all", "-@dangerous", "-cluster")
	escaped, trust := url.QueryEscape(password), "?ca_file="+url.QueryEscape(certificate)

	s, log := openLogged(t, "rediss://:"+escaped+"@"+address+"/2"+trust)
	save(t, s, ref, "a")
	wantLatest(t, open(t, "redis://limited:"+escaped+"@"+server.Addr+"/2"), ref, "a")
	wantLatest(t, open(t, "rediss://default:"+escaped+"@"+address+"/2?skip_verify=true"), ref, "a")
	wantTenants(t, open(t, "redis://:"+escaped+"@"+server.Addr))

	server.Restart(t)
	save(t, s, ref, "a", "b")
	wantLatest(t, s, ref, "a", "b")

	said := wantRefused(t, "rediss://:"+escaped+"@"+address, cache.Options{}, "certificate") +
		wantRefused(t, "rediss://:s3cret-but-wrong@"+address+trust, cache.Options{}, "WRONGPASS") +
		wantRefused(t, "redis://"+server.Addr, cache.Options{}, "NOAUTH") +
		wantRefused(t, "redis://:"+escaped+"@"+server.Addr+"/99", cache.Options{}, "out of range") +
		wantRefused(t, "redis://:"+escaped+"@"+address, cache.Options{ReadOnly: true}, "rediss://")

	server.Stop()
	eventually(t, "the fault is logged", func() bool {
		if _, err := s.Latest(t.Context(), ref); err != nil {
			said += err.Error()
		}
		return strings.Contains(log.String(), "store is failing")
	})
	if said += log.String(); strings.Contains(said, "s3cret") {
		t.Errorf("the password is in:\n%s", said)
	}
}

func TestServerThatEchoesThePasswordDoesNotLeakIt(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, "--rename-command", "HELLO", "", "--rename-command", "AUTH", "")
	wantRefused(t, "redis://:s3cret@"+server.Addr, cache.Options{ReadOnly: true}, "with args beginning with: 'xxxxx'")
}
