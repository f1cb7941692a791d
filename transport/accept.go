package transport

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quic-go/quic-go"
)

// A Greeting is the first message on every connection.
type Greeting struct {
	// Protocol is the version of what the two sides will speak.
	Protocol int
	Secret   string
	Purpose  string
}

// MaxStrangers is the most connections that may be between their first packet
// and their admission. Further ones are refused at once.
const MaxStrangers = 2048

const maxGreeting = 4 << 10

type admitted struct{}

// A Gate decides who may connect, and serves those who may.
type Gate struct {
	// Admit returns the reason to give a peer that is refused.
	Admit func(peer Fingerprint, g Greeting) error
	// Serve owns the connection, which is closed when it returns.
	Serve func(ctx context.Context, c *Conn)
}

// Listen starts to accept connections. The function that it returns serves
// them until its context ends, and returns when all are closed.
func (e *Endpoint) Listen(gate Gate) (serve func(context.Context), err error) {
	var strangers atomic.Int64
	// Past a modest load, a forged source address must not cost a handshake.
	e.quic.VerifySourceAddress = func(net.Addr) bool { return strangers.Load() > MaxStrangers/4 }
	e.quic.ConnContext = func(ctx context.Context, _ *quic.ClientInfo) (context.Context, error) {
		if strangers.Add(1) > MaxStrangers {
			strangers.Add(-1)
			return nil, errors.New("too many connections await admission")
		}
		known := sync.OnceFunc(func() { strangers.Add(-1) })
		context.AfterFunc(ctx, known)
		return context.WithValue(ctx, knownKey{}, known), nil
	}
	listener, err := e.quic.Listen(e.identity.tlsConfig(""), quicConfig())
	if err != nil {
		return nil, fmt.Errorf("listening on %s: %w", e.socket.LocalAddr(), err)
	}
	return func(ctx context.Context) {
		var conns sync.WaitGroup
		defer conns.Wait()
		defer listener.Close()
		for {
			qc, err := listener.Accept(ctx)
			if err != nil {
				return
			}
			conns.Go(func() { gate.receive(ctx, qc) })
		}
	}, nil
}

type knownKey struct{}

func (gate Gate) receive(ctx context.Context, qc *quic.Conn) {
	c := &Conn{Peer: fingerprintOf(qc.ConnectionState().TLS.PeerCertificates[0]), quic: qc}
	defer c.Close()
	defer context.AfterFunc(ctx, func() { _ = c.Close() })()

	patience := time.AfterFunc(handshakeTime, func() { _ = c.Close() })
	defer patience.Stop()
	var err error
	if c.First, err = c.Accept(ctx); err != nil {
		return
	}
	g, err := readAtMost[Greeting](c.First, maxGreeting)
	if err != nil {
		return
	}
	if err := gate.Admit(c.Peer, g); err != nil {
		c.Refuse(err.Error())
		return
	}
	if Write(c.First, admitted{}) != nil || !patience.Stop() {
		return
	}
	if known, ok := qc.Context().Value(knownKey{}).(func()); ok {
		known()
	}
	c.Purpose = g.Purpose
	gate.Serve(ctx, c)
}
