package runfile_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"drover/engine/runfile"
)

const twoSteps = `
retries = 2
env.WHO = "{{f.name}}"
resources.cpus = 2
[tasks]
f = { glob = "*.a" }
n = [1, 2]
[[step]]
name = "one"
command = "echo {{f.name}} {{n}}"
gpus = 0
[step.timeouts]
task = "1h"
[[step]]
name = "two"
per = ["n"]
strict = false
command = "cat {{one.list}}"
`

func TestAStepInheritsTheKeysAtTheTop(t *testing.T) {
	src := source(t, twoSteps, "1.a", "2.a", "3.b")
	src.Set = []string{"step.two.retries=0", "step.one.gpus=1"}
	job := load(t, src)
	one, two := job.StepJob(0), job.StepJob(1)
	if one.Retries != 2 || !one.Strict || one.Resources != (runfile.Resources{GPUs: 1, CPUs: 2}) || len(one.Timeouts) != 1 {
		t.Errorf("%+v", one)
	}
	if two.Retries != 0 || two.Strict || two.Resources.GPUs != runfile.AutoGPUs || len(two.Timeouts)+len(two.Env) != 0 {
		t.Errorf("%+v", two)
	}
	src.Set = nil
	grown, err := job.Revise(src, []string{"f=*.b", "n=3"}, known)
	if err != nil {
		t.Fatal(err)
	}
	if got := labels(grown.StepJob(1)); grown.StepJob(0).Count() != 9 || !slices.Equal(got, []string{"n=1", "n=2", "n=3"}) {
		t.Errorf("%q", got)
	}
}

func TestMistakesInStepsNameTheirLine(t *testing.T) {
	const head = "tasks.n = [1, 2]\n[[step]]\nname = 'one'\ncommand = 'true'\n"
	const second = "[[step]]\nname = 'two'\n"
	for text, want := range map[string]string{
		"after = ['two']\n" + second + "command = 'true'":  "the steps make a cycle (one follows two follows one)",
		second + "after = ['on']\ncommand = 'true'":        `job.toml:7: there is no step "on" (did you mean "one"?)`,
		second + "command = 'cat {{onee.out}}'":            `job.toml:7: there is no step "onee"`,
		second + "per = []\ncommand = 'cat {{one.out}}'":   "job.toml:8: a task of step two follows several of one",
		second + "per = []\ncommand = 'echo {{n}}'":        `job.toml:8: a task of step two is for all values of n`,
		second + "after = []\ncommand = 'cat {{one.out}}'": "job.toml:8: step two does not follow one",
		second + "per = ['m']\ncommand = 'true'":           "job.toml:7: per takes keys of [tasks]",
		second + "every = 5\ncommand = 'true'":             "job.toml:7: every is for a step that gathers",
		second + "keep = 'a <'\ncommand = 'true'":          "job.toml:7: keep must be a condition",
		second + "command = 'echo {{merged}}'":             "job.toml:7: unknown placeholder {{merged}}",
		second + "comand = 'true'":                         `job.toml:7: unknown key "comand"`,
		second + "command = 'nothing-here'":                `job.toml:7: the program "nothing-here" was not found`,
		second:                                             "job.toml:6: step two has no command",
		"[[step]]\nname = 'one'\ncommand = 'true'":         "job.toml:6: there are two steps named",
		"[[step]]\nname = '../x'\ncommand = 'true'":        "job.toml:6: a step needs a name",
		"[[merge]]\nop = 'sum'\nfile = 'a.npy'":            "a merge belongs to the step that gathers",
	} {
		_, err := runfile.Load(source(t, head+text), known)
		if err == nil || !strings.Contains(err.Error(), want) || !regexp.MustCompile(`^job.toml:\d`).MatchString(err.Error()) {
			t.Errorf("%q: want %q, got %v", text, want, err)
		}
	}
}

func TestOnlyWhatATaskDoesIsADifference(t *testing.T) {
	src := source(t, "command = 'echo {{cpus}} {{a}} {{n}}'\nvalues = { a = 1, b = 1 }\ntasks.n = [1, 2]")
	job := load(t, src)
	src.Text = ""
	for set, want := range map[string]string{
		"command=echo   {{cpus}} {{a}} {{n}} # why": "", "cpus=4": "", "timeouts.task=1h": "", "retries=3": "", "b=2": "",
		"a=2": "its command changed", "setup=true": "its setup changed", "env.X=1": "its env changed", "stdin=x": "its stdin changed",
	} {
		src.Set = []string{set}
		redone, err := job.Redo(src, false, known)
		if err != nil {
			t.Fatal(set, err)
		}
		if got := redone.Difference(job, 1); got != want {
			t.Errorf("%s: %q, want %q", set, got, want)
		}
	}
}

func TestARedoKeepsIndicesAndRetiresWhatIsGone(t *testing.T) {
	src := source(t, "command = 'true'\ntasks.f = { glob = '*.a' }\ntasks.n = [1, 2]", "1.a", "x.b")
	job, err := load(t, src).Revise(src, []string{"f=*.b"}, known)
	if err != nil {
		t.Fatal(err)
	}
	if same, err := job.Redo(runfile.Source{Dir: src.Dir, Env: src.Env}, false, known); same != job {
		t.Fatalf("with nothing changed: %v", err)
	}
	src.Text = "command = 'true'\ntasks.n = [3, 1]\ntasks.f = { glob = '*.a' }"
	job, err = job.Redo(src, false, known)
	if err != nil {
		t.Fatal(err)
	}
	var wanted []string
	for index, label := range labels(job) {
		if !job.Retired(index) {
			wanted = append(wanted, fmt.Sprint(index, " ", label))
		}
	}
	if want := []string{"0 1.a n=1", "2 x.b n=1", "4 1.a n=3", "5 x.b n=3"}; !slices.Equal(wanted, want) {
		t.Errorf("%q", wanted)
	}
}
