// Package loopback tells the addresses that only this machine can reach.
package loopback

import (
	"net"
	"net/netip"
	"strings"
)

// Host reports whether a name or an IP address is loopback. It looks nothing up.
func Host(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// Address is like [Host], for a host and a port.
func Address(address string) bool {
	host, _, err := net.SplitHostPort(address)
	return err == nil && Host(host)
}
