//go:build !linux

package resend

import "net"

// unacknowledged is zero where the system does not tell: whatever was written
// may then have arrived.
func unacknowledged(net.Conn) int64 { return 0 }
