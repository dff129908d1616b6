package agent

import (
	"encoding/binary"
	"net"
	"net/http"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"
)

// fromOtherUser reports whether a request came from a program that belongs
// neither to winnow's user nor to root.
func fromOtherUser(r *http.Request) bool {
	local, isTCP := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	client, err := netip.ParseAddrPort(r.RemoteAddr)
	if !isTCP || err != nil {
		return true
	}
	if owner, found := socketOwner(client, local.AddrPort()); found {
		return owner != os.Geteuid() && owner != 0
	}
	// Either the client has closed its socket, or this kernel tells nothing, as
	// in some sandboxes. To find out which, ask about winnow's own listener. If the kernel
	// knows that socket, the client has closed its own, and is refused.
	_, tells := socketOwner(local.AddrPort(), netip.AddrPortFrom(netip.IPv4Unspecified(), 0))
	return tells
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

// socketOwner returns the user whose program holds the IPv4 socket with these ends.
func socketOwner(own, peer netip.AddrPort) (uid int, found bool) {
	const anyState, anyCookie = ^uint32(0), ^uint64(0)
	query := socketQuery{Family: unix.AF_INET, Protocol: unix.IPPROTO_TCP, States: anyState, Socket: socketID{Cookie: anyCookie}}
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
