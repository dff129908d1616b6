package local

import (
	"encoding/binary"
	"net/netip"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// OtherUser names the user of this machine who opened a connection from client to
// server. It returns "" for winnow's own user, for root, and for another machine.
func OtherUser(client, server string) string {
	from, _ := netip.ParseAddrPort(client) // both are a TCP connection's
	to, _ := netip.ParseAddrPort(server)
	if owner, found := socketOwner(from, to); found {
		if owner == os.Geteuid() || owner == 0 {
			return ""
		}
		return strconv.Itoa(owner)
	}
	// On loopback, either the client has closed its socket, or this kernel tells nothing,
	// as in some sandboxes. To find out which, ask about winnow's own listener.
	if _, tells := socketOwner(to, netip.AddrPortFrom(to.Addr(), 0)); tells && to.Addr().IsLoopback() {
		return "unknown"
	}
	return ""
}

// A socketQuery is a netlink header and an inet_diag_req_v2. See sock_diag(7).
type socketQuery struct {
	Header           unix.NlMsghdr
	Family, Protocol uint8
	_                [2]byte
	States           uint32
	Socket           socketID
}

// A socketAnswer is a netlink header and an inet_diag_msg.
type socketAnswer struct {
	Header     unix.NlMsghdr
	_          [4]byte
	Socket     socketID
	_          [3]uint32
	UID, Inode uint32
}

type socketID struct {
	Port, PeerPort       [2]byte // big-endian
	Address, PeerAddress [16]byte
	Interface            uint32
	Cookie               uint64
}

// socketOwner returns the user whose program holds the socket with these ends.
func socketOwner(own, peer netip.AddrPort) (uid int, found bool) {
	const anyState, anyCookie = ^uint32(0), ^uint64(0)
	query := socketQuery{Family: unix.AF_INET, Protocol: unix.IPPROTO_TCP, States: anyState, Socket: socketID{Cookie: anyCookie}}
	if own.Addr().Unmap().Is6() {
		query.Family = unix.AF_INET6
	}
	query.Header = unix.NlMsghdr{Len: uint32(binary.Size(query)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	binary.BigEndian.PutUint16(query.Socket.Port[:], own.Port())
	binary.BigEndian.PutUint16(query.Socket.PeerPort[:], peer.Port())
	copy(query.Socket.Address[:], own.Addr().Unmap().AsSlice())
	copy(query.Socket.PeerAddress[:], peer.Addr().Unmap().AsSlice())

	descriptor, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return 0, false
	}
	kernel := os.NewFile(uintptr(descriptor), "sock_diag")
	defer kernel.Close()
	var answer socketAnswer
	if binary.Write(kernel, binary.NativeEndian, query) != nil || binary.Read(kernel, binary.NativeEndian, &answer) != nil {
		return 0, false
	}
	// A socket that its program has closed has no inode, and may seem to be root's.
	return int(answer.UID), answer.Header.Type == unix.SOCK_DIAG_BY_FAMILY && answer.Inode != 0
}
