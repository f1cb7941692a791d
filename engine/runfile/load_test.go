package runfile_test

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"

	"drover/engine/runfile"
	"drover/engine/timeouts"
)

type panels map[string]string

func (p panels) Text(name string) (string, bool) { text, ok := p[name]; return text, ok }
func (p panels) Names() []string                 { return slices.Sorted(maps.Keys(p)) }

var known = panels{"simulate": `
title = "Simulate"
command = "echo {{kelvin}} {{steps}} {{fast}}"
[timeouts]
stall = "5m"
[[field]]
name = "kelvin"
kind = "list"
default = [280, 300]
min = 1
[[field]]
name = "steps"
kind = "number"
default = 100
integer = true
[[field]]
name = "fast"
kind = "switch"
on = "yes"
off = "no"
[[field]]
name = "memory"
key = "resources.gpu_memory"
optional = true
[[field]]
name = "extra"
kind = "glob"
optional = true
`}

// source makes a folder with an awkward name that holds the files, given as NAME or NAME=TEXT.
// The order numbers a glob's tasks, and so must not change between releases.
func TestTheOrderOfNames(t *testing.T) {
	names := []string{"2_x", "018446744073709551615_x", "99999999999999999999_x", "a.tif", "a1.tif", "a02.tif", "a2.tif", "a10.tif", "ab.tif"}
	for i, a := range names {
		for _, b := range names[i+1:] {
			if runfile.CompareNames(a, b) >= 0 || runfile.CompareNames(b, a) <= 0 {
				t.Errorf("%s does not come before %s", a, b)
			}
		}
	}
}

func source(t *testing.T, text string, files ...string) runfile.Source {
	t.Helper()
	dir := filepath.Join(t.TempDir(), `a "b" [1]*`)
	for _, file := range append(files, ".keep") {
		name, content, _ := strings.Cut(file, "=")
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return runfile.Source{File: "job.toml", Text: text, Dir: dir, Env: []string{"PATH=/usr/bin:/bin", "HOME=" + dir, "API_KEY=hunter2"}}
}

// load also checks what holds for every job: its text gives it again from
// anywhere and has no secret, and it survives being stored.
func load(t *testing.T, src runfile.Source) *runfile.Job {
	t.Helper()
	job, err := runfile.Load(src, known)
	if err != nil {
		t.Fatal(err)
	}
	again, err := runfile.Load(runfile.Source{File: "run.toml", Text: job.Text, Dir: "/", Env: src.Env}, known)
	if err != nil {
		t.Fatalf("%v in\n%s", err, job.Text)
	}
	again.Notes = job.Notes // they are about the overrides
	if first, second := stored(t, job), stored(t, again); !reflect.DeepEqual(first, second) || strings.Contains(job.Text, "hunter2") {
		t.Fatalf("the text gives another job:\n%+v\n%+v", first, second)
	}
	return stored(t, job)
}

func stored(t *testing.T, job *runfile.Job) *runfile.Job {
	t.Helper()
	data, err := cbor.Marshal(job)
	var decoded runfile.Job
	if err = errors.Join(err, cbor.Unmarshal(data, &decoded)); err != nil {
		t.Fatal(err)
	}
	return &decoded
}

// run renders a task as a worker does, and returns what it prints.
func run(t *testing.T, job *runfile.Job, index int, env ...string) (string, error) {
	t.Helper()
	task, err := job.Recipe().Render(job.Values(index), runfile.Place{Index: index, Count: job.Count(), Out: "/out", GPUs: 2})
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(task.Argv[0], task.Argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdin = task.Dir, slices.Concat([]string{"PATH=/usr/bin:/bin"}, env, task.Env), strings.NewReader(task.Stdin)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func outputs(t *testing.T, job *runfile.Job) string {
	t.Helper()
	var all []string
	for i := range job.Count() {
		out, err := run(t, job, i)
		if err != nil {
			t.Fatalf("task %d: %v: %s", i, err, out)
		}
		all = append(all, strings.TrimSuffix(out, "\n"))
	}
	return strings.Join(all, "|")
}

func TestTasks(t *testing.T) {
	for _, c := range []struct {
		name, text, want string
		files, set       []string
	}{
		{name: "the last key varies fastest, and numbers keep their spelling", want: "1e-3 1|1e-3 2|0.10 1|0.10 2",
			text: "command = 'echo {{z}} {{a}}'\n[tasks]\nz = [1e-3, 0.10]\na = { range = [1, 2] }"},
		{name: "globs are in natural order", want: "m2 m2.tif .tif|m10 m10.tif .tif|m1 m1.tif .tif", files: []string{"in/m10.tif", "in/m2.tif", "in/x/m1.tif", "in/.m0.tif"},
			text: "command = 'echo {{m.stem}} {{ m.name }} {{m.ext}}'\n[tasks]\nm = { glob = 'in/**/*.tif' }"},
		{name: "a slash picks folders", want: "a", files: []string{"in/a/x", "in/b"}, text: "command = 'echo {{d.name}}'\ntasks.d.glob = 'in/*/'"},
		{name: "tables", want: "a b 1.50|c 007", files: []string{"s.csv=Samples\r\n\r\nName;Dose rate\r\na b;1.50\r\n;\r\nc;007\r\n"},
			text: "command = ['echo', '{{s.name}}', '{{s.dose_rate}}']\ntasks.s.table = 's.csv'"},
		{name: "rows in the file", want: "1 2|3 4", text: "command = 'echo {{c.a}} {{c.b}}'\ntasks.c = [{a=1,b=2},{b=4,a=3}]"},
		{name: "steps", want: "0|5|10", text: "command = 'echo {{n}}'\ntasks.n = { range = [0, 12], step = 5 }"},
		{name: "built in", want: "0/2 /out 0,1|1/2 /out 0,1", text: "count = 2\ncommand = 'echo {{index}}/{{count}} {{out}} {{gpus}}'"},
		{name: "braces", want: "{{x}} {{.Names}} {0}", text: `command = """echo '{{"{{"}}x}} {{.Names}} {{{index}}}'"""`},
		{name: "stdin and env", want: "a'b\nyes\na'b", text: "command = 'cat; echo $V'\nstdin = \"{{v}}\\nyes\\n\"\nenv.V = '{{v}}'\ntasks.v = \"a'b\""},
		{name: "setup shares the shell and leaves stdin", want: "x $y'answer", text: "setup = '''\nexport A=x\ncat\n'''\nstdin = 'answer'\ncommand = ['sh', '-c', 'printf %s \"$A $0\"; cat', \"{{v}}'\"]\ntasks.v = '$y'"},
		{name: "set replaces a list", want: "3|4", set: []string{"n=3,4"}, text: "command = 'echo {{n}}'\ntasks.n = [1]"},
		{name: "set keeps text whole", want: "a, b # c", set: []string{"n=a, b # c"}, text: "command = 'echo {{n}}'\ntasks.n = [1]"},
		{name: "set adds an axis", want: "1 x|2 x", set: []string{"n=1..2", "env.A=x"}, text: "command = 'echo {{n}} $A'"},
		{name: "set replaces a glob", want: "b", files: []string{"a.x", "b.y"}, set: []string{"f=*.y"}, text: "command = 'echo {{f.stem}}'\ntasks.f.glob = '*.x'"},
		{name: "a panel's defaults", want: "280 100 no|300 100 no", text: "panel = 'simulate'"},
		{name: "fields from the file and set", want: "1 7 yes|2 7 yes", set: []string{"kelvin=1 2"}, text: "panel = 'simulate'\nsteps = 7\n[values]\nfast = true\nkelvin = [5]"},
		{name: "a sweep over a field", want: "9 1 no|9 2 no", text: "panel = 'simulate'\n[tasks]\nkelvin = 9\nsteps = [1, 2]"},
		{name: "as Windows saves it", want: "é", text: "\ufeffcommand = '''\r\necho é\r\n'''\r\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			src := source(t, c.text, c.files...)
			src.Set = c.set
			if got := outputs(t, load(t, src)); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestEveryKey(t *testing.T) {
	src := source(t, `
name = "all"
panel = "mine"
command = "true {{m}}"
workdir = "sub"
retries = 2
terminal = true
outputs = "{{out}}/{{m.stem}}.mrc"
final = ["ls", "{{out}}"]
collect = { dir = "~/flat" }
after = [3, "prep"]
[tasks]
lr = [1, 2]
m = { glob = "*.tif", watch = "10 min", stage = true }
strategy = "even"
weight = "m"
[resources]
gpu_memory = "6G"
cpus = 4
also_cpus = true
exclude_gpus = [0, "node:GPU-1f"]
priority = 5
[timeouts]
task = "2h"
stall = "1m"
[progress]
format = "auto"
file = "mdinfo"
[plot]
pattern = 'loss (?P<value>\S+)'
[[merge]]
op = "max"
file = "mip.mrc"
carry = ["psi.mrc"]
precision = "half"
discard = true
`, "sub/x")
	src.Timeouts = timeouts.Values{timeouts.Stall: timeouts.Off}
	got := load(t, src)
	want := &runfile.Job{
		Name: "all", Panel: "mine", Text: got.Text, Dir: src.Dir + "/sub", Command: runfile.Command{Shell: "true {{m}}"},
		Outputs: []string{"{{out}}/{{m.stem}}.mrc"}, Retries: 2, Terminal: true, Direct: true, Constants: map[string]string{},
		Axes:  []runfile.Axis{{Key: "m", Glob: got.Axes[0].Glob}, {Key: "lr", Values: []string{"1", "2"}}},
		Watch: &runfile.Watch{Settle: 3 * time.Second, Idle: 10 * time.Minute}, Weight: "{{m}}",
		Resources: runfile.Resources{GPUs: runfile.AutoGPUs, GPUMemory: 6 << 30, CPUs: 4, AlsoCPUs: true},
		Threads:   true,
		Timeouts:  timeouts.Values{timeouts.Task: 2 * time.Hour, timeouts.Stall: timeouts.Off},
		Progress:  runfile.Progress{File: "mdinfo"}, Plot: runfile.Plot{Pattern: `loss (?P<value>\S+)`},
		Metrics:  []runfile.Metric{{Name: "plot", Pattern: `loss (?P<value>\S+)`}},
		Strategy: runfile.Even, Priority: 5, After: []string{"3", "prep"}, ExcludeGPUs: []string{"0", "node:GPU-1f"},
		Stage: []string{"{{m}}"}, Collect: &runfile.Collect{Dir: src.Dir + "/flat"}, Final: &runfile.Command{Argv: []string{"ls", "{{out}}"}},
		Merges: []runfile.Merge{{Op: "max", File: "mip.mrc", Carry: []string{"psi.mrc"}, Half: true, Discard: true}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	grown := got.Grow([]string{"/d/a.tif"})
	if more := grown.Grow([]string{"/d/b.tif"}); got.Count() != 0 || more.Count() != 4 || more.Label(1) != grown.Label(1) || more.Label(2) != "b.tif lr=1" {
		t.Errorf("growing gave %d tasks, the third %q", more.Count(), more.Label(2))
	}
}

func TestMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"comand = 'true'":                                                    `job.toml:1: unknown key "comand" (did you mean "command"?)`,
		"name = 'x'":                                                         "job.toml: there is no command",
		"command = true now":                                                 "job.toml:1: ",
		"command = “true”":                                                   "curly quotes",
		"command = 'true'\ncommand = 'true'":                                 "job.toml:2: ",
		"command = 'true'\n[timeouts]\nstal = '1s'":                          `job.toml:3: unknown timeout "stal" (did you mean "stall"?)`,
		"command = 'true'\n[timeouts]\ntask = 90":                            "job.toml:3: timeouts.task: \"90\" has no unit",
		"command = '''\ntrue\necho {{moive}}\n'''\ntasks.movie=1":            `job.toml:3: unknown placeholder {{moive}} (did you mean "movie"?)`,
		"command = 'echo {{m.stme}}'\ntasks.m = 1":                           `(did you mean "m.stem"?)`,
		"command = 'echo {{index}'":                                          "is not closed",
		"command = 'echo \"{{index}}'":                                       "job.toml:1: the shell cannot read this",
		"command = 'true'\n[tasks]\nm = { glob = '*.tif' }":                  "job.toml:3: no file matches",
		"command = 'true'\n[tasks]\nm = { glb = '*.tif' }":                   `(did you mean "glob"?)`,
		"command = 'true'\ntasks.m.table = 'no.csv'":                         "job.toml:2: there is no table",
		"command = 'echo {{t.dsoe}}'\ntasks.t.table = 't.csv'":               `(did you mean "t.dose"?)`,
		"command = 'true'\ntasks.n.range = [1, 10000001]":                    "a run may have 10000000",
		"command = 'true'\ntasks.n = []":                                     "is empty",
		"command = 'true'\ntasks.out = [1]":                                  "is built in",
		"\ncommand = 'no-such-program -v | cat'":                             `job.toml:2: the program "no-such-program" was not found`,
		"command = ['./t.csv']":                                              "is not executable",
		"command = 'true'\nworkdir = 'gone'":                                 "job.toml:2: there is no folder",
		"command = 'true'\npanel = 'simualte'":                               `(did you mean "simulate"?)`,
		"panel = 'simulate'\nsteps = 1.5":                                    `job.toml:2: "1.5" is not a whole number`,
		"panel = 'simulate'\nvalues.setps = 1":                               `(did you mean "steps"?)`,
		"panel = 'simulate'\nstdin = '{{extra}}'":                            "field extra: {{extra}} is used",
		"version = 2\nnew = 1":                                               "use a newer drover",
		"command = 'echo $(({{n}}))'\ntasks.n = [1, 'a[$(id)]']":             "task 1: ",
		"command = 'true'\nfinal = 'echo {{index}}'":                         "job.toml:2: final runs once",
		"command = 'true'\nweight = [1, 2]":                                  "2 weights for 1 tasks",
		"command = 'true'\nstage = 'model.pt'":                               "job.toml:2: there is no",
		"command = 'true'\nprogress.format = 'tqmd'":                         "tqdm",
		"command = 'true'\nmerge = [{op='sum', file='../x'}]":                "must be the name of a file",
		"command = 'true'\ncount = 2\ncollect = true\noutputs = '{{out}}/r'": `tasks 0 and 1 both write "r"`,
	} {
		_, err := runfile.Load(source(t, text, "t.csv=name,dose\na,1\n"), known)
		if _, typed := errors.AsType[*runfile.Error](err); !typed || !strings.Contains(err.Error(), want) {
			t.Errorf("%q\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestWhatCannotBeKnownYet(t *testing.T) {
	for _, extra := range []string{"setup = 'module load x'", "profile = 'cluster'", "env.PATH = '/opt/bin'"} {
		load(t, source(t, "command = 'not-here-yet'\n"+extra))
	}
	src := source(t, "after = 1\ncommand = 'echo {{f.name}} {{t.b}}'\n[tasks]\nf.glob = '*.x'\nt.table = 't.csv'")
	job := load(t, src)
	if _, err := job.Resolve(); !job.Pending() || job.Count() != 0 || err == nil {
		t.Fatalf("pending %v with %d tasks; resolving too early: %v", job.Pending(), job.Count(), err)
	}
	if err := errors.Join(os.WriteFile(src.Dir+"/f.x", nil, 0o644), os.WriteFile(src.Dir+"/t.csv", []byte("a,b\n1,2\n"), 0o644)); err != nil {
		t.Fatal(err)
	}
	resolved, err := job.Resolve()
	if err != nil || outputs(t, resolved) != "f.x 2" || !job.Pending() {
		t.Fatalf("resolving: %v", err)
	}
}

func TestARunDoesNotCopyItsPanelsTimeouts(t *testing.T) {
	src := source(t, "panel = 'simulate'")
	src.Set = []string{"memory=2G"}
	if job := load(t, src); len(job.Timeouts) != 0 || job.Panel != "simulate" || job.Resources.GPUMemory != 2<<30 {
		t.Errorf("got %+v", job)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(known["simulate"], "steps=3")
	f.Add("command = '''cat <<'E'\n{{a.stem}} $(({{index}}))\nE'''\nsetup = 'a; b'\n[tasks]\na = ['x']\n[[merge]]\nop='sum'\nfile='f'", "merge.0.op=max")
	f.Add("command = ['{{first}}', '{{\"{{\"}}']\ntasks.i.split = [1, 9]\nstage = ['/a']", "i=2..5")
	f.Fuzz(func(t *testing.T, text, set string) {
		if strings.Contains(text+set, "glob") || strings.Contains(text+set, "table") || strings.Contains(text+set, "stage") && strings.Contains(text+set, "*") {
			t.Skip("it would read outside the test's folder")
		}
		_ = runfile.CheckPanel("p.toml", text)
		job, err := runfile.Load(runfile.Source{Text: text, Dir: "/", Set: []string{set}}, known)
		if _, typed := errors.AsType[*runfile.Error](err); err != nil && !typed {
			t.Fatalf("untyped error %v", err)
		} else if err == nil {
			job.Display(0)
			if _, err := runfile.Load(runfile.Source{Text: job.Text, Dir: "/"}, known); err != nil {
				t.Fatalf("%v in\n%s", err, job.Text)
			}
		}
	})
}

func TestAFolderInPlaceOfAPatternGetsAHint(t *testing.T) {
	dir := t.TempDir()
	if err := os.MkdirAll(filepath.Join(dir, "grid [1]", "a"), 0o755); err != nil {
		t.Fatal(err)
	}
	for pattern, hinted := range map[string]bool{"grid [1]": true, "grid [1]/": true, "grid [1]/*": false, "gr*": false} {
		for _, watch := range []string{"", "watch = true\n"} {
			text := watch + "command = 'ls {{movie}}'\n[tasks]\nmovie = { glob = '" + pattern + "' }"
			job, err := runfile.Load(runfile.Source{Text: text, Dir: dir}, nil)
			if err != nil {
				t.Fatal(err)
			}
			if notes := strings.Join(job.Notes, ""); strings.Contains(notes, "the folder grid [1] makes") != hinted {
				t.Errorf("%s%s has the notes %q", watch, pattern, notes)
			}
		}
	}
}
