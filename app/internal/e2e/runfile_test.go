package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"drover/app/internal/rig"
	"drover/engine/api"
	"drover/engine/runfile"
)

func mustSucceed(t *testing.T, run rig.Run, tasks int) {
	t.Helper()
	if run.State != api.Succeeded || len(run.Tasks) != tasks {
		t.Fatalf("want %d tasks that succeed, got %+v", tasks, run)
	}
}

func TestFileNamesArriveAsTheyAre(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	names := []string{"$(touch ran)", "-n", "a b", "it's \"x\"", "line\nbreak", "{{index}}", "\xe9*"}
	for _, name := range names {
		r.Write("in/"+name, name)
	}
	for _, command := range []string{`'''cat {{f}} "{{f}}" '{{f}}' '''`, `'''true; cat {{f}} "{{f}}" '{{f}}' '''`, `["cat", "{{f}}", "{{f}}", "{{f}}"]`} {
		run := r.Finish("tasks.f.glob = 'in/*'\ncommand = " + command)
		mustSucceed(t, run, len(names))
		for i, name := range names {
			if got := r.Stdout(run, i); got != strings.Repeat(name, 3) || r.Exists("ran") {
				t.Errorf("%s: %q arrived as %q", command, name, got)
			}
		}
	}
}

func TestWhatATaskSeesAndWhatIsKept(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With("API_KEY=hunter2")
	run := r.Finish(`
setup   = "export FROM_SETUP=1"
command = 'read -r answer; echo $answer ${#API_KEY} $FROM_SETUP $N $DROVER_INDEX/$DROVER_COUNT $DROVER_ATTEMPT "[$CUDA_VISIBLE_DEVICES]"; [ $DROVER_ATTEMPT = 2 ] && touch $DROVER_OUT/done'
stdin   = "{{n}}\n"
env     = { N = "n={{n}}" }
outputs = ["{{out}}/done"]
retries = 1
tasks.n = [1]`, "--set", "n=0.10,1e-3")
	mustSucceed(t, run, 2)
	if got := r.Stdout(run, 1); got != "1e-3 7 1 n=1e-3 1/2 2 []\n" {
		t.Errorf("the task printed %q", got)
	}
	if strings.Contains(r.Read(run.Output+"/run.toml")+r.Read(run.Output+"/report.json"), "hunter2") {
		t.Error("a secret from the environment is in the output folder")
	}
	again := rig.JSON[rig.Run](r, "run", run.Output+"/run.toml")
	if r.Stdout(again, 1) != r.Stdout(run, 1) || again.Output == run.Output {
		t.Errorf("run.toml gave %+v", again)
	}
	if missing := r.Finish("command = 'true'\noutputs = 'absent.mrc'"); !strings.Contains(missing.Tasks[0].Reason, "absent.mrc") {
		t.Errorf("got %+v", missing.Tasks)
	}
}

func TestWatchAndCollect(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	const job = `
command = "cp {{f}} {{out}}/{{f.stem}}.out; echo {{f.stem}} >> ran"
outputs = ["{{out}}/{{f.stem}}.out"]
collect = { dir = "flat", skip_existing = true }
tasks.f = { glob = "in/*.tif", watch = true, settle = "200ms" }`
	r.Write("in/a.tif", "a")
	run := r.Await(r.Submit(job), "the first file is done", func(run rig.Run) bool { return run.Counts.Succeeded == 1 })
	if err := os.Rename(r.Write("b.part", "b"), r.Path("in/b.tif")); err != nil {
		t.Fatal(err)
	}
	r.Await(run, "the new file is done", func(run rig.Run) bool { return run.Counts.Succeeded == 2 })
	r.OK("stop-watching", run.Arg())
	mustSucceed(t, r.Wait(run), 2)

	r.Write("in/c.tif", "c")
	mustSucceed(t, r.Finish(job, "--set", "f.watch=500ms"), 3)
	r.Write("in/d.tif", "d")
	mustSucceed(t, r.Finish(job, "--set", "f.watch=false"), 4)
	if got := r.Read("ran") + r.Read("flat/a.out") + r.Read("flat/c.out") + r.Read("flat/d.out"); got != "a\nb\nc\nd\nacd" {
		t.Errorf("got %q", got)
	}
	clash := r.Finish("command = 'echo {{index}} > {{out}}/same'\ncount = 2\ncollect = true")
	if clash.State != api.Failed || !strings.Contains(r.OK("report", clash.Arg()), "collected/same exists already") {
		t.Errorf("a clash gave %+v", clash)
	}
}

func TestAfterAndFinal(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	first := r.Submit("name = 'prepare'\ncount = 2\ncommand = 'until [ -e go ]; do sleep 0.05; done; mkdir -p made; echo {{index}} > made/{{index}}.txt'")
	second := r.Submit(`
after   = "prepare"
command = "cp {{f}} {{out}}/copy"
final   = "cat {{out}}/tasks/*/copy > all.txt"
tasks.f = { glob = "made/*.txt" }`)
	if second = r.Status(second); second.State != api.Waiting || !strings.Contains(second.Reason, first.Arg()) {
		t.Errorf("before the first run has ended: %+v", second)
	}
	r.Write("go", "")
	mustSucceed(t, r.Wait(second), 2)
	if got := r.Read("all.txt"); got != "0\n1\n" {
		t.Errorf("the final step wrote %q", got)
	}
	failed := r.Finish("command = 'true'\nfinal = 'echo no luck >&2; exit 4'")
	if failed.State != api.Failed || !strings.Contains(failed.Reason, "final") {
		t.Errorf("a final step that fails: %+v", failed)
	}
	if blocked := r.Finish("command = 'touch ran'\nafter = " + failed.Arg()); blocked.State == api.Succeeded || r.Exists("ran") {
		t.Errorf("after a failed run: %+v", blocked)
	}
}

func TestASplitCoversItsRangeOnce(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	run := r.Finish("command = 'seq {{first}} {{last}}'\ntasks.items.split = [1, 1000]")
	var items []string
	for _, task := range run.Tasks {
		items = append(items, strings.Fields(r.Stdout(run, task.Index))...)
	}
	slices.Sort(items)
	if len(items) != 1000 || len(slices.Compact(items)) != 1000 || len(run.Tasks) < 4 {
		t.Errorf("%d tasks did %d items", len(run.Tasks), len(items))
	}
	wantText(t, r.OK("report", run.Arg()), "..1000")
}

// A block that starts with its file's name is run. Any other that has a
// command may name programs and files that exist only in the reader's lab, so
// it is checked without the disk.
func TestTheManualsRunFiles(t *testing.T) {
	t.Parallel()
	pages, _ := filepath.Glob(filepath.Join(rig.Root(t), "docs", "*.md"))
	blocks, named := regexp.MustCompile("(?s)```toml\n(.*?)```"), regexp.MustCompile(`^# (\S+\.toml)\n`)
	command, profile := regexp.MustCompile(`(?m)^command *=`), regexp.MustCompile(`(?m)^launcher *=|\$command`)
	ran := 0
	for _, page := range pages {
		text, _ := os.ReadFile(page)
		for _, block := range blocks.FindAllStringSubmatch(string(text), -1) {
			switch name := named.FindStringSubmatch(block[1]); {
			case profile.MatchString(block[1]):
			case name != nil:
				ran++
				t.Run(name[1], func(t *testing.T) {
					if strings.Contains(block[1], "gromacs") {
						rig.Need(t, "gmx")
					}
					r := rig.New(t)
					r.Write("data/a.txt", "a\n")
					r.Write("data/b.txt", "b\n")
					r.Write("samples.csv", "name,dose\nleft,1\nright,2.5\n")
					if run := r.Finish(block[1]); run.State != api.Succeeded || len(run.Tasks) == 0 {
						t.Errorf("got %+v", run)
					}
				})
			case command.MatchString(block[1]):
				if err := runfile.CheckPanel(filepath.Base(page), block[1]); err != nil {
					t.Errorf("%v in\n%s", err, block[1])
				}
			}
		}
	}
	if ran == 0 {
		t.Error("the manual has no run file")
	}
}
