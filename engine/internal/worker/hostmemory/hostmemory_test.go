package hostmemory

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const (
	mib     = 1 << 20
	meminfo = "MemTotal:       67108864 kB\nMemFree:   1 kB\nMemAvailable:   33554432 kB\n"
	mounts  = "30 24 0:26 / /sys/fs/cgroup/unified rw shared:4 - cgroup2 cgroup2 rw\n" +
		"31 24 0:27 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu\n" +
		"32 24 0:28 /docker /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"
)

func TestLimits(t *testing.T) {
	const host, v1, v2 = "the host's memory 65536 30720", "sys/fs/cgroup/memory/", "sys/fs/cgroup/unified/"
	size := func(n int) string { return fmt.Sprintln(n * mib) }
	for name, c := range map[string]struct {
		files, env map[string]string
		want       string
		kills      int64
	}{
		"a plain host": {files: map[string]string{"proc/vmstat": "pgfault 9\noom_kill 3\n"}, want: host, kills: 3},
		"ZFS": {files: map[string]string{
			"proc/spl/kstat/zfs/arcstats": "c_min    4    " + size(4) + "size     4    " + size(44),
		}, want: "the host's memory 65536 30760"},
		"version 2, limited further up": {files: map[string]string{
			"proc/self/cgroup": "0::/job/step\n", "proc/vmstat": "oom_kill 3\n",
			v2 + "job/step/memory.max": "max\n", v2 + "job/step/memory.events": "oom 5\noom_kill 1\noom_group_kill 0\n",
			v2 + "job/memory.max": size(8000), v2 + "job/memory.high": size(4000), v2 + "job/memory.current": size(3900),
			v2 + "job/memory.stat": "file 1\ninactive_file " + size(2000) + "active_file " + size(900),
		}, env: map[string]string{"SLURM_MEM_PER_NODE": "4000"}, want: host + "; its cgroup's limit 4000 2800", kills: 1},
		"version 1, in a container": {files: map[string]string{
			"proc/self/cgroup":           "4:memory:/docker/a\n1:cpu:/\n0::/\n",
			v1 + "memory.limit_in_bytes": "9223372036854771712\n", v1 + "a/memory.limit_in_bytes": size(4000),
			v1 + "a/memory.usage_in_bytes": size(2000), v1 + "a/memory.stat": "total_inactive_file " + size(1000),
			v1 + "a/memory.oom_control": "oom_kill_disable 0\nunder_oom 0\noom_kill 2\n",
		}, want: host + "; its cgroup's limit 4000 2800", kills: 2},
		"Slurm without cgroups": {
			env:  map[string]string{"SLURM_MEM_PER_CPU": "1000", "SLURM_CPUS_ON_NODE": "4", "DROVER_MEMORY": "1 GiB"},
			want: host + "; Slurm's limit 4000 3800; DROVER_MEMORY 1024 1024",
		},
		"Slurm that does not count memory": {env: map[string]string{"SLURM_MEM_PER_NODE": "1"}, want: host},
		"switched off":                     {env: map[string]string{"DROVER_MEMORY": "off"}},
	} {
		root := t.TempDir()
		write := func(path, text string) {
			path = filepath.Join(root, path)
			if os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, []byte(text), 0o644) != nil {
				t.Fatal("cannot write", path)
			}
		}
		write("proc/meminfo", meminfo)
		write("proc/self/mountinfo", mounts)
		for path, text := range c.files {
			write(path, text)
		}
		h, err := Open(root, func(name string) string { return c.env[name] })
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, l := range h.Limits() {
			got = append(got, fmt.Sprint(l.Name, " ", l.Total/mib, l.Free/mib))
		}
		if strings.Join(got, "; ") != c.want || h.Kills() != c.kills {
			t.Errorf("%s: %q, and %d kills", name, got, h.Kills())
		}
	}
	if _, err := Open(t.TempDir(), func(string) string { return "much" }); err == nil {
		t.Error("DROVER_MEMORY=much is accepted")
	}
}

func TestAFastAllocatorIsCaughtBeforeTheReserve(t *testing.T) {
	before, now := newLimit("", "", 1000*mib, 300*mib), newLimit("", "", 1000*mib, 200*mib)
	if !now.Short(before, 20*time.Millisecond) || now.Short(before, time.Second) {
		t.Error("the rate does not count")
	}
	if wait := now.Wait(2); wait > 50*time.Millisecond || newLimit("", "", 1<<36, 1<<35).Wait(64) < time.Second {
		t.Error("the wait does not follow what is free:", wait)
	}
}

func TestVictim(t *testing.T) {
	for name, c := range map[string]struct {
		tasks []Task
		want  int
	}{
		"the newest":               {[]Task{{500, true}, {300, false}, {100, false}}, 2},
		"not one that is tiny":     {[]Task{{500, true}, {300, false}, {1, false}}, 1},
		"never the only one":       {[]Task{{990, true}}, -1},
		"none if that cannot help": {[]Task{{990, true}, {2, false}, {2, false}}, -1},
		"one of many small ones":   {[]Task{{6, true}, {6, false}, {6, false}}, 2},
	} {
		if got := newLimit("", "", 1000, 0).Victim(c.tasks); got != c.want {
			t.Errorf("%s: got %d", name, got)
		}
	}
}

func TestEachKillExplainsOneRecentDeath(t *testing.T) {
	start, k := time.Now(), NewKills(7)
	k.Note(9, start.Add(time.Second))
	if k.Since(start.Add(2*time.Second), true) {
		t.Error("a kill explains the death of a task that started later")
	}
	if first, second, third := k.Since(start, true), k.Since(start, true), k.Since(start, true); !first || !second || third {
		t.Error("two kills do not explain exactly two deaths")
	}
	k.Note(10, start.Add(time.Second))
	if k.Note(10, start.Add(time.Minute)); k.Since(start, true) {
		t.Error("an old kill explains a death")
	}
}

func FuzzKernelFiles(f *testing.F) {
	f.Add(meminfo, "MemTotal")
	f.Add("4:memory:/docker/a\n0::/\n", mounts)
	f.Fuzz(func(t *testing.T, a, b string) {
		if n, _ := numbers(a).find(b); n < 0 || n > unlimited {
			t.Error(n)
		}
		if mount, below, _ := locateCgroup(a, b); mount != "" && !filepath.IsLocal(below) {
			t.Error(below)
		}
	})
}
