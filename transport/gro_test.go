package transport

import (
	"net"
	"slices"
	"testing"

	"golang.org/x/net/ipv4"
	"golang.org/x/sys/unix"
)

func TestATrainOfPacketsArrivesAsItWasCut(t *testing.T) {
	plain := must(net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	defer plain.Close()
	socket, offloads := withGRO(plain).(*groSocket)
	if !offloads {
		t.Skip("this kernel has no receive offload for UDP")
	}
	sender := must(net.DialUDP("udp", nil, plain.LocalAddr().(*net.UDPAddr)))
	defer sender.Close()
	_ = must(sender.SyscallConn()).Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_UDP, unix.UDP_SEGMENT, 4) })
	for _, train := range []string{"one two six ten end", "", "ack"} {
		must(sender.Write([]byte(train)))
	}
	want := []string{"one ", "two ", "six ", "ten ", "end", "ack"}
	var got []string
	for len(got) < len(want) && !slices.Contains(got, "ack") {
		batch := []ipv4.Message{{Buffers: [][]byte{make([]byte, 99)}}, {Buffers: [][]byte{make([]byte, 99)}}}
		for _, m := range batch[:must(socket.ReadBatch(batch, 0))] {
			if got = append(got, string(m.Buffers[0][:m.N])); m.Addr.String() != sender.LocalAddr().String() {
				t.Errorf("a packet of %v came from %v", sender.LocalAddr(), m.Addr)
			}
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
