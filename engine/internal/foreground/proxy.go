// Package foreground is `drover exec`: it runs a command as a child of its caller, on cards that the master has booked.
//
// The booking is an ordinary run, whose one task is a proxy. The proxy tells the caller which cards it was given,
// prints the command's progress, and exits with the command's status. If either side dies, their connection says so.
package foreground

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A grant is what the proxy says first.
type grant struct {
	// Env holds the variables that name the cards.
	Env []string
}

// A report is what the caller tells the proxy: text to print, and at last the exit code.
type report struct {
	Text string `json:",omitempty"`
	Code *int   `json:",omitempty"`
}

// stopRequest is what the proxy says when the master wants the command ended.
type stopRequest struct{}

// ProxyMain is `drover internal proxy SOCKET`.
func ProxyMain(args []string) int {
	stops := make(chan os.Signal, 1)
	signal.Notify(stops, syscall.SIGTERM)
	conn, err := net.Dial("unix", strings.Join(args, ""))
	if err != nil {
		fmt.Fprintln(os.Stderr, "the caller of drover exec has gone: run the command again from there")
		return 1
	}
	defer conn.Close()
	var g grant
	for _, name := range []string{"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER"} {
		g.Env = append(g.Env, name+"="+os.Getenv(name))
	}
	out, in := json.NewEncoder(conn), json.NewDecoder(conn)
	_ = out.Encode(g) // reading notices a broken connection
	go func() {
		<-stops
		_ = out.Encode(stopRequest{})
	}()
	for {
		var r report
		if err := in.Decode(&r); err != nil {
			fmt.Fprintln(os.Stderr, "the caller of drover exec was killed")
			return 128 + int(syscall.SIGKILL)
		}
		fmt.Print(r.Text)
		const runAgainLater = 75
		switch {
		case r.Code == nil:
		case *r.Code == runAgainLater:
			return 1 // only the caller could run it again
		default:
			return *r.Code
		}
	}
}

// AwaitCaller returns nil once the caller that listens on a socket has gone.
func AwaitCaller(ctx context.Context, socket string) error {
	conn, err := net.Dial("unix", socket)
	if err == nil {
		defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
		_, _ = io.Copy(io.Discard, conn)
		_ = conn.Close()
	}
	return ctx.Err()
}

// A Caller waits for its proxy.
type Caller struct {
	// Socket is an abstract address, which leaves no file behind.
	Socket   string
	listener *net.UnixListener
	proxies  chan *proxy
}

// A proxy is the caller's end of the connection.
type proxy struct {
	grant
	conn net.Conn
	in   *json.Decoder
}

// Listen makes a caller. Its connections last as long as the process.
func Listen() (*Caller, error) {
	c := &Caller{Socket: "@drover-exec-" + rand.Text(), proxies: make(chan *proxy, 1)}
	var err error
	c.listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: c.Socket, Net: "unix"})
	if err != nil {
		return nil, fmt.Errorf("listening for the turn: %w", err)
	}
	go func() {
		for {
			conn, err := c.listener.AcceptUnix()
			if err != nil {
				return
			}
			go c.greet(conn)
		}
	}()
	return c, nil
}

// greet takes a proxy's grant. The master connects too, and says nothing.
func (c *Caller) greet(conn *net.UnixConn) {
	p := &proxy{conn: conn, in: json.NewDecoder(conn)}
	if !sameUser(conn) || p.in.Decode(&p.grant) != nil {
		_ = conn.Close()
		return
	}
	c.proxies <- p
}

// sameUser is needed because anybody may connect to an abstract address.
func sameUser(conn *net.UnixConn) (same bool) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
			same = err == nil && int(peer.Uid) == os.Getuid()
		})
	}
	return same
}

// Close stops listening.
func (c *Caller) Close() { _ = c.listener.Close() }

// send never waits long: the proxy may be suspended, and the command must not be.
func (p *proxy) send(r report) {
	_ = p.conn.SetWriteDeadline(time.Now().Add(time.Second))
	_ = json.NewEncoder(p.conn).Encode(r)
}

// stops yields SIGTERM when the proxy asks for that, and SIGKILL if the proxy is then killed.
func (p *proxy) stops(signals chan<- syscall.Signal) {
	if p.in.Decode(new(stopRequest)) == nil {
		signals <- syscall.SIGTERM
		_, _ = io.Copy(io.Discard, p.conn)
		signals <- syscall.SIGKILL
	}
}
