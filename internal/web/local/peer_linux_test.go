package local_test

import (
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"winnow/internal/testkit/testenv"
	"winnow/internal/web/local"
)

func TestOtherUserOverIPv6(t *testing.T) {
	listener, err := net.Listen("tcp", "[::1]:0")
	if err != nil {
		t.Skip("this machine has no IPv6 loopback")
	}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("User", local.OtherUser(r.RemoteAddr, listener.Addr().String()))
	})}}
	server.Start()
	defer server.Close()
	for want, client := range map[string]*http.Client{"": server.Client(), "65534": testenv.AsNobody(t, listener.Addr().String())} {
		reply, err := client.Get(server.URL)
		if err != nil {
			t.Fatal(err)
		}
		reply.Body.Close()
		if got := reply.Header.Get("User"); got != want {
			t.Errorf("the user is %q, want %q", got, want)
		}
	}
}
