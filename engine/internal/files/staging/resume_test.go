package staging

import (
	"os"
	"path/filepath"
	"testing"

	"drover/engine/api"
	"drover/engine/internal/files/checkpoint"
)

// resume starts the attempt with that serial on a new host.
func (h *fixture) resume(serial uint32) *Workspace {
	h.t.Helper()
	h.accepted.Store(serial)
	b := h.workspace(h.t.TempDir())
	if err := b.Resume(h.t.Context(), attempt(serial), folderOf(b), checkpoint.Patterns{"*.ckpt"}); err != nil {
		h.t.Fatal(err)
	}
	return b
}

func (h *fixture) save(b *Workspace, files map[string][]byte) error {
	id := attempt(h.accepted.Load())
	write(h.t, folderOf(b), files)
	b.Vouch(id, folderOf(b))
	return b.Deliver(h.t.Context(), id, folderOf(b), false)
}

func TestABrokenDeliveryLeavesTheLastCheckpointInForce(t *testing.T) {
	h := newFixture(t, "checkpoint = true", nil)
	onMaster := filepath.Join(h.output, api.TaskDir(0))
	first := map[string][]byte{"a.ckpt": noise(1 << 20), "old.ckpt/weights": []byte("1"), "z.ckpt": []byte("1")}
	if err := h.save(h.resume(1), first); err != nil {
		t.Fatal(err)
	}

	// A folder is in the way of m.txt, so the master stops after it has replaced a.ckpt and before z.ckpt.
	write(t, onMaster, map[string][]byte{"m.txt/in the way": nil})
	b, second := h.resume(2), map[string][]byte{"a.ckpt": noise(1 << 20), "m.txt": {}, "z.ckpt": []byte("2")}
	holds(t, folderOf(b), first)
	_ = os.RemoveAll(filepath.Join(folderOf(b), "old.ckpt"))
	if h.save(b, second) == nil {
		t.Fatal("the delivery went through")
	}
	holds(t, onMaster, map[string][]byte{"a.ckpt": second["a.ckpt"], "z.ckpt": first["z.ckpt"]})
	b = h.resume(3)
	holds(t, folderOf(b), first)

	delete(second, "m.txt")
	_ = os.RemoveAll(filepath.Join(folderOf(b), "old.ckpt"))
	if err := h.save(b, second); err != nil {
		t.Fatal(err)
	}
	b = h.resume(4)
	holds(t, folderOf(b), second)
	if entries, _ := os.ReadDir(folderOf(b)); len(entries) != len(second) {
		t.Errorf("the next attempt gets %v", entries)
	}

	// A file that has not changed is sent only if the master has lost it.
	_ = os.Remove(filepath.Join(onMaster, "a.ckpt"))
	if err := h.save(b, nil); err != nil {
		t.Fatal(err)
	}
	holds(t, onMaster, second)
}

func TestALinkOutOfTheTasksFolderIsNotServed(t *testing.T) {
	h := newFixture(t, "checkpoint = true", map[string][]byte{"private": []byte("x")})
	onMaster := filepath.Join(h.output, api.TaskDir(0))
	write(t, onMaster, map[string][]byte{"7.ckpt": []byte("7")})
	_ = os.Symlink("7.ckpt", filepath.Join(onMaster, "last.ckpt"))
	_ = os.Symlink(filepath.Join(h.dir, "private"), filepath.Join(onMaster, "away.ckpt"))
	holds(t, folderOf(h.resume(1)), map[string][]byte{"last.ckpt": []byte("7"), "away.ckpt": nil})
}
