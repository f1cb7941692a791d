package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"drover/app/internal/rig"
	"drover/engine/api"
)

// judgedItems has three steps for files that hold a number each. Every start is noted in the file "starts".
const judgedItems = `
resources.gpus = 0
setup = 'echo "$DROVER_STEP:$DROVER_INDEX" >> starts'

[tasks]
item = { glob = "in/*" WATCH }

[[step]]
name    = "read"
command = 'n=$(< {{item}}); [ "$n" != bad ]; echo "$n" > {{out}}/n'

[[step]]
name    = "judge"
command = 'echo "drover: metric size=$(< {{read.out}}/n)"'
keep    = "size < 6"

[[step]]
name    = "double"
command = 'echo $((2 * $(< {{read.out}}/n))) > {{out}}/n'

[[step]]
name    = "list"
per     = []
command = 'while read -r d; do cat "$d/n"; done < {{double.list}} | xargs > {{out}}/all'
`

func itemsOf(r *rig.Rig, numbers ...string) {
	for i, n := range numbers {
		r.Write(fmt.Sprint("in/", i), n)
	}
}

// takeStarts returns the tasks that have started since the last call, sorted.
func takeStarts(r *rig.Rig) string {
	starts := strings.Fields(r.Read("starts"))
	r.Write("starts", "")
	slices.Sort(starts)
	return strings.Join(starts, " ")
}

func wantListed(r *rig.Rig, run rig.Run, all, starts string) {
	r.Helper()
	if got, started := r.Read(run.Output+"/steps/list/0/all"), takeStarts(r); got != all+"\n" || started != starts {
		r.Fatalf("the list is %q after the starts %q, want %q after %q: %+v", got, started, all, starts, r.Status(run))
	}
}

func TestItemsGoThroughStepsAndAreJudgedAgain(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	itemsOf(r, "1", "9", "bad")
	run := r.Finish(strings.Replace(judgedItems, "WATCH", "", 1))
	if want := (api.Counts{Total: 10, Succeeded: 4, Failed: 1, Cancelled: 3, Rejected: 2}); run.Counts != want {
		t.Fatalf("%+v", run)
	}
	wantText(t, r.OK("why", "1", "judge:1"), "rejected", "size = 9, and keep asks for size < 6")
	wantText(t, r.OK("why", "1", "list:0"), "partial = true")
	wantText(t, r.OK("why", "1", "2"), "Task read:2", "failed")
	wantText(t, r.OK("logs", "1", "judge:0"), "size=1")
	takeStarts(r)

	r.Write("in/2", "3")
	r.OK("retry", "1")
	wantListed(r, r.Wait(run), "2 6", "double:2 judge:2 list:0 read:2")
	wantText(t, r.OK("set", "1", "step.judge.keep=size < 2"), "rejects 1 task more")
	wantListed(r, r.Wait(run), "2", "list:0")
	r.OK("set", "1", "step.judge.keep=size < 10")
	wantListed(r, r.Wait(run), "2 18 6", "double:1 list:0")
	r.Write("more/3", "4")
	r.OK("add", "1", "item=more/*")
	run = r.Wait(run)
	wantListed(r, run, "2 18 6 8", "double:3 judge:3 list:0 read:3")

	if steps := run.Steps.All(); len(steps) != 4 || steps[1].Counts.Succeeded != 4 || run.Tasks[4].Step != "judge" {
		t.Errorf("%+v", run)
	}
	wantText(t, r.OK("table", "1", "--csv"), "size", "in/1,9")
	if next := r.Finish("command = 'true'"); next.ID != 2 || len(rig.JSON[[]api.Run](r, "status")) != 2 {
		t.Errorf("the next run is %d", next.ID)
	}
}

func TestAMissingMetricFailsTheTaskByName(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	run := r.Finish(`command = "echo x >> starts; echo drover: metric size={{index}} | tee {{out}}/{{index}}.txt"
count = 2
keep = "sise < 1"
collect = true`)
	wantText(t, run.Tasks[0].Reason, `the metric "sise"`, `did you mean "size"`)
	r.OK("set", "1", "keep=size < 1")
	run = r.Wait(run)
	if run.State != api.Succeeded || run.Counts.Rejected != 1 || takeStarts(r) != "x x" {
		t.Errorf("%+v", run)
	}
	r.OK("set", "1", "keep=size > 0")
	if run = r.Wait(run); r.Exists(run.Output+"/collected/0.txt") || !r.Exists(run.Output+"/collected/1.txt") {
		t.Errorf("collected: %q", tree(r, run.Output+"/collected"))
	}
}

func TestAListGrowsWhileItemsArrive(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	itemsOf(r, "1", "bad", "2")
	master := r.Serve()
	run := r.Submit(strings.Replace(judgedItems, "WATCH", `, watch = true, settle = "0.1s"`, 1) + "every = 2\npartial = true")
	holds := func(want string) {
		r.Until("the list is "+want, func() bool { return r.Read(run.Output+"/steps/list/0/all") == want+"\n" })
	}
	holds("2 4")
	master.Stop(syscall.SIGKILL)
	r.Serve()
	itemsOf(r, "1", "bad", "2", "3", "8", "4")
	r.Await(run, "all are judged", func(run rig.Run) bool { return run.Steps.All()[2].Counts.Succeeded == 4 })
	r.OK("set", "1", "step.judge.keep=size > 1")
	r.Write("in/6", "5")
	r.OK("stop-watching", "1")
	run = r.Wait(run)
	holds("4 6 16 8 10")
	if run.Counts.Failed != 1 || run.Steps.All()[3].State != api.Succeeded {
		t.Errorf("%+v", run)
	}
}

func TestFilesFollowAnItemToOtherHosts(t *testing.T) {
	t.Parallel()
	needRights(t)
	r := rig.New(t)
	saveRow(r, "term.npy", []float32{2})
	r.Serve("--no-local-worker")
	token := r.Write(r.Home+"/token", r.OK("token"))
	for _, host := range []string{"near", "far"} {
		after(r, "mount -t tmpfs none "+r.Dir, "worker", "--join", token, "--host-id", host, "--slots", "2")
	}
	run := r.Finish(`
stage = ["term.npy"]
[tasks]
image = ["a", "b"]
part  = { split = [1, 6], blocks = 3 }
[[step]]
name    = "search"
command = "cp term.npy {{out}}/a.npy; echo {{image}}{{first}}-{{last}} > {{out}}/did"
[[step]]
name    = "check"
gang    = 2
command = "[ $RANK = 1 ] || cp {{search.out}}/* {{out}}"
[[step]]
name    = "finish"
per     = ["image"]
merge   = [{ op = "sum", file = "a.npy" }]
command = "cp {{merged}}/a.npy {{out}}/sum.npy; sed 's,$,/did,' {{search.list}} | xargs cat | xargs"
`)
	wantHealthy(r, run)
	did, sum := r.OK("logs", "1", "finish:1"), loadPlane(t, run.Output+"/steps/finish/1/sum.npy")
	if did != "b1-2 b3-4 b5-6\n" || !slices.Equal(sum, []float64{6}) {
		t.Errorf("it gathered %q, with the sum %v", did, sum)
	}
}

func TestLaterStepsGoFirstAndAStoppedItemIsLeftOut(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	gate := r.Gate("gate")
	run := r.Submit(`max_running = 1
count = 3
command = "flock --shared gate true; echo $DROVER_STEP{{index}} >> order; sleep 0.15"
step = [{ name = "a" }, { name = "b" }, { name = "c", per = [], command = "wc -l < {{b.list}} >> order" }]`)
	r.OK("stop", "1", "1")
	wantText(t, r.OK("why", "1", "b:2"), "waits for a:2")
	gate.Close()
	if run = r.Wait(run); run.State != api.Succeeded || r.Read("order") != "a0\nb0\na2\nb2\n2\n" {
		t.Errorf("the order was %q in %+v", r.Read("order"), run)
	}
}

func TestRedoSaysWhatChangedAndKeepsWhatItReplaces(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	itemsOf(r, "1", "2")
	r.Write("work.sh", `echo "$1" >> starts; cat "$2" >> "$3/result"`)
	const text = "command = 'sh work.sh {{index}} {{item}} {{out}}'\ntasks.item = { glob = 'in/*' }\n"
	run := r.Finish(text + "final = 'echo final >> starts'")
	takeStarts(r)
	redo := func(starts string, args ...string) string {
		t.Helper()
		said := r.OK(append([]string{"redo", "1"}, args...)...)
		if got := takeStarts(r); got != starts {
			t.Fatalf("%q started, want %q: %s", got, starts, said)
		}
		return said
	}
	r.Write("in/0", "1")
	wantText(t, redo(""), "up to date")
	redo("", r.Write("job.toml", "# a comment\n"+text+"final = 'echo final >> starts'\ntimeouts.task = '1h'\ncpus = 2"))
	r.Write("in/1", "7")
	r.Write("in/2", "3")
	wantText(t, redo("", "--dry-run"), "Runs 2 tasks, in about", "task 1: its input file changed", "task 2: it has not run yet")
	redo("1 2 final")
	if now, old := r.Read(run.Output+"/tasks/1/result"), r.Read(run.Output+"/replaced/tasks/1.1/result"); now != "7" || old != "2" {
		t.Errorf("the result is %q, and was %q", now, old)
	}
	r.Write("work.sh", r.Read("work.sh")+"; true")
	wantText(t, redo("0 1 2 final", "--keep-files"), "work.sh changed")
	if got := r.Read(run.Output + "/tasks/1/result"); got != "77" {
		t.Errorf("with --keep-files the result is %q", got)
	}
	redo("again", "--set", "final=echo again >> starts")
}

func TestAResultFromBeforeAndAfterAChangeIsDoubtedAndRedone(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*rig.Rig){
		"its command changed":            func(r *rig.Rig) { r.OK("set", "1", "rate=2") },
		"its script or an input changed": func(r *rig.Rig) { r.Write("work.sh", r.Read("work.sh")+"\n:") },
	} {
		r := rig.New(t)
		r.Write("work.sh", `trap 'echo $1 >> $2/state; exit' TERM; touch up; until [ -e go ]; do sleep 0.05; done; echo $1 >> $2/state`)
		run := r.Submit("command = 'sh work.sh {{rate}} {{out}}'\nvalues.rate = 1\ncheckpoint = true\nfinal = 'sh last.sh'")
		r.Write("last.sh", "echo one > last")
		r.Until("it runs", func() bool { return r.Exists("up") })
		r.OK("pause", "1", "--release")
		r.Await(run, "it has saved", func(run rig.Run) bool { return run.Counts.Running == 0 })
		change(r)
		r.Write("go", "")
		r.OK("resume", "1")
		wantText(t, r.Wait(run).Tasks[0].Warning, "went on from a checkpoint after "+name)
		r.OK("redo", "1")
		if run = r.Status(run); run.Counts.Warned > 0 || run.Warning != "" || len(r.Read(run.Output+"/tasks/0/state")) != 2 {
			t.Errorf("after the redo: %+v", run)
		}
		r.Write("last.sh", "echo two > last")
		_ = os.Chtimes(r.Path("last.sh"), time.Time{}, time.Now())
		r.OK("redo", "1")
		wantText(t, r.Read("last"), "two")
	}
}
