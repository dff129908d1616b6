package resend

import (
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"syscall"

	"winnow/internal/base/buffers"
)

const writeBytes = 64 << 10

// A conn is a connection that tracks how many of the bytes written to it may have
// reached the server.
type conn struct {
	net.Conn
	requests atomic.Int64
	written  atomic.Int64
	// broken means that the connection failed, as with a reset, and was not closed in the
	// normal way. After a normal close, the server has acknowledged every byte that it
	// received. After a failure, it may have received bytes that it never acknowledged.
	broken atomic.Bool

	once   sync.Once
	closed chan struct{}
	// lost is how many of the written bytes the server never acknowledged. It is set when
	// the connection is closed.
	lost atomic.Int64
}

func (c *conn) Read(buffer []byte) (int, error) {
	n, err := c.Conn.Read(buffer)
	c.note(err)
	return n, err
}

// Write counts the bytes before it sends them, so that the count is never too low.
func (c *conn) Write(data []byte) (int, error) {
	c.written.Add(int64(len(data)))
	n, err := c.Conn.Write(data)
	c.written.Add(int64(n - len(data)))
	c.note(err)
	return n, err
}

// ReadFrom is how net/http writes a body to a plain connection. Without it, each
// request would get a new buffer, and a prompt would take many small writes.
func (c *conn) ReadFrom(body io.Reader) (int64, error) {
	buffer := buffers.Get(writeBytes)
	defer buffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{c}, body, buffer[:writeBytes])
}

// The method "note" marks the connection as broken after an error. EPIPE does not count,
// since it only means that winnow wrote after the server had closed the connection
// normally.
func (c *conn) note(err error) {
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, syscall.EPIPE) && !errors.Is(err, net.ErrClosed) {
		c.broken.Store(true)
	}
}

func (c *conn) Close() error {
	c.once.Do(func() {
		c.lost.Store(unacknowledged(c.Conn))
		close(c.closed)
	})
	return c.Conn.Close()
}

func (c *conn) isClosed() bool {
	select {
	case <-c.closed:
		return true
	default:
		return false
	}
}

// delivered returns an upper bound on the bytes that the server has received.
func (c *conn) delivered() int64 {
	if c.broken.Load() {
		return c.written.Load()
	}
	return c.written.Load() - c.lost.Load()
}
