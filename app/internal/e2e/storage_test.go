package e2e

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"drover/app/internal/rig"
	"drover/engine/api"
	"drover/engine/home"
)

func needRights(t *testing.T) {
	t.Helper()
	if out, err := exec.Command("unshare", "--mount", "--uts", "true").CombinedOutput(); err != nil && os.Getenv("CI") == "" {
		t.Skipf("this takes the right to mount and to make namespaces: %s", out)
	}
}

// after runs drover in namespaces of its own, after a line of shell.
func after(r *rig.Rig, line string, args ...string) *rig.Process {
	cmd := exec.Command("unshare", slices.Concat([]string{"--mount", "--uts", "sh", "-ec", line + `; exec "$@"`, "sh", rig.Binary(r)}, args)...)
	cmd.Dir, cmd.Env = r.Dir, r.Env
	return r.StartCommand(cmd)
}

// smallDisk mounts 8 MiB at dir, and returns a function that fills it up.
func smallDisk(r *rig.Rig, dir string) (fill func() (filler string)) {
	_ = os.MkdirAll(dir, 0o700)
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=8m"); err != nil {
		r.Fatal(err)
	}
	r.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
	return func() string {
		_ = os.WriteFile(dir+"/filler", make([]byte, 9<<20), 0o600)
		return dir + "/filler"
	}
}

func pausedFor(cause string) func(rig.Run) bool {
	return func(run rig.Run) bool { return run.State == api.Paused && strings.Contains(run.Reason, cause) }
}

func stateOf(r *rig.Rig) string {
	host, _ := os.Hostname()
	return home.At(r.Home, host).State
}

func TestAFullOutputDiskPausesTheRunUntilThereIsRoom(t *testing.T) {
	t.Parallel()
	needRights(t)
	r := rig.New(t).With("DROVER_SLOTS=1")
	fill := smallDisk(r, r.Path("disk"))
	run := r.Submit("count = 3\ncommand = 'echo >> starts; until [ -e go ]; do sleep 0.02; done; seq 50000'", "--output", "disk/out")
	awaitLines(r, "starts", 1)
	filler := fill()
	r.Write("go", "")
	r.Await(run, "it pauses", pausedFor("no space left"))
	_ = os.Remove(filler)
	if log := r.Stdout(wantSuccess(r, run), 0); !strings.HasSuffix(log, "\n50000\n") {
		t.Errorf("the log has %d bytes", len(log))
	}
}

func TestAFullHomeHoldsTheRunAndLosesNothing(t *testing.T) {
	t.Parallel()
	needRights(t)
	r := rig.New(t).With("DROVER_SLOTS=1")
	fill := smallDisk(r, r.Home)
	r.Serve()
	run := r.Submit(logged(40))
	awaitLines(r, "starts", 1)
	filler := fill()
	r.Write("go", "")
	r.Await(run, "it pauses", pausedFor("journal cannot be written"))
	if result := r.Do("run", "--", "true"); result.Code == 0 {
		t.Errorf("a run that cannot be recorded was taken: %s", result)
	}
	_ = os.Remove(filler)
	wantSuccess(r, run)
	wantEachOnce(r, "starts", 40)
}

func TestAnOutputFolderThatIsGonePausesTheRun(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With("DROVER_SLOTS=1")
	run := r.Submit(logged(3))
	awaitLines(r, "starts", 1)
	if err := os.Rename(run.Output, r.Path("away")); err != nil {
		t.Fatal(err)
	}
	r.Write("go", "")
	if r.Await(run, "it pauses", pausedFor("output folder")); r.Exists(run.Output) {
		t.Error("an empty folder was put in its place")
	}
	_ = os.Rename(r.Path("away"), run.Output)
	wantSuccess(r, run)
}

func TestAfterARebootTheRunIsOfferedForResuming(t *testing.T) {
	t.Parallel()
	needRights(t)
	r := rig.New(t).With("DROVER_SLOTS=1")
	r.Write("go.0", "")
	r.Write("boot", "an earlier boot\n")
	after(r, "mount --bind boot /proc/sys/kernel/random/boot_id", "run", r.Write("job.toml", logged(3)))
	awaitLines(r, "starts", 2)
	r.KillAll()
	r.Write("go", "")
	run := r.Status(runNumber(1))
	if !pausedFor("restarted")(run) || run.Counts.Succeeded != 1 {
		t.Fatalf("%+v", run)
	}
	r.OK("resume", "1")
	if wantSuccess(r, run); r.Read("starts") != "0\n1\n1\n2\n" {
		t.Errorf("the starts were %q", r.Read("starts"))
	}
}

func TestHostsThatShareAHomeLeaveEachOtherAlone(t *testing.T) {
	t.Parallel()
	needRights(t)
	r := rig.New(t)
	run := r.Submit(logged(1))
	awaitLines(r, "starts", 1)
	other := after(r, "hostname elsewhere", "run", "--json", "--", "hostname").Wait()
	if theirs := rig.Decode[rig.Run](t, other.Stdout); theirs.ID != 1 || r.Stdout(theirs, 0) != "elsewhere\n" {
		t.Errorf("the other host ran %s", other)
	}
	r.Write("go", "")
	if wantSuccess(r, run); len(rig.JSON[[]api.Run](r, "status")) != 1 {
		t.Error("this host has taken over the other's run")
	}
}

func TestADamagedJournalOpensAndSaysWhatItDropped(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Finish("command = 'true'")
	path := filepath.Join(stateOf(r), "journal")
	good := len(r.Read(path))
	r.Finish("command = 'true'")
	damaged := []byte(r.Read(path))
	clear(damaged[good+20:])
	r.Write(path, string(damaged))
	wantText(t, r.Do("status").Stderr, "dropped", "journal.damaged-")
	kept, _ := filepath.Glob(path + ".damaged-*")
	if runs := rig.JSON[[]api.Run](r, "status"); len(runs) != 1 || runs[0].State != api.Succeeded || len(kept) != 1 || r.Read(kept[0]) != string(damaged) {
		t.Errorf("runs %+v, copies %v", runs, kept)
	}
}

func TestEndedRunsLeaveTheJournalAndCanStillBeRetried(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With("PADDING=" + strings.Repeat("x", 100<<10))
	failed := r.Finish("count = 2\ncommand = 'echo {{index}} >> starts; [ {{index}} = 0 -o -e go ]'")
	for range 12 {
		r.Finish("command = 'true'")
	}
	if size := len(r.Read(stateOf(r) + "/journal")); size > 500<<10 || !r.Exists(stateOf(r)+"/history/1.gz") {
		t.Fatalf("the journal has %d bytes", size)
	}
	if task := r.Status(failed).Tasks[1]; task.State != api.Failed || *task.ExitCode != 1 {
		t.Errorf("from the archive: %+v", task)
	}
	r.Write("go", "")
	r.OK("retry", failed.Arg())
	if wantSuccess(r, failed); strings.Count(r.Read("starts"), "\n") != 3 {
		t.Errorf("the starts were %q", r.Read("starts"))
	}
}

func TestFloodsOfOutputCostNoMemory(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Serve()
	const size = 300 << 20
	run := wantSuccess(r, r.Submit("tasks.source = ['yes 12/99', 'cat /dev/zero', 'cat /dev/urandom']\ncommand = 'sh -c {{source}} | head -c "+strconv.Itoa(size)+"'"))
	for index := range run.Tasks {
		if info, err := os.Stat(filepath.Join(run.Output, api.TaskDir(index), api.StdoutLog)); err != nil || info.Size() != size {
			t.Errorf("the log of task %d: %v, %v", index, info, err)
		}
	}
	for _, pid := range r.Processes("drover") {
		peak := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindStringSubmatch(r.Read("/proc/" + strconv.Itoa(pid) + "/status"))
		if kib, _ := strconv.Atoi(peak[1]); kib<<10 > size/2 {
			t.Errorf("process %d took %d KiB", pid, kib)
		}
	}
}

func TestStateIsPrivateAndSecretsStayOutOfTheOutput(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With("API_KEY=opensesame")
	r.OK("timeout", "stall=1h")
	r.OK("timeout", "--panel", "command", "stall=2h")
	run := wantSuccess(r, r.Submit(`command = 'test -n "$API_KEY"'`))
	_ = filepath.Walk(r.Home, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %s", path, info.Mode())
		}
		return nil
	})
	_ = filepath.Walk(run.Output, func(path string, _ fs.FileInfo, _ error) error {
		if strings.Contains(r.Read(path), "opensesame") {
			t.Errorf("%s holds the secret", path)
		}
		return nil
	})
}
