package transport

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func endpoint(t *testing.T, socket net.PacketConn) *Endpoint {
	if socket == nil {
		socket = must(net.ListenPacket("udp", "127.0.0.1:0"))
	}
	e := NewEndpoint(socket, must(NewIdentity(NewSeed())))
	t.Cleanup(func() { _ = e.Close() })
	return e
}

// serve admits those who know "secret" and hands their streams to handle.
func serve(t *testing.T, e *Endpoint, handle func(*Stream)) {
	run := must(e.Listen(Gate{
		Admit: func(_ Fingerprint, g Greeting) error {
			if g.Secret != "secret" {
				return errors.New("wrong secret")
			}
			return nil
		},
		Serve: func(ctx context.Context, c *Conn) {
			for s, err := c.Accept(ctx); err == nil; s, err = c.Accept(ctx) {
				handle(s)
			}
		},
	}))
	var done sync.WaitGroup
	done.Go(func() { run(t.Context()) })
	t.Cleanup(done.Wait)
}

func echo(s *Stream) { _, _ = io.Copy(s, s); _ = s.Close() }

func checkEcho(t *testing.T, from *Endpoint, addrs []string, to *Endpoint) {
	t.Helper()
	c, err := from.Dial(t.Context(), addrs, to.identity.Fingerprint(), Greeting{Secret: "secret"})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	s := must(c.Open(t.Context()))
	const notUTF8 = "caf\xe9"
	if err := Write(s, notUTF8); err != nil {
		t.Fatal(err)
	}
	if got, err := Read[string](s); got != notUTF8 {
		t.Fatalf("the echo is %q, %v", got, err)
	}
}

func TestDialTakesTheAddressThatAnswers(t *testing.T) {
	server, impostor := endpoint(t, nil), endpoint(t, nil)
	serve(t, server, echo)
	serve(t, impostor, echo)
	silent := must(net.ListenPacket("udp", "127.0.0.1:0"))
	defer silent.Close()
	checkEcho(t, endpoint(t, nil), []string{silent.LocalAddr().String(), impostor.Addrs()[0], server.Addrs()[0]}, server)
}

func TestStrangersAreRefusedWithTheCause(t *testing.T) {
	server, client := endpoint(t, nil), endpoint(t, nil)
	serve(t, server, echo)
	_, err := client.Dial(t.Context(), server.Addrs(), server.identity.Fingerprint(), Greeting{Secret: "guess"})
	if reason, _ := Refusal(err); reason != "wrong secret" {
		t.Errorf("with a wrong secret: %v", err)
	}
	_, err = client.Dial(t.Context(), server.Addrs(), client.identity.Fingerprint(), Greeting{Secret: "secret"})
	if !errors.Is(err, ErrWrongCertificate) {
		t.Errorf("with a wrong certificate: %v", err)
	}
}

func TestTunnelSkipsABannerAndCarriesARelay(t *testing.T) {
	near, far := net.Pipe()
	var banner bytes.Buffer
	server := endpoint(t, NewTunnel(near, &banner))
	serve(t, server, echo)
	const greeting = "Welcome\x00 to the cluster"
	must(io.WriteString(far, greeting))
	socket := must(net.ListenPacket("udp", "127.0.0.1:0"))
	var relay sync.WaitGroup
	relay.Go(func() { Relay(t.Context(), socket, NewTunnel(far, io.Discard)) })
	t.Cleanup(relay.Wait)
	for range 2 {
		checkEcho(t, endpoint(t, nil), []string{socket.LocalAddr().String()}, server)
	}
	if banner.String() != greeting {
		t.Errorf("the banner is %q", banner.String())
	}
}

// faulty passes on a stream's first writes, then fails in the given way.
type faulty struct {
	*Stream
	writes int
	fault  func(p []byte) error
}

func (f *faulty) Write(p []byte) (int, error) {
	if f.writes--; f.writes < 0 {
		if err := f.fault(p); err != nil {
			return 0, err
		}
	}
	return f.Stream.Write(p)
}

func TestFetchResumesAfterACutDamageAndAStall(t *testing.T) {
	data := make([]byte, 8*blockSize+17)
	must(rand.NewChaCha8([32]byte{}).Read(data))
	var tries atomic.Int32
	server := endpoint(t, nil)
	serve(t, server, func(s *Stream) {
		defer s.Close()
		faults := []func([]byte) error{
			func([]byte) error { return io.ErrClosedPipe },
			func(p []byte) error { p[9]++; return nil },
			func([]byte) error { _, err := io.Copy(io.Discard, s); return err },
			func([]byte) error { return nil },
		}
		_ = Send(&faulty{s, 3, faults[min(tries.Add(1), 4)-1]}, bytes.NewReader(data), int64(len(data)))
	})
	c := must(endpoint(t, nil).Dial(t.Context(), server.Addrs(), server.identity.Fingerprint(), Greeting{Secret: "secret"}))
	dst := must(os.Create(filepath.Join(t.TempDir(), "f")))
	defer dst.Close()
	received := 0
	err := Fetch{
		Open:     func(ctx context.Context, _ int) (*Stream, error) { return c.Open(ctx) },
		Stall:    func() time.Duration { return 500 * time.Millisecond },
		Received: func(n int) { received += n },
	}.To(t.Context(), dst)
	if err != nil || !bytes.Equal(must(os.ReadFile(dst.Name())), data) {
		t.Fatalf("the copy differs: %v", err)
	}
	if received != len(data) || tries.Load() < 4 {
		t.Errorf("%d bytes of %d arrived in %d tries", received, len(data), tries.Load())
	}
}

func TestTokenSurvivesWrappingAndNoticesDamage(t *testing.T) {
	text := Token{Addrs: []string{"127.0.0.1:1"}, Cert: "abc", Secret: "hush"}.Encode()
	if got, err := ParseToken("\ufeff" + text[:20] + "\r\n " + text[20:] + "\r\n"); got.Secret != "hush" {
		t.Errorf("a wrapped token gives %+v, %v", got, err)
	}
	for _, bad := range []string{"", text[:len(text)-3], strings.Replace(text, text[30:33], "AAA", 1)} {
		if _, err := ParseToken(bad); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func TestAnOverlongFrameIsRefusedOnItsLength(t *testing.T) {
	if _, err := Read[string](strings.NewReader("\xff\xff\xff\xff")); !errors.Is(err, ErrTooLong) {
		t.Fatal(err)
	}
}

func FuzzRead(f *testing.F) {
	var frame bytes.Buffer
	_ = Write(&frame, Greeting{Protocol: 1, Secret: "s"})
	f.Add(frame.Bytes())
	f.Add([]byte("\x00\x00\x00\x05\x9a\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, data []byte) {
		g, err := Read[Greeting](bytes.NewReader(data))
		if err != nil {
			return
		}
		var again bytes.Buffer
		_ = Write(&again, g)
		if got, err := Read[Greeting](&again); got != g {
			t.Fatalf("%+v came back as %+v, %v", g, got, err)
		}
	})
}
