package staging

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"drover/engine/api"
	"drover/engine/internal/protocol/mesh/meshtest"
	"drover/engine/internal/protocol/messages"
	"drover/engine/runfile"
)

// A fixture is a master with one run, on a real mesh.
type fixture struct {
	t           *testing.T
	mesh        *meshtest.Mesh
	master      *Master
	job         *runfile.Job
	dir, output string
	peers       sync.Map
	// accepted is the serial of the attempts that count.
	accepted              atomic.Uint32
	resultBytes, supplied atomic.Int64
}

func newFixture(t *testing.T, runFile string, files map[string][]byte) *fixture {
	h := &fixture{t: t, mesh: meshtest.New(t), dir: t.TempDir()}
	h.output = filepath.Join(h.dir, "out")
	write(t, h.output, map[string][]byte{"run.toml": nil})
	write(t, h.dir, files)
	var err error
	if h.job, err = runfile.Load(runfile.Source{File: "x.toml", Text: "command = 'true'\n" + runFile, Dir: h.dir, Remote: true}, nil); err != nil {
		t.Fatal(err)
	}
	h.master = NewMaster(MasterConfig{
		Node: h.mesh.Master, Stall: func(api.RunID) time.Duration { return time.Minute },
		Received: func(_ api.RunID, n int64) { h.resultBytes.Add(n) },
		Accepted: func(_ context.Context, _ string, id messages.AttemptID) (Task, error) {
			if id.Serial != h.accepted.Load() {
				return Task{}, ErrNotAccepted
			}
			return Task{Job: h.job, Output: h.output, Number: int(id.Serial) + 1}, nil
		},
		Peer: func(_ context.Context, id string) (messages.Peer, bool) {
			peer, _ := h.peers.Load(id)
			return peer.(messages.Peer), true
		},
	})
	offerFiles(h.mesh.Master, serviceBlob, func(ctx context.Context, from string, id blobID) (string, int64, error) {
		h.supplied.Add(1)
		return h.master.findBlob(ctx, from, id)
	})
	return h
}

func (h *fixture) workspace(scratch string) *Workspace {
	node, peer := h.mesh.Worker()
	h.peers.Store(peer.ID, peer)
	// The race detector does not see the order that the network gives.
	var made atomic.Pointer[Workspace]
	b, err := NewWorker(WorkerConfig{
		Node: node, Scratch: scratch, Stall: func() time.Duration { return time.Minute },
		Folder: func(messages.AttemptID) (string, bool) { return folderOf(made.Load()), true },
	}).Workspace(1, "marker", h.job.Recipe())
	if err != nil {
		h.t.Fatal(err)
	}
	made.Store(b)
	return b
}

func folderOf(b *Workspace) string { return filepath.Join(b.Output, api.TaskDir(0)) }

func attempt(serial uint32) messages.AttemptID { return messages.AttemptID{Run: 1, Serial: serial} }

func write(t *testing.T, dir string, files map[string][]byte) {
	t.Helper()
	for name, data := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

// holds checks files' contents. A nil content means that there is no such file.
func holds(t *testing.T, dir string, files map[string][]byte) {
	t.Helper()
	for name, want := range files {
		if got, err := os.ReadFile(filepath.Join(dir, name)); !bytes.Equal(got, want) || (err != nil) != (want == nil) {
			t.Errorf("%s has %d bytes (%v), want %d", name, len(got), err, len(want))
		}
	}
}

func noise(n int) []byte {
	data, _ := io.ReadAll(io.LimitReader(rand.Reader, int64(n)))
	return data
}

func (h *fixture) stage(b *Workspace) (release func()) {
	release, err := b.Stage(h.t.Context(), attempt(0), h.job)
	if err != nil {
		h.t.Error(err)
		return func() {}
	}
	return release
}

func TestCommonFileGoesDownATreeOncePerHost(t *testing.T) {
	files := map[string][]byte{"a \"b\"/ref.mrc": noise(1 << 20)}
	h := newFixture(t, "stage = ['.']", files)
	var workspaces []*Workspace
	for range 8 {
		scratch := t.TempDir()
		workspaces = append(workspaces, h.workspace(scratch), h.workspace(scratch))
	}
	var all sync.WaitGroup
	for _, b := range workspaces {
		all.Go(func() { h.stage(b) })
	}
	all.Wait()
	files["out/run.toml"] = nil
	for _, b := range workspaces {
		holds(t, b.Root+h.dir, files)
	}
	if n := h.supplied.Load(); n != fanOut {
		t.Errorf("the master sent the file %d times to 8 hosts, want %d", n, fanOut)
	}
}

func TestCacheGoesByContent(t *testing.T) {
	files := map[string][]byte{"in": []byte("first")}
	h, scratch := newFixture(t, "stage = ['in']", files), t.TempDir()
	expect := func(why string, sent int64, meanwhile func(path string)) {
		b := h.workspace(scratch)
		defer b.Close()
		defer h.stage(b)()
		holds(t, b.Root+h.dir, files)
		if h.supplied.Load() != sent {
			t.Errorf("%s: %d transfers so far, want %d", why, h.supplied.Load(), sent)
		}
		meanwhile(b.Root + h.dir + "/in")
	}
	expect("at first", 1, func(string) {})
	expect("for another run", 1, func(path string) { _, _ = os.Chmod(path, 0o600), os.WriteFile(path, []byte("spoilt"), 0o600) })
	expect("after a task wrote to it", 2, func(string) {})
	files["in"] = []byte("second")
	write(t, h.dir, files)
	expect("after it changed", 3, func(string) {})
	if left, _ := os.ReadDir(filepath.Join(scratch, "runs")); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}

	_ = os.Remove(filepath.Join(h.dir, "in"))
	if _, err := h.workspace(scratch).Stage(t.Context(), attempt(0), h.job); err == nil || !strings.Contains(err.Error(), h.dir+"/in") {
		t.Errorf("a missing input gave %v", err)
	}
}

func TestTrimKeepsWhatIsInUseOrFresh(t *testing.T) {
	c := &cache{dir: t.TempDir()}
	for name, age := range map[string]time.Duration{"linked": 99 * cacheAge, "ancient": 2 * cacheAge, "older": 2 * time.Hour, "newer": time.Hour} {
		write(t, c.dir, map[string][]byte{name: []byte("1234")})
		_ = os.Chtimes(c.path(name), time.Time{}, time.Now().Add(-age))
	}
	_ = os.Link(c.path("linked"), filepath.Join(t.TempDir(), "in use"))
	c.trim(6)
	holds(t, c.dir, map[string][]byte{"linked": []byte("1234"), "newer": []byte("1234"), "older": nil, "ancient": nil})
}

func TestDeliveryResumesAndKeepsEarlierLogs(t *testing.T) {
	h := newFixture(t, "[[merge]]\nop='sum'\nfile='stays.npy'\n[[merge]]\nop='sum'\nfile='comes.npy'\nbring_back=true", nil)
	b, big := h.workspace(t.TempDir()), noise(1<<20)
	write(t, folderOf(b), map[string][]byte{"stdout.log": []byte("one"), "checkpoint": []byte("c")})
	for range 2 { // as when the first answer is lost
		if err := b.Deliver(t.Context(), attempt(0), folderOf(b), false); err != nil {
			t.Fatal(err)
		}
	}
	holds(t, folderOf(b), map[string][]byte{"stdout.log": nil, "checkpoint": []byte("c")})

	h.accepted.Store(1)
	files := map[string][]byte{"stdout.log": []byte("two"), "a/\xff\nb": noise(100_000), "empty": {}, "comes.npy": big, "stays.npy": big}
	write(t, folderOf(b), files)
	write(t, filepath.Join(h.output, incoming+attempt(1).String()), map[string][]byte{"comes.npy": big[:1000]})
	if err := b.Deliver(t.Context(), attempt(1), folderOf(b), true); err != nil {
		t.Fatal(err)
	}
	holds(t, folderOf(b), map[string][]byte{"stays.npy": big, "comes.npy": big, "checkpoint": nil})
	files["stays.npy"], files["stdout.1.log"] = nil, []byte("one")
	holds(t, filepath.Join(h.output, api.TaskDir(0)), files)
	if got := h.resultBytes.Load(); got != int64(len(big))-1000 {
		t.Errorf("%d result bytes came in, want only the missing %d", got, len(big)-1000)
	}
}

func TestDeliveryIsConfined(t *testing.T) {
	h := newFixture(t, "", nil)
	b := h.workspace(t.TempDir())
	deliver := func(serial uint32, name string) error {
		_, err := ask[struct{}](t.Context(), b.worker.Node, messages.Peer{}, serviceDeliver, delivery{Attempt: attempt(serial), Files: []output{{Path: name, Size: 1, Data: []byte("x")}}})
		return err
	}
	_ = os.MkdirAll(filepath.Join(h.output, api.TaskDir(0)), 0o700)
	_ = os.Symlink(h.dir, filepath.Join(h.output, api.TaskDir(0), "link"))
	for _, name := range []string{"../../../x", "../1/x", h.dir + "/x", "a/../../x", "", ".", "link/x"} {
		if deliver(0, name) == nil {
			t.Errorf("%q was taken", name)
		}
	}
	if err := deliver(7, "x"); !errors.Is(err, ErrNotAccepted) {
		t.Errorf("a stale attempt gave %v", err)
	}
	holds(t, h.dir, map[string][]byte{"x": nil, "out/tasks/0/x": nil, "out/tasks/1/x": nil, "out/tasks/x": nil})
	_ = os.RemoveAll(h.output)
	if err := deliver(0, "x"); !errors.Is(err, ErrMasterDisk) {
		t.Errorf("with the output folder gone: %v", err)
	}
}

func TestLiveLog(t *testing.T) {
	h := newFixture(t, "", nil)
	b := h.workspace(t.TempDir())
	worker := b.worker.Node.ID()
	write(t, folderOf(b), map[string][]byte{"stdout.log": []byte("0123456789")})
	if c, err := h.master.Read(t.Context(), worker, attempt(0), "stdout.log", -4, 3); err != nil || string(c.Data) != "678" || c.Offset != 6 || c.Size != 10 {
		t.Errorf("read %+v, %v", c, err)
	}
	if files, err := h.master.List(t.Context(), worker, attempt(0), "."); err != nil || len(files) != 1 || files[0].Size != 10 {
		t.Errorf("listed %+v, %v", files, err)
	}
	if _, err := h.master.Read(t.Context(), worker, attempt(0), "../../"+presenceFile, 0, 0); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("outside the folder: %v", err)
	}
}
