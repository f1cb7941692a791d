package e2e

import (
	"os"
	"strings"
	"testing"

	"drover/app/internal/rig"
	"drover/engine/api"
	"drover/engine/array"
)

func succeeded(n int) func(rig.Run) bool {
	return func(run rig.Run) bool { return run.Counts.Succeeded == n }
}

func TestWatchingNeedsNoOtherKey(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("in/a", "0\n")
	run := r.Submit("command = 'cat {{f}} >> seen'\ntasks.f = { glob = 'in/*', watch = true, settle = '0.1s' }")
	r.Await(run, "the first file is done", succeeded(1))
	r.Write("in/b", "1\n")
	r.Await(run, "the second file is done", succeeded(2))
	r.OK("stop-watching", run.Arg())
	wantSuccess(r, run)
	wantEachOnce(r, "seen", 2)
}

func TestAHomeThatTheFirstReleaseLeftCrashingGoesOn(t *testing.T) {
	t.Parallel()
	needRights(t)
	r := rig.New(t)
	for from, to := range map[string]string{"home": r.Home, "work": r.Dir} {
		if err := os.CopyFS(to, os.DirFS("testdata/crashing-home/"+from)); err != nil {
			t.Fatal(err)
		}
	}
	const asItWas = "hostname lab; mount --bind . /mnt; mount --bind boot /proc/sys/kernel/random/boot_id"
	waiting := after(r, asItWas, "wait", "1")
	r.Until("the file that was there is done", func() bool { return waiting.Ended() || r.Read("seen") != "" })
	r.Write("in/b.txt", "second\n")
	r.Until("a new file is done", func() bool { return waiting.Ended() || r.Read("seen") == "first\nsecond\n" })
	after(r, asItWas, "stop-watching", "1").Wait()
	if result := waiting.Wait(); result.Code != 0 || r.Read("seen") != "first\nsecond\n" {
		t.Errorf("the tasks wrote %q: %s", r.Read("seen"), result)
	}
}

func TestStopWatchingTakesTheFilesThatAreThere(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("in/.keep", "")
	run := r.Submit("command = 'cat {{f}} >> seen'\ntasks.f = { glob = 'in/*', watch = true, settle = '2s' }")
	for _, name := range []string{"a", "b", "c", "d"} {
		r.Write("in/"+name, name+"\n")
	}
	r.OK("stop-watching", run.Arg())
	wantSuccess(r, run)
	wantEachOnce(r, "seen", 4)
}

func TestAFileThatGoesOnGrowingIsProcessedAgain(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("in/done", "12")
	r.Write("in/failed", "1")
	r.Write("in/running", "123")
	run := r.Submit(`command = """
wc -c < {{f}} > {{out}}/{{f.name}}.size
case $(cat {{f}}) in 1) exit 1 ;; 123) touch started; sleep 600 ;; esac"""
outputs = "{{out}}/{{f.name}}.size"
collect = "sizes"
tasks.f = { glob = "in/*", watch = true, settle = "0.1s" }`)
	r.Await(run, "all have met their part", func(run rig.Run) bool {
		return run.Counts.Succeeded == 1 && run.Counts.Failed == 1 && r.Exists("started") && r.Exists("sizes/done.size")
	})
	for _, name := range []string{"done", "failed", "running"} {
		r.Write("in/"+name, "1234567890")
	}
	r.OK("stop-watching", run.Arg())
	if run = wantSuccess(r, run); run.Counts.Total != 3 || run.Counts.Warned > 0 {
		t.Errorf("%+v", run)
	}
	for _, name := range []string{"done", "failed", "running"} {
		if size := r.Read("sizes/" + name + ".size"); size != "10\n" {
			t.Errorf("%s has the size %q", name, size)
		}
	}
}

func TestATaskMayWriteInTheFolderThatItIsGiven(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("in/a/data", "")
	r.Finish("command = 'date > {{d}}/result; echo {{d}} >> seen'\ntasks.d = { glob = 'in/*/', watch = '1s', settle = '0.1s' }")
	wantEachOnce(r, "seen", 1)
}

func TestWatchedFilesOfOneNameClash(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("day1/m1.tif", "1")
	run := r.Submit(`command = "cp {{f}} {{out}}"
outputs = "{{out}}/{{f.name}}"
collect = { dir = "done", skip_existing = true }
tasks.f = { glob = "day*/*.tif", watch = true, settle = "0.1s" }`)
	r.Until("the first is collected", func() bool { return r.Exists("done/m1.tif") })
	r.Write("day2/m1.tif", "2")
	r.Await(run, "the second has come", func(run rig.Run) bool { return run.Counts.Total == 2 })
	r.OK("stop-watching", run.Arg())
	if run = r.Wait(run); run.State != api.Failed || r.Read("done/m1.tif") != "1" {
		t.Fatalf("%+v", run)
	}
	wantText(t, run.Tasks[1].Reason, `tasks 0 and 1 both write "m1.tif"`)
}

func TestARetriedRunWatchesAgain(t *testing.T) {
	t.Parallel()
	const watching = "command = 'cat {{f}} >> seen'\nfinal = 'cp seen all'\ntasks.f = { glob = 'in/*', watch = true, settle = '0.1s' }\n"
	for name, spoil := range map[string]func(*rig.Rig) rig.Run{
		"cancelled": func(r *rig.Rig) rig.Run {
			run := r.Submit(watching)
			r.OK("cancel", run.Arg())
			return r.Wait(run)
		},
		"failed for its after": func(r *rig.Rig) rig.Run {
			first := r.Finish("command = 'test -e go'")
			run := r.Finish(watching + "after = 1")
			r.Write("go", "")
			r.OK("retry", first.Arg())
			wantSuccess(r, first)
			return run
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := rig.New(t)
			r.Write("in/.keep", "")
			run := spoil(r)
			r.OK("retry", run.Arg())
			r.Write("in/a", "a\n")
			r.Await(run, "the file is done", succeeded(1))
			r.OK("stop-watching", run.Arg())
			if wantSuccess(r, run); r.Read("all") != "a\n" {
				t.Errorf("the final step saw %q", r.Read("all"))
			}
		})
	}
}

func TestAWatchedArrayIsTakenOnlyWhenItIsWhole(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	header := array.Header{Format: array.MRC, Type: array.Float32, Shape: []int{4, 16, 16}}
	if err := array.Save(r.Path("movie.mrc"), header, make([]float32, 1024)); err != nil {
		t.Fatal(err)
	}
	movie := r.Read("movie.mrc")
	r.Write("in/late.mrc", movie[:2000])
	r.Write("in/never.mrc", movie[:2000])
	r.Write("in/whole.mrc", movie)
	run := r.Submit("command = 'wc -c < {{f}} >> sizes'\ntasks.f = { glob = 'in/*', watch = true, settle = '0.1s' }")
	r.Await(run, "the whole one is done", succeeded(1))
	r.Await(run, "it names the others", func(run rig.Run) bool { return strings.Contains(run.Reason, "late.mrc and 1 more") })
	r.Write("in/late.mrc", movie)
	r.OK("stop-watching", run.Arg())
	run = wantSuccess(r, run)
	if sizes := r.Read("sizes"); sizes != "5120\n5120\n" {
		t.Errorf("the tasks saw the sizes %q", sizes)
	}
	wantText(t, run.Warning, "1 stayed incomplete", "never.mrc")
}

func TestAWatchThatFindsNothingWarns(t *testing.T) {
	t.Parallel()
	run := rig.New(t).Finish("command = 'true'\ntasks.f = { glob = '*.tiff', watch = '0.2s' }")
	wantText(t, run.Warning, "no file came", "*.tiff")
}

func TestWatchedTasksWeighWhatTheirFilesDo(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With("DROVER_SLOTS=1")
	r.Write("in/a", strings.Repeat("x", 1000))
	run := r.Submit("command = 'until [ -e go.{{f.name}} ]; do sleep 0.02; done'\nweight = 'size'\n" +
		"tasks.f = { glob = 'in/*', watch = true, settle = '0.1s' }")
	r.Await(run, "the first runs", running(1))
	r.Write("in/b", strings.Repeat("x", 3000))
	r.Await(run, "the second has come", func(run rig.Run) bool { return run.Counts.Total == 2 })
	r.Write("go.a", "")
	if run = r.Await(run, "the first is done", succeeded(1)); *run.Progress != 0.25 {
		t.Errorf("the run is at %v", *run.Progress)
	}
}
