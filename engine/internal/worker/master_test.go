package worker

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"drover/engine/api"
	"drover/engine/internal/files/outdir"
	"drover/engine/internal/files/staging"
	"drover/engine/internal/merge/plan"
	"drover/engine/internal/poll"
	"drover/engine/internal/protocol/mesh"
	"drover/engine/internal/protocol/messages"
	"drover/engine/internal/worker/gpu"
	"drover/engine/internal/worker/supervisor"
	"drover/engine/runfile"
	"drover/engine/timeouts"
	"drover/transport"
)

// TestMain lets the test binary stand in for drover, so that supervisors and the NVML reader are real processes.
func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == "internal" {
		helpers := map[string]func([]string) int{"keeper": supervisor.Main, "nvml": gpu.Main}
		os.Exit(helpers[os.Args[2]](os.Args[3:]))
	}
	// The race detector would otherwise sleep for a second as each of those processes exits.
	_ = os.Setenv("GORACE", "atexit_sleep_ms=0")
	_ = os.Setenv("CUDA_VISIBLE_DEVICES", "")
	os.Exit(m.Run())
}

// giveUp only keeps a broken test from hanging.
const giveUp = 30 * time.Second

// A master is the test's end of one real worker's connections, over QUIC on loopback. The test scripts what it says.
type master struct {
	t *testing.T
	// dir is where tasks start, and output is the run's folder.
	dir, output string
	scratch     string
	policy      messages.Policy
	mesh        *mesh.Node
	refuse      atomic.Bool
	conns       chan *transport.Conn
	// askToLeave ends the worker's context, and shutDown stops listening.
	askToLeave, shutDown func()
	// exited returns the result of [Run].
	exited func() error

	conn  *transport.Conn
	hello messages.Hello
	// These hold what the current connection has brought.
	ends     []messages.End
	progress map[int]messages.Progress
	gpus     []messages.GPU
	merged   []messages.MergeAnswer
	pieces   []plan.ID
	leaving  bool
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newMaster starts a worker and welcomes it.
func newMaster(t *testing.T) *master { return newMasterOf(t, Config{}) }

func newMasterOf(t *testing.T, config Config) *master {
	m := &master{
		t: t, dir: t.TempDir(), output: t.TempDir(), scratch: t.TempDir(),
		mesh: mesh.New(mesh.Master, nil), conns: make(chan *transport.Conn, 16),
		policy: messages.Policy{Timeouts: timeouts.Stack{}.Values(), Heartbeat: time.Second, Polls: poll.Default()},
	}
	t.Setenv(staging.ScratchVariable, m.scratch)
	config.Token, config.Name, config.Slots = m.listen(), "w", 4

	ctx, cancel := context.WithCancel(context.Background())
	result := make(chan error, 1)
	go func() { result <- Run(ctx, config) }()
	m.askToLeave = cancel
	m.exited = sync.OnceValue(func() error { return receive(t, "the worker's exit", result) })
	t.Cleanup(func() {
		if m.conn != nil {
			_ = transport.Write(m.conn.First, messages.Down{Leave: "the test is over"})
		}
		cancel()
		_ = m.exited()
	})
	m.accept()
	return m
}

func (m *master) listen() transport.Token {
	identity := must(transport.NewIdentity(transport.NewSeed()))
	endpoint := must(transport.ListenUDP("127.0.0.1:0", identity))
	serve := must(endpoint.Listen(transport.Gate{
		Admit: func(transport.Fingerprint, transport.Greeting) error {
			if m.refuse.Load() {
				return errors.New("the token is revoked")
			}
			return nil
		},
		Serve: func(ctx context.Context, c *transport.Conn) {
			if c.Purpose == messages.PurposeBulk {
				m.mesh.Trunk(ctx, string(c.Peer), c)
				return
			}
			m.conns <- c
			select {
			case <-c.Done():
			case <-ctx.Done():
			}
		},
	}))
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() { serve(ctx) })
	m.shutDown = func() {
		cancel()
		serving.Wait()
	}
	m.t.Cleanup(func() {
		m.shutDown()
		_ = endpoint.Close()
	})
	return transport.Token{Addrs: endpoint.Addrs(), Cert: identity.Fingerprint()}
}

func receive[T any](t *testing.T, what string, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(giveUp):
		t.Fatalf("never happened: %s", what)
		panic("unreachable")
	}
}

// accept takes the worker's next connection and its first batch.
func (m *master) accept() {
	m.t.Helper()
	m.conn = receive(m.t, "a connection", m.conns)
	m.hello, m.ends, m.progress = messages.Hello{}, nil, map[int]messages.Progress{}
	m.until("the hello", func() bool { return m.hello.Name != "" })
	m.send(messages.Down{Welcome: &messages.Welcome{MeshSecret: "test"}, Policy: &m.policy})
}

// reconnect drops the connection, once the worker has obeyed all that was sent on it.
func (m *master) reconnect() {
	m.t.Helper()
	m.sync()
	_ = m.conn.Close()
	m.accept()
}

// sync returns once the worker has obeyed all that was sent. It relies on a start of an unknown run coming back.
func (m *master) sync() {
	m.t.Helper()
	probe := messages.AttemptID{Run: 99, Serial: uint32(time.Now().UnixNano())}
	isProbe := func(e messages.End) bool { return e.ID == probe }
	m.send(messages.Down{Starts: []messages.Start{{ID: probe}}})
	m.until("the probe's return", func() bool { return slices.ContainsFunc(m.ends, isProbe) })
	m.ends = slices.DeleteFunc(m.ends, isProbe)
}

func (m *master) send(down messages.Down) {
	m.t.Helper()
	if err := transport.Write(m.conn.First, down); err != nil {
		m.t.Fatal(err)
	}
}

// until reads the worker's batches until the condition holds.
func (m *master) until(what string, holds func() bool) {
	m.t.Helper()
	_ = m.conn.First.SetDeadline(time.Now().Add(giveUp))
	for !holds() {
		up, err := transport.Read[messages.Up](m.conn.First)
		if err != nil {
			m.t.Fatalf("never happened: %s (%v); the ends so far are %+v", what, err, m.ends)
		}
		m.note(up)
		m.send(messages.Down{})
	}
}

func (m *master) note(up messages.Up) {
	if up.Hello != nil {
		m.hello = *up.Hello
	}
	if up.GPUs != nil {
		m.gpus = up.GPUs.GPUs
	}
	if up.Merge != nil {
		m.merged = append(m.merged, up.Merge.Reports...)
		m.pieces = up.Merge.Held[1]
	}
	for _, p := range up.Progress {
		m.progress[p.ID.Index] = p
	}
	m.ends = append(m.ends, up.Ends...)
	m.leaving = up.Leaving
}

const marker = "the run's marker"

// submit tells the worker of run 1, whose folder it shares.
func (m *master) submit(runFile string) *runfile.Job {
	m.t.Helper()
	if err := outdir.Claim(m.output, marker, runFile); err != nil {
		m.t.Fatal(err)
	}
	return m.submitUnshared(runFile)
}

// submitUnshared leaves the marker out, so that the worker takes the folder for one on another disk.
func (m *master) submitUnshared(runFile string) *runfile.Job {
	m.t.Helper()
	job := must(runfile.Load(runfile.Source{File: "run.toml", Text: runFile, Dir: m.dir}, nil))
	m.send(messages.Down{Runs: []messages.Run{{ID: 1, Recipe: messages.RecipeOf(job), Output: m.output, Marker: marker}}})
	return job
}

// command returns a run file whose tasks run a shell script.
func command(script string) string { return "command = '''\n" + script + "'''\n" }

func id(index int) messages.AttemptID { return messages.AttemptID{Run: 1, Index: index} }

func task(index int, slot messages.SlotID) messages.Start {
	return messages.Start{ID: id(index), Slot: slot, Number: 1, Count: 4}
}

func (m *master) start(starts ...messages.Start) {
	m.t.Helper()
	m.send(messages.Down{Starts: starts})
}

func (m *master) signal(index int, order messages.Order) {
	m.t.Helper()
	m.send(messages.Down{Signals: []messages.Signal{{ID: id(index), Order: order}}})
}

// printed waits until a task's last line is the given one.
func (m *master) printed(index int, line string) {
	m.t.Helper()
	m.until("the line "+line, func() bool { return m.progress[index].LastLine == line })
}

func (m *master) find(index int) int {
	return slices.IndexFunc(m.ends, func(e messages.End) bool { return e.ID == id(index) })
}

// ended waits for a task's end, which must have the given outcome.
func (m *master) ended(index int, want messages.Outcome) messages.End {
	m.t.Helper()
	m.until("the end of "+id(index).String(), func() bool { return m.find(index) >= 0 })
	end := m.ends[m.find(index)]
	if end.Outcome != want {
		m.t.Fatalf("task %d ended with %+v, want outcome %d", index, end, want)
	}
	return end
}

// awaitGo is a script that runs until [master.letGo] is called.
const awaitGo = "echo ready; until [ -e go ]; do sleep 0.01; done"

func (m *master) letGo() { m.write("go", "") }

func (m *master) write(name, text string) {
	m.t.Helper()
	if err := os.WriteFile(filepath.Join(m.dir, name), []byte(text), 0o600); err != nil {
		m.t.Fatal(err)
	}
}

func (m *master) wantFile(path, want string) {
	m.t.Helper()
	if got, err := os.ReadFile(path); string(got) != want || err != nil {
		m.t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

func (m *master) wantStdout(index int, want string) {
	m.t.Helper()
	m.wantFile(filepath.Join(outdir.Task(m.output, index), api.StdoutLog), want)
}
