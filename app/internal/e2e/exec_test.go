package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"drover/app/internal/rig"
	"drover/engine/api"
	"drover/engine/gputest"
)

func TestExecIsAsTheCommandAlone(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.GPUs(gputest.Cards(1)...)
	r.Write("plain", "echo no interpreter")
	_ = os.Chmod(r.Path("plain"), 0o755)
	for line, want := range map[string]string{
		`printf 'a\0b' | X -- cat | od -An -c | xargs`:                           "a 0 b\n",
		`X sh -c 'echo out; echo err >&2; exit 7' 2>&1; echo $?`:                 "out\nerr\n7\n",
		`X sh -c 'echo $CUDA_VISIBLE_DEVICES $PWD' 2>/dev/null`:                  "0 " + r.Dir + "\n",
		`X --gpus 0 -- sh -c 'echo "<$CUDA_VISIBLE_DEVICES>"; exit 75'; echo $?`: "<>\n75\n",
		`X cat <(echo inherited)`:                                                "inherited\n",
		`X yes | head -1; echo ${PIPESTATUS[0]}`:                                 "y\n141\n",
		`X seq 300000 | tail -1`:                                                 "300000\n",
		`X sh -c '(flock gate true; echo late) &' | cat`:                         "late\n",
		`X nothing-here 2>/dev/null; echo $?; X ./plain`:                         "127\nno interpreter\n",
		`X --gpus 3 true 2>&1 | grep -c 'needs 3 GPUs'`:                          "1\n",
	} {
		script := `cd "$1"; X() { "$0" exec "$@"; }; ` + line
		if got := r.StartCommand(r.Program("bash", "-c", script, rig.Binary(r), r.Dir)).Wait(); got.Stdout != want {
			t.Errorf("%s: want %q, got %v", line, want, got)
		}
	}
	left, _ := filepath.Glob(stateOf(r) + "/exec/*")
	if r.Exists("drover-runs") || len(left) > 0 {
		t.Errorf("it has left %q and %q", tree(r, r.Dir), left)
	}
}

func TestExecHasTheTerminalAndGetsCtrlCOnce(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	cmd := r.Command("exec", "--", "python3", "-c", `
import os, signal, sys
heard = []
signal.signal(signal.SIGINT, lambda *_: heard.append(1))
print("ready", sys.stdin.isatty(), sys.stdout.isatty(), os.get_terminal_size().columns, flush=True)
print("drover: progress 1/4", flush=True)
typed = input()
print("heard", len(heard), typed, flush=True)
signal.signal(signal.SIGINT, signal.SIG_DFL)
os.kill(os.getpid(), signal.SIGINT)`)
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 20, Cols: 77})
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	lines := bufio.NewReader(terminal)
	if first, _ := lines.ReadString('\n'); first != "ready True True 77\r\n" && !strings.HasPrefix(first, "drover: waiting") {
		t.Errorf("it printed %q", first)
	}
	hasBar := func(run rig.Run) bool { return run.Progress != nil && *run.Progress == 0.25 }
	r.Await(runNumber(1), "its bar shows", hasBar)
	_, _ = terminal.WriteString("\x03")
	r.Await(runNumber(1), "a second Ctrl-C would have come", func(run rig.Run) bool { return run.Tasks[0].Elapsed > 1.5 })
	_, _ = terminal.WriteString("typed\n")
	rest, _ := io.ReadAll(lines)
	_ = cmd.Wait()
	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != syscall.SIGINT || !strings.Contains(string(rest), "heard 1 typed") {
		t.Errorf("it ended as %v, after %q", cmd.ProcessState, rest)
	}
}

func TestExecFreesTheCardHoweverItEnds(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.GPUs(gputest.Cards(1)...)
	r.Serve()
	id := 0
	hold := func(state api.State) (*rig.Process, rig.Run) {
		id++
		p := r.Start("exec", "--", "sh", "-c", `trap 'echo term; exit 5' TERM; echo up; while sleep 0.05; do :; done # holder`)
		p.Until("it is "+string(state), func() bool {
			runs := rig.JSON[[]api.Run](r, "status")
			return len(runs) == id && runs[0].State == state && (state == api.Waiting || p.Output() != "")
		})
		return p, runNumber(id)
	}
	first, run := hold(api.Running)
	second, queued := hold(api.Waiting)
	second.Stop(syscall.SIGKILL)
	if got := r.Wait(queued); got.State != api.Cancelled {
		t.Errorf("%+v", got)
	}
	first.Stop(syscall.SIGKILL)
	r.Wait(run)
	r.Until("the command has gone with its caller", func() bool { return len(r.Processes("# holder")) == 0 })

	p, _ := hold(api.Running)
	if got := p.Stop(syscall.SIGTERM); got.Code != 5 || got.Stdout != "up\nterm\n" {
		t.Error(got)
	}
	p, run = hold(api.Running)
	r.OK("cancel", run.Arg())
	if got := p.Wait(); got.Code != 5 {
		t.Error(got)
	}
	wantText(t, r.Do("retry", run.Arg()).Stderr, "only its caller")
}

func TestSnakemakeGetsACardForEachJob(t *testing.T) {
	t.Parallel()
	rig.Need(t, "snakemake")
	r := rig.New(t)
	r.GPUs(gputest.Cards(2)...)
	putDroverOnPath(r)
	r.Export("XDG_CACHE_HOME=" + r.Path("cache"))
	// mkdir fails if another job has the card.
	r.Write("job.sh", `#!/bin/sh -e
mkdir "card$CUDA_VISIBLE_DEVICES"; echo "$1 on $CUDA_VISIBLE_DEVICES"; sleep 0.2; rmdir "card$CUDA_VISIBLE_DEVICES"; exit $2`)
	r.Write("Snakefile", `
rule all:
    input: expand("out/{n}", n=range(20))
rule work:
    output: "out/{n}"
    shell: "s=0; drover exec -- ./job.sh {wildcards.n} $(({wildcards.n} % 3)) > {output} || s=$?; echo $s >> {output}"
`)
	r.Tool("snakemake", "-j", "8", "--quiet", "-d", r.Dir, "-s", r.Path("Snakefile"))
	cards := map[string]bool{}
	for n := range 20 {
		got := strings.Fields(r.Read(fmt.Sprint("out/", n)))
		if len(got) != 4 || got[0] != fmt.Sprint(n) || got[3] != fmt.Sprint(n%3) {
			t.Fatalf("job %d wrote %q", n, got)
		}
		cards[got[2]] = true
	}
	if len(cards) != 2 {
		t.Errorf("the jobs ran on %v", cards)
	}
}

func TestTheManualsPythonExample(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	putDroverOnPath(r)
	_, script, _ := strings.Cut(r.Read(rig.Root(t)+"/docs/scripting.md"), "# drive.py")
	script, _, _ = strings.Cut(script, "```")
	wantText(t, r.Tool("env", "-C", r.Dir, "python3", "-c", script), "the best x is 0")
}
