package runfile_test

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"drover/engine/runfile"
)

func labels(job *runfile.Job) (all []string) {
	for index := range job.Count() {
		all = append(all, job.Label(index))
	}
	return all
}

func TestAddingKeepsEveryTasksIndex(t *testing.T) {
	for _, c := range []struct {
		text string
		add  []string
		want string
	}{
		{"tasks.a = [1, 2]\ntasks.b = ['x']", []string{"b=y,z", "a=3"}, "a=1 b=y|a=1 b=z|a=2 b=y|a=2 b=z|a=3 b=x|a=3 b=y|a=3 b=z"},
		{"tasks.lr = [0.001]", []string{"lr=1e-3,0.01"}, "lr=0.01"},
		{"tasks.n = { range = [1, 3] }", []string{"n=2..5"}, "n=4|n=5"},
		{"tasks.f = { glob = '*.a' }", []string{"f=*.b"}, "2.b"},
		{"tasks.s = { table = 'old.csv' }", []string{"s=new.csv"}, "s=c,3"},
		{"values.o = { arguments = '--wd {0,1}' }", []string{"wd=2"}, "wd=2"},
		{"sample = 2\ntasks.u = { uniform = [0, 1] }\ntasks.n = [1, 2]", []string{"u=0.5"}, "u=0.5 n=2|u=0.5 n=1"},
	} {
		src := source(t, "command = 'true'\n"+c.text, "1.a", "2.b", "old.csv=id,n\na,1\nb,2", "new.csv=id,n\nb,2\nc,3")
		src.Pack = true
		job, err := runfile.Load(src, known)
		if err != nil {
			t.Fatal(err)
		}
		revised, err := job.Revise(src, c.add, known)
		if err != nil {
			t.Fatalf("%s: %v", c.text, err)
		}
		got := labels(stored(t, revised))
		if !slices.Equal(got[:job.Count()], labels(job)) || strings.Join(got[job.Count():], "|") != c.want {
			t.Errorf("%s: %q became %q", c.text, labels(job), got)
		}
		if again, err := revised.Revise(src, c.add, known); err != nil || again != revised {
			t.Errorf("%s: adding the same again gave %q, %v", c.text, labels(again), err)
		}
	}
}

func TestValuesAddedToArgumentsOutlastARedo(t *testing.T) {
	for _, c := range []struct {
		arguments string
		add       []string
		// written is the arguments afterwards.
		written string
	}{
		{"--seed {1..2} -v", []string{"seed=3"}, "--seed {1..3} -v"},
		{"--seed {1..2}", []string{"seed=7"}, "--seed {1,2,7}"},
		{"--n {0..10..10}", []string{"n=20"}, "--n {0,10,20}"},
		{"--n {08..09}", []string{"n=10"}, "--n {08,09,10}"},
		{"--a {1,2} --b {1,2}", []string{"b=3", "a=10", "b=4"}, "--a {1,2,10} --b {1,2,3,4}"},
		{"--lr {1,2} --wd={ 0, 1 }", []string{"wd=2"}, "--lr {1,2} --wd={0,1,2}"},
		{"--x {a,b}", []string{"x=c $d"}, "--x {a,b,'c $d'}"},
		{"--x {a,b}", []string{`x=c'"`}, "--x {a,b}"},
		{"{,--amp}", []string{"amp=--a b"}, "{,--amp}"},
	} {
		job, err := loadArguments(t.TempDir(), c.arguments, "lr = 5")
		if err != nil {
			t.Fatal(err)
		}
		src := runfile.Source{Dir: job.Dir}
		revised, err := job.Revise(src, c.add, known)
		if err != nil {
			t.Fatalf("%s: %v", c.arguments, err)
		}
		if !strings.Contains(revised.Text, "arguments = "+runfile.Quote(c.written)) {
			t.Errorf("%s with %q gives\n%s", c.arguments, c.add, revised.Text)
		}
		redone, err := revised.Redo(src, false, known)
		if err != nil || redone.HasRetired() || redone.Count() != revised.Count() || redone.Count() == job.Count() {
			t.Errorf("%s: a redo does not keep %q: %v", c.arguments, c.add, err)
		}
	}
}

func TestAChangeThatCannotBeRightIsRefused(t *testing.T) {
	for _, c := range []struct{ text, set, add, words string }{
		{"tasks.p = { split = [1, 9] }", "", "p=10", "cover its range once"},
		{"gang = true\ncount = 2", "", "count=3", "one gang of a fixed size"},
		{"tasks.seed = [1]", "", "sed=2", `did you mean "seed"?`},
		{"values.batch = 1", "", "batch=2", "drover set"},
		{"tasks.f = { glob = '*', watch = true }", "", "f=x", "is watched"},
		{"tasks.lr = [1, 2]", "lr=3", "", "drover add"},
		{"values.batch = 1", "batch=1,2", "", ""},
		{"values.batch = 1", "batch=[1, 2]", "", "cannot become a list"},
		{"count = 2", "gang=2", "", "gang cannot be changed"},
		{"", "command=nothing-here", "", "not found"},
		{"", "command=echo {{lr}}", "", "unknown placeholder"},
		{"", "max_running=-1", "", "max_running"},
		{"", "tune.stop_early=true", "", "needs the metric"},
	} {
		src := source(t, "command = 'true'\n"+c.text)
		job := load(t, src)
		src.Set = slices.DeleteFunc([]string{c.set}, func(s string) bool { return s == "" })
		_, err := job.Revise(src, strings.Fields(c.add), known)
		if (err == nil) != (c.words == "") || err != nil && !strings.Contains(err.Error(), c.words) {
			t.Errorf("%s%s: want %q, got %v", c.set, c.add, c.words, err)
		}
	}
}

func TestAnEarlierRevisionComesBackWhole(t *testing.T) {
	src := source(t, "panel = 'simulate'\nvalues.kelvin = 280")
	job := load(t, src)
	src.Set = []string{"steps=7", "fast=true", "kelvin=290"}
	revised, err := job.Revise(src, []string{"kelvin=300"}, known)
	if err != nil {
		t.Fatal(err)
	}
	earlier := stored(t, job.Outline()).WithTasksOf(revised)
	if a, b, c := earlier.Display(0), revised.Display(0), revised.Display(1); a+"|"+b+"|"+c != "echo 280 100 no|echo 290 7 yes|echo 300 7 yes" {
		t.Errorf("the commands are %q, %q and %q", a, b, c)
	}
	src.Set = []string{"name=other", "priority=3", "timeouts.task=1h"}
	renamed, err := job.Revise(src, nil, known)
	if err != nil || !stored(t, job).StartsLike(renamed) || job.StartsLike(revised) {
		t.Errorf("StartsLike is wrong, or %v", err)
	}
}

func TestASampleIsWellSpreadAndAlwaysTheSame(t *testing.T) {
	job := load(t, source(t, `command = "true"
sample = 8
tasks.lr = { log = [1e-4, 1] }
tasks.width = [16, 32]
tasks.seed = [1, 2]
tune.over = "seed"`))
	decades, widths := map[int]int{}, map[string]int{}
	for index := range job.Count() {
		lr, _ := strconv.ParseFloat(job.Values(index)[0], 64)
		decades[int(math.Floor(math.Log10(lr)))]++
		widths[job.Values(index)[1]]++
	}
	if !maps.Equal(decades, map[int]int{-4: 4, -3: 4, -2: 4, -1: 4}) || widths["16"] != 8 {
		t.Errorf("the sample is %q", labels(job))
	}
	// A run file must give these tasks in every release.
	if got := strings.Join(labels(job)[:3], "|"); got != "lr=0.0178 width=32 seed=1|lr=0.0178 width=32 seed=2|lr=0.00178 width=16 seed=1" {
		t.Errorf("the sample starts with %q", got)
	}
	small := labels(load(t, source(t, "command = 'true'\nsample = 50\ntasks.a = [1, 2, 3]\ntasks.b = [1, 2]")))
	if slices.Sort(small); len(small) != 6 || len(slices.Compact(small)) != 6 {
		t.Errorf("a sample larger than the grid is %q", small)
	}
}
