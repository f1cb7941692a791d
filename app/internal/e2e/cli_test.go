package e2e

import (
	"debug/elf"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"drover/app/internal/rig"
	"drover/engine/api"
)

// gated is a command that prints a line, and ends once the file "go" exists.
const gated = `command = "echo started {{index}}; until [ -e go ]; do sleep 0.05; done; echo ended"` + "\n"

func running(n int) func(rig.Run) bool {
	return func(run rig.Run) bool { return run.Counts.Running == n }
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func TestTheBinaryNeedsNoDisplayLibraries(t *testing.T) {
	f, err := elf.Open(rig.Binary(t))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	libraries, _ := f.ImportedLibraries()
	for _, name := range libraries {
		if base, _, _ := strings.Cut(name, ".so"); !slices.Contains([]string{"libc", "libm", "libdl", "libpthread", "libresolv", "librt"}, base) && !strings.HasPrefix(name, "ld-") {
			t.Errorf("it needs %s", name)
		}
	}
	if result := rig.New(t).Do(); result.Code != 1 || !strings.Contains(result.Stderr, "drover run") {
		t.Errorf("with no display: %v", result)
	}
}

func TestCommandsKeepTheirStreamsClean(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("job.toml", "command = 'echo {{index}}'\ncount = 2")
	for _, line := range []string{"version", "status", "run job.toml", "run --dry-run job.toml", "plan job.toml", "status", "status 1", "wait job",
		"report last", "why 1 0", "timeout", "timeout 1", "timeout --panel gromacs", "gpus", "workers", "panels", "panels gromacs", "doctor"} {
		args := strings.Fields(line)
		if result := r.Do(args...); result.Code != 0 || result.Stderr != "" || result.Stdout == "" || strings.Contains(result.Stdout, "\x1b") {
			t.Error(result)
		}
		result := r.Do(append(args, "--json")...)
		if result.Code != 0 || result.Stderr != "" || rig.Decode[any](t, result.Stdout) == nil {
			t.Error(result)
		}
	}
	wantText(t, r.OK("status", "--json", "1"), `"tasks":[`, `"exit_code":0`, `"gpus":[]`, `"result_bytes_in":0`)
	if out := r.OK("run", "job.toml"); !r.Exists("/dev/nvidiactl") && strings.Count(out, "driver") != 1 {
		t.Errorf("a missing driver is to be mentioned once:\n%s", out)
	}
	wantText(t, r.With("DROVER_STATS=1").Do("run", "job.toml").Stderr, "queue", "throttled")
	r.Until("drover has left no process behind", func() bool { return len(r.Processes("")) == 0 })
}

func TestBadInputExits2BeforeAnyTask(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("typo.toml", "command = 'touch ran'\n[timeouts]\nstal = '1s'")
	r.Write("glob.toml", "command = 'touch ran'\n[tasks]\nm = { glob = '*.tif' }")
	r.Write("program.toml", "\ncommand = 'no-such-program'")
	r.Write("folder.toml", "command = 'touch ran'\nworkdir = 'gone'")
	r.OK("run", "--output", "taken", "--", "true")
	for line, want := range map[string]string{
		"run typo.toml":                        `typo.toml:3: unknown timeout "stal" (did you mean "stall"?)`,
		"run glob.toml":                        "glob.toml:3: no file matches",
		"run program.toml":                     "program.toml:2: the program",
		"run folder.toml":                      "folder.toml:2: there is no folder",
		"run absent.toml":                      "absent.toml: no such file",
		"run":                                  "give one run file",
		"run --output taken -- touch ran":      "taken",
		"run --timeout task=5 -- touch ran":    "no unit",
		"run --gpu-memory lots -- touch ran":   "not a size",
		"run --set retires=1 -- touch ran":     `did you mean "retries"`,
		"run --count 10000001 -- touch ran":    "10000000",
		"run --profile nowhere -- touch ran":   "nowhere",
		"run --panel gromcas":                  `did you mean "gromacs"`,
		"run --panel gromacs --set steps=many": `field steps: "many" is not a number`,
		"run --frobnicate":                     "unknown flag",
		"stauts":                               `did you mean "status"`,
		"status 99":                            "99",
		"why 1 7":                              "no task 7",
		"cancel 1 x":                           "not a task's index",
		"timeout 1 tsak=1h":                    `did you mean "task"`,
		"worker":                               "token",
	} {
		if result := r.Do(strings.Fields(line)...); result.Code != 2 || result.Stdout != "" || !strings.Contains(result.Stderr, want) {
			t.Errorf("want exit 2 and %q: %v", want, result)
		}
	}
	if r.Exists("ran") || r.Exists("drover-runs") || len(rig.JSON[[]api.Run](r, "status")) != 1 {
		t.Error("a bad input left a run, a folder or a task's file behind")
	}
}

func TestAFailureShowsItsCauseAndRetryRunsOnlyThat(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("job.toml", `count = 3
command = '''
echo {{index}} >> ran
[ -e fixed ] && exit
case {{index}} in 1) echo the disk is on fire >&2; exit 7;; 2) kill -SEGV $$;; esac
'''`)
	result := r.Do("run", "job.toml")
	if result.Code != 1 {
		t.Fatal(result)
	}
	wantText(t, result.Stderr, "Task 1 failed", "7", "the disk is on fire", "SEGV")
	wantText(t, r.OK("why", "1", "1"), "the disk is on fire")
	r.Write("fixed", "")
	r.OK("retry", "1")
	r.OK("wait", "1")
	if got := slices.Sorted(slices.Values(strings.Fields(r.Read("ran")))); strings.Join(got, "") != "01122" {
		t.Errorf("the tasks that ran: %q", got)
	}
}

func TestCtrlCCancelsAndCleansUp(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	p := r.Start("run", "--json", "--count", "6", "--", "setsid sleep 987 & sleep 987")
	r.Until("the tasks run", func() bool { return len(r.Processes("sleep 987")) >= 8 })
	result := p.Stop(os.Interrupt)
	if run := rig.Decode[rig.Run](t, result.Stdout); result.Code != 130 || run.State != api.Cancelled || len(r.Processes("sleep 987")) > 0 {
		t.Errorf("%v\nleft: %v", result, r.Processes("sleep 987"))
	}
}

func TestARunOutlivesItsTerminal(t *testing.T) {
	t.Parallel()
	// Under nohup drover would inherit that the signal is ignored; one that is caught is not handed down.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	defer signal.Reset(syscall.SIGHUP)
	r := rig.New(t)
	p := r.Start("run", r.Write("job.toml", gated))
	r.Until("the task runs", func() bool { return len(r.Processes("until")) > 0 })
	p.Stop(syscall.SIGHUP)
	follower := r.Start("logs", "-f", "1", "0")
	r.Until("the log is followed", func() bool { return follower.Output() == "started 0\n" })
	r.Write("go", "")
	if result := follower.Wait(); result.Code != 0 || result.Stdout != "started 0\nended\n" {
		t.Error(result)
	}
	if run := rig.JSON[rig.Run](r, "wait", "1"); run.Tasks[0].Attempts != 1 {
		t.Errorf("got %+v", run.Tasks)
	}
}

func TestPauseResumeAndCancel(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	run := r.Await(r.Submit(gated+"count = 5"), "four tasks run", running(4))
	wantText(t, r.OK("why", run.Arg(), "4"), "is waiting")
	r.OK("pause", run.Arg())
	r.Await(run, "it is paused", func(run rig.Run) bool { return run.State == api.Paused })
	r.OK("cancel", run.Arg(), "3-4")
	r.OK("resume", run.Arg())
	r.Await(run, "two tasks are cancelled", func(run rig.Run) bool { return run.Counts.Cancelled == 2 })
	r.Write("go", "")
	if run = r.Wait(run); run.Counts.Succeeded != 3 || run.State == api.Succeeded {
		t.Errorf("got %+v", run)
	}
	r.OK("delete", run.Arg())
	if len(rig.JSON[[]api.Run](r, "status")) != 0 || !r.Exists(run.Output+"/report.json") {
		t.Error("delete must forget the run and keep its folder")
	}
}

func TestATerminalGetsBars(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	screen, terminal, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer screen.Close()
	shown, err := os.Create(r.Path("screen"))
	if err != nil {
		t.Fatal(err)
	}
	defer shown.Close()
	go func() { _, _ = io.Copy(shown, screen) }()
	cmd := r.With("TERM=xterm").Command("run", "--", "echo drover: progress 1/2; until [ -e go ]; do sleep 0.05; done")
	cmd.Stdout = terminal
	p := r.StartCommand(cmd)
	_ = terminal.Close()
	r.Until("half a bar is drawn", func() bool { return strings.Contains(r.Read("screen"), "[##########----------]  50% #0") })
	r.Write("go", "")
	if result := p.Wait(); result.Code != 0 {
		t.Error(result)
	}
}
