package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"drover/app/internal/rig"
	"drover/app/internal/rig/lab"
	"drover/engine/api"
	"drover/transport"
)

func saveProfile(r *rig.Rig, name, format string, args ...any) {
	r.Write(filepath.Join(r.Home, "profiles", name+".toml"), fmt.Sprintf(format, args...))
}

// sshHost returns a host that has no drover and sees none of the rig's files,
// with the profile "far" for it.
func sshHost(r *rig.Rig) (*lab.Lab, *lab.Host) {
	l := lab.New(r)
	host := l.Host("far")
	saveProfile(r, "far", "launcher = 'ssh'\nhosts = ['far']\nslots = 2\nssh_options = ['-F', %q]", host.SSH())
	return l, host.Isolate()
}

// stagedSum adds up the files that writeTerms makes.
const stagedSum = `
command = "cp {{term}} {{out}}/a.npy && cat 'common/read me' > {{out}}/seen && uname -n"
stage = ["{{term}}", "common"]
tasks = { term = { glob = "in/*.npy" } }
[[merge]]
op = "sum"
file = "a.npy"
`

func TestSSHRunWithStagedInputsAndAMerge(t *testing.T) {
	t.Parallel()
	for _, udp := range []string{"open", "dropped"} {
		t.Run("UDP "+udp, func(t *testing.T) {
			r := rig.New(t)
			_, host := sshHost(r)
			arrived := host.UDPBytes()
			if udp == "dropped" {
				host.DropUDP()
			}
			const tasks, length = 6, 100_000
			sum := writeTerms(r, tasks, length)
			r.Write("common/read me", "common text")

			run := r.Finish(stagedSum, "--profile", "far")
			expectSum(r, run, sum)
			last := filepath.Join(run.Output, api.TaskDir(tasks-1))
			if r.Stdout(run, tasks-1) != "far\n" || r.Read(last+"/seen") != "common text" || r.Exists(last+"/a.npy") {
				t.Errorf("the task printed %q and saw %q; its merge input must stay away", r.Stdout(run, tasks-1), r.Read(last+"/seen"))
			}
			if direct := arrived() > tasks*length*4; direct != (udp == "open") {
				t.Errorf("%d bytes arrived by UDP", arrived())
			}
			r.Until("nothing runs on the host", func() bool { return len(r.Processes("drover-bin")) == 0 })
			if left := host.Shell(fmt.Sprintf("cd %q/.cache/drover; find drover-launches scratch/*/runs -type f", host.Home)); left != "" {
				t.Errorf("left on the host: %s", left)
			}
		})
	}
}

// waitsForGo prints, and then runs until the file "go" is in its home folder.
const waitsForGo = `count = 2
command = 'echo begun {{index}}; until [ -e ~/go ]; do sleep 0.05; done'
`

// secretShows reports where the master's secret can be read by others.
func secretShows(r *rig.Rig, texts ...string) bool {
	token, err := transport.ParseToken(r.OK("token"))
	if err != nil {
		r.Fatal(err)
	}
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		environment := r.Read(filepath.Join(filepath.Dir(path), "environ"))
		if strings.Contains(environment, filepath.Dir(r.Home)) {
			texts = append(texts, r.Read(path), environment)
		}
	}
	all := strings.Join(append(texts, r.OK("profile", "launches")), "\n")
	return strings.Contains(all, token.Secret) || strings.Contains(all, "drover1.")
}

func TestSSHWorkerOutlivesItsTunnelAndItsMaster(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	_, host := sshHost(r)
	host.DropUDP()
	run := r.Submit(waitsForGo, "--profile", "far")
	logIsLive := func() bool { return r.Do("logs", run.Arg(), "1").Stdout == "begun 1\n" }
	r.Until("the log is live", logIsLive)
	if secretShows(r) {
		t.Error("the secret shows in a process or a log")
	}

	for _, victims := range []string{"BatchMode", "drover serve"} {
		for _, pid := range r.Processes(victims) {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		r.Until("the log is live again", logIsLive)
	}
	host.Shell(fmt.Sprintf("touch %q/go", host.Home))
	run = r.Wait(run)
	if mustSucceed(t, run, 2); run.Tasks[0].Attempts != 1 || r.Stdout(run, 0) != "begun 0\n" {
		t.Errorf("the first task is %+v, and printed %q", run.Tasks[0], r.Stdout(run, 0))
	}
}

func TestSSHWorkerComesBackAfterACutAndIsReplacedAfterACrash(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	l, host := sshHost(r)
	run := r.Await(r.Submit(waitsForGo, "--profile", "far"), "both tasks run", running(2))
	worker := r.Processes("--launch")

	r.OK("timeout", run.Arg(), "worker_lost=2s")
	l.Shell("ip link set to1 down")
	r.Await(run, "the worker is lost", running(0))
	l.Shell("ip link set to1 up")
	r.OK("timeout", run.Arg(), "worker_lost=1h")
	r.Await(run, "both tasks run again", running(2))
	if now := r.Processes("--launch"); len(now) != 1 || now[0] != worker[0] {
		t.Fatalf("the worker was %v and is %v", worker, now)
	}

	_ = syscall.Kill(worker[0], syscall.SIGKILL)
	host.Shell(fmt.Sprintf("touch %q/go", host.Home))
	mustSucceed(t, r.Wait(run), 2)
}

func TestSSHProfileTestNamesTheStepThatFailed(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	host := lab.New(r).Host("far")
	config := host.SSH()
	try := func(options, more string, code int, want ...string) {
		t.Helper()
		saveProfile(r, "far", "launcher = 'ssh'\nhosts = ['far']\nssh_options = ['-F', %q, %s]\n%s", config, options, more)
		result := r.Do("profile", "test", "far")
		if wantText(t, result.Stdout, want...); result.Code != code {
			t.Errorf("want exit status %d: %v", code, result)
		}
	}
	try("'-oUserKnownHostsFile=/dev/null'", "", 1, "FAILED  connect to far", "Host key verification failed", "check the host's key")
	try("'-oPubkeyAuthentication=no'", "", 1, "FAILED  connect to far", "Permission denied", "cannot answer a password")

	bashrc := filepath.Join(host.Home, ".bashrc")
	chatty := r.Read(bashrc)
	r.Write(bashrc, "PATH="+filepath.Dir(r.Write("other/uname", "#!/bin/sh\necho Linux ppc64le"))+":$PATH")
	try("", "", 1, "FAILED  copy drover to far", "the host is Linux ppc64le")
	r.Write(bashrc, chatty)

	try("", "setup = 'echo no such module >&2; false'", 1, "ok      copy drover to far", "FAILED  wait for the worker", "no such module")
	copies, _ := filepath.Glob(filepath.Join(host.Home, ".cache/drover/drover-bin/*/drover"))
	if len(copies) != 1 || os.Remove(copies[0]) != nil {
		t.Fatalf("the copies are %v", copies)
	}
	r.Write(copies[0], "#!/bin/sh\necho another program")
	try("", "route = 'tunnel'", 0, "ok      copy drover to far", "ok      wait for the worker")
}

func TestSSHHostsMergeAmongThemselvesAndKeepEachAttemptsLog(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	l := lab.New(r)
	config, hosts := "", []*lab.Host{l.Host("one"), l.Host("two")}
	for _, host := range hosts {
		config += r.Read(host.SSH())
		host.Isolate()
	}
	saveProfile(r, "lab", "launcher = 'ssh'\nhosts = ['one', 'two', 'three']\nslots = 1\nssh_options = ['-F', %q]", r.Write("config", config))
	sum := writeTerms(r, 4, 50_000)
	r.Write("common/read me", "")
	// Each task fails at first, and none ends before both hosts have one.
	gate := `setup = 'echo try $DROVER_ATTEMPT; until [ -e ~/go ]; do sleep 0.05; done; [ $DROVER_ATTEMPT = 2 ]'` + "\nretries = 1"
	run := r.Await(r.Submit(gate+stagedSum+"bring_back = true", "--profile", "lab"), "both hosts have a task", running(2))
	for _, host := range hosts {
		r.Write(filepath.Join(host.Home, "go"), "")
	}
	run = r.Wait(run)
	expectSum(r, run, sum)
	first := filepath.Join(run.Output, api.TaskDir(0))
	if r.Read(first+"/stdout.1.log") != "try 1\n" || r.Read(first+"/a.npy") != r.Read("in/0.npy") || run.Counters.ResultBytesIn < 4*50_000*4 {
		t.Errorf("the first attempt printed %q, and %d result bytes came in", r.Read(first+"/stdout.1.log"), run.Counters.ResultBytesIn)
	}
}

func TestAttachOverSSH(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	host := lab.New(r).Host("far")
	ssh, _ := exec.LookPath("ssh")
	r.Write("bin/ssh", fmt.Sprintf("#!/bin/sh\nexec %q -F %q \"$@\"", ssh, host.SSH()))
	r.Export("PATH=" + r.Path("bin") + ":" + os.Getenv("PATH"))
	wantText(t, r.Do("status", "--attach", "far").Stderr, "drover: not found")

	host.Shell(fmt.Sprintf("cd %q; mkdir bin; ln -s %q bin/drover", host.Home, rig.Binary(r)))
	host.Shell(fmt.Sprintf("cd %q; env -u DROVER_HOME HOME=\"$PWD\" bin/drover run --detach -- sleep 600", host.Home))
	r.OK("timeout", "--attach", "far", "1", "task=0.1s")
	wantText(t, r.Do("wait", "--attach", "far", "--json", "1").Stdout, "task timeout of 100ms")
	if runs := rig.JSON[[]api.Run](r, "status"); len(runs) > 0 {
		t.Errorf("the workstation's own master has %+v", runs)
	}
}
