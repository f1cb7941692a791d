package e2e

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"drover/app/internal/rig"
	"drover/engine/api"
	"drover/engine/gputest"
)

func sha(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func TestTheReportSaysWhichCodeRan(t *testing.T) {
	rig.Need(t, "git")
	t.Parallel()
	r := rig.New(t)
	r.GPUs(gputest.Cards(1)...)
	git := func(args ...string) string {
		return r.Tool("git", append([]string{"-C", r.Dir, "-c", "user.name=t", "-c", "user.email=t@example.org"}, args...)...)
	}
	r.Write("train.sh", "echo committed\n")
	r.Write("touched.txt", "same")
	git("init", "-q")
	git("add", ".")
	git("commit", "-qm", "First")
	finish := func(runFile string) rig.Run { return rig.JSON[rig.Run](r, "report", r.Finish(runFile).Arg()) }
	clean := finish("command = 'sh train.sh'")
	if want := []api.Checkout{{Dir: r.Dir, Commit: git("rev-parse", "HEAD")}}; !reflect.DeepEqual(clean.Code.Checkouts, want) {
		t.Errorf("the checkouts are %+v, want %+v", clean.Code.Checkouts, want)
	}

	// Task 3 edits the script. With one card, the tasks run one after another.
	const before, after = "echo before\n", "echo after!\n"
	r.Write("train.sh", before)
	r.Write("touched.txt", "same")
	r.Write("new.sh", "#!/bin/sh\n[ $DROVER_INDEX != 3 ] || echo 'echo after!' > train.sh\n")
	run := r.Finish("count = 6\nstrict = true\ncommand = 'sh train.sh; ./new.sh'")
	mustSucceed(t, run, 6)
	warning := fmt.Sprintf("train.sh changed during the run: tasks 0-3 ran version %.8s, and tasks 4-5 ran version %.8s",
		sha(before), sha(after))
	if run.Warning != warning || clean.Warning != "" {
		t.Errorf("the warnings are %q and %q", clean.Warning, run.Warning)
	}
	want := api.Code{
		Checkouts: []api.Checkout{{
			Dir: r.Dir, Commit: git("rev-parse", "HEAD"), Changed: []string{"new.sh", "train.sh"}, Diff: "uncommitted.diff",
		}},
		Scripts: []api.Script{
			{Path: r.Path("train.sh"), SHA256: sha(before), Tasks: "0-3"},
			{Path: r.Path("new.sh"), SHA256: sha(r.Read("new.sh")), Tasks: "0-5"},
			{Path: r.Path("train.sh"), SHA256: sha(after), Tasks: "4-5"},
		},
		Drivers: []string{"1.2.3"},
	}
	if saved := rig.Decode[rig.Run](t, r.Read(run.Output+"/report.json")); !reflect.DeepEqual(saved.Code, want) {
		t.Errorf("report.json has %+v, want %+v", saved.Code, want)
	}
	r.KillAll()
	text := r.OK("report", run.Arg())
	wantText(t, text, warning, "commit "+want.Checkouts[0].Commit[:12], sha(after)[:12], "tasks: 4-5", "1.2.3")

	// The commit and the diff together give the code as it was submitted.
	git("clone", "-q", ".", "again")
	git("-C", "again", "apply", run.Output+"/uncommitted.diff")
	if r.Read("again/train.sh") != before || r.Read("again/new.sh") != r.Read("new.sh") {
		t.Errorf("the diff is:\n%s", r.Read(run.Output+"/uncommitted.diff"))
	}

	r.Write("touched.txt", strings.Repeat("a long change\n", 1<<19))
	large := finish("command = 'true'")
	wantText(t, fmt.Sprint(large.Code.Checkouts), "larger than 4 MiB")
	if size := len(r.Read(large.Output + "/uncommitted.diff")); size > 5<<20 {
		t.Errorf("the diff has %d bytes", size)
	}
}
