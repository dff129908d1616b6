package agent

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"os"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAnotherUserIsRefusedEvenWithTheSecret(t *testing.T) {
	const nobody = 65534
	if os.Geteuid() != 0 {
		t.Skip("only root can open a socket as another user")
	}
	emptyHome(t)
	launch := mustPrepare(t, "CLAUDE_CODE_USE_BEDROCK=1 claude") // so nothing is signed for that user
	url := guarded(t, launch)
	if _, tells := socketOwner(netip.MustParseAddrPort(strings.TrimPrefix(url, "http://")), netip.MustParseAddrPort("0.0.0.0:0")); !tells {
		t.Skip("this kernel does not tell whose a socket is")
	}
	// A socket belongs to the file system user of the thread that opens it.
	asNobody := &http.Client{Transport: &http.Transport{DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		_ = unix.Setfsuid(nobody)
		defer func() { _ = unix.Setfsuid(0) }()
		return new(net.Dialer).DialContext(ctx, network, address)
	}}}
	if status, body := get(t, asNobody, url+"/u/bedrock/inference-profiles", secretHeader, launch.secret); status != http.StatusForbidden || !strings.Contains(body, "of the user who") {
		t.Errorf("status %d: %s", status, body)
	}
}
