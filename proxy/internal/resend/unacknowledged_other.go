//go:build !linux

package resend

import "net"

// unacknowledged returns zero on systems that do not report unacknowledged bytes. The
// caller then assumes that every written byte may have arrived.
func unacknowledged(net.Conn) int64 { return 0 }
