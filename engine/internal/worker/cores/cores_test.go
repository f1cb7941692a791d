package cores

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// twoSockets has the physical cores 0 to 3, whose second threads are 4 to 7. GPU-b is on the second socket.
func twoSockets(t *testing.T) Topology {
	files := map[string]string{
		"proc/driver/nvidia/gpus/0000:AF:00.0/information": "Model: \t\t Card\nGPU UUID: \t GPU-b\n",
		"sys/bus/pci/devices/0000:af:00.0/local_cpulist":   "2-3,6-7\n",
	}
	for core := range 8 {
		files[fmt.Sprintf("sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", core)] = fmt.Sprintf(
			"%d,%d\n", core%4, core%4+4)
	}
	root := t.TempDir()
	for name, text := range files {
		path := filepath.Join(root, name)
		if os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, []byte(text), 0o644) != nil {
			t.Fatal("cannot write", path)
		}
	}
	return Topology(root)
}

func TestTwoWorkersPinWholeCoresNearTheGPU(t *testing.T) {
	host := twoSockets(t)
	open := func(list string) *Pins {
		p, err := OpenPins(host, Parse(list))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = p.Close() })
		return p
	}
	a, b := open("0-7"), open("0-7")
	take := func(p *Pins, n int, gpu, want string) {
		t.Helper()
		if got, err := p.Take(n, []string{gpu}); !slices.Equal(got, Parse(want)) || (err == nil) != (want != "") {
			t.Fatalf("got %v and %v, want %s", got, err, want)
		}
	}
	take(a, 1, "GPU-b", "2")
	take(b, 2, "GPU-b", "3,7")
	take(a, 2, "GPU-unknown", "0,4")
	take(b, 4, "GPU-b", "")
	take(b, 2, "GPU-b", "1,6")
	if got := a.Unpinned(a.Others()); !slices.Equal(got, Set{5}) {
		t.Error(got)
	}
	a.Release(Set{2})
	_ = b.Close()
	take(open("0-3"), 3, "GPU-b", "1-3")
}

func FuzzParse(f *testing.F) {
	f.Add("0-3,8,10-9999999999\n")
	f.Fuzz(func(t *testing.T, list string) {
		if set := Parse(list); !slices.IsSorted(set) || len(set) > most {
			t.Error(set)
		}
	})
}
