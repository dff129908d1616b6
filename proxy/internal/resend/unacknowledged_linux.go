package resend

import (
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

// unacknowledged returns how many written bytes the peer has not confirmed, or
// zero if that is unknown.
func unacknowledged(c net.Conn) int64 {
	socket, ok := c.(syscall.Conn)
	if !ok {
		return 0
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return 0
	}
	count := 0
	// If either call fails, count stays zero.
	_ = raw.Control(func(fd uintptr) { count, _ = unix.IoctlGetInt(int(fd), unix.SIOCOUTQ) })
	return int64(count)
}
