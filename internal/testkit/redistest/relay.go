package redistest

import (
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"
)

// A Relay stands between a store and a server, as a bad network would.
type Relay struct {
	Addr  string
	delay atomic.Int64
	drop  atomic.Bool
}

// StartRelay relays to the server until the test ends.
func StartRelay(t testing.TB, server *Server) *Relay {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	r := &Relay{Addr: listener.Addr().String()}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go r.serve(client, server.Addr)
		}
	}()
	return r
}

// URL returns the relay's location as a store.
func (r *Relay) URL() string { return "redis://" + r.Addr }

// Delay holds back every reply.
func (r *Relay) Delay(delay time.Duration) { r.delay.Store(int64(delay)) }

// LoseNextReply closes the connection on which the server next answers.
func (r *Relay) LoseNextReply() { r.drop.Store(true) }

func (r *Relay) serve(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		_, _ = io.Copy(server, client)
		server.Close()
	}()
	reply := make([]byte, 1<<16)
	for {
		size, err := server.Read(reply)
		if err != nil || r.drop.Swap(false) {
			return
		}
		time.Sleep(time.Duration(r.delay.Load()))
		if _, err := client.Write(reply[:size]); err != nil {
			return
		}
	}
}
