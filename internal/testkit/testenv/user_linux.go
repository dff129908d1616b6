package testenv

import (
	"context"
	"net"
	"net/http"
	"os"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"winnow/internal/web/local"
)

// AsNobody returns a client whose connections to a loopback server belong to the user nobody.
func AsNobody(t testing.TB, server string) *http.Client {
	t.Helper()
	const nobody, closedPort = 65534, "127.0.0.1:1"
	if os.Geteuid() != 0 {
		t.Skip("only root can open a socket as another user")
	}
	if local.OtherUser(closedPort, server) == "" {
		t.Skip("this kernel does not tell whose a socket is")
	}
	// A socket belongs to the file system user of the thread that opens it.
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		_ = unix.Setfsuid(nobody)
		defer func() { _ = unix.Setfsuid(0) }()
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	return &http.Client{Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}}
}
