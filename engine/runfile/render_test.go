package runfile_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"drover/engine/runfile"
)

func TestAPlainCommandNeedsNoShell(t *testing.T) {
	for command, want := range map[string]string{`ls -d "a {{v}}"'b'`: "ls|-d|a x yb", "ls *": "bash", "echo {{v}}": "bash", "ls {{v}} >f": "bash"} {
		job := load(t, source(t, "tasks.v = 'x y'\ncommand = "+runfile.Quote(command)))
		task, err := job.Render(job.Values(0), runfile.Place{})
		if got := strings.Join(task.Argv, "|"); err != nil || got != want && !strings.HasSuffix(task.Argv[0], want) {
			t.Errorf("%s gives %q, %v; want %q", command, got, err, want)
		}
	}
}

func TestAFailingSetupLineFailsTheTask(t *testing.T) {
	for _, setup := range []string{"false\ntrue", "false && true\ntrue", "true; (exit 3); true", "cat <<E\nx\nE\nfalse # why"} {
		out, err := run(t, load(t, source(t, "command = 'echo ran'\nsetup = "+runfile.Quote(setup))), 0)
		if err == nil || strings.Contains(out, "ran") || !strings.Contains(out, "setup failed") {
			t.Errorf("setup %q: %v, %q", setup, err, out)
		}
	}
}

func TestSetupHasTheFunctionsOfTheUsersShell(t *testing.T) {
	src := source(t, "setup = '''\nmodule load relion\nconda activate ml\n'''\ncommand = 'echo $LOADED $ACTIVE $KEPT'",
		".bashrc=case $- in *i*) ;; *) return;; esac\necho Welcome\nexport KEPT=no WHERE=/opt\nconda() { false; ACTIVE=$WHERE/$2; }",
		"init/bash=module() { LOADED=$2; }")
	if out, err := run(t, load(t, src), 0, "HOME="+src.Dir, "MODULESHOME="+src.Dir, "KEPT=yes"); out != "relion /opt/ml yes\n" {
		t.Errorf("got %q, %v", out, err)
	}
	if err := os.WriteFile(src.Dir+"/.bashrc", []byte("WHERE=read"), 0o600); err != nil {
		t.Fatal(err)
	}
	src.Text = "setup = 'true'\ncommand = 'echo ${WHERE-unread}'"
	if out, err := run(t, load(t, src), 0, "HOME="+src.Dir, "SSH_CLIENT=127.0.0.1 1 22"); out != "unread\n" {
		t.Errorf("a setup that needs no function: %q, %v", out, err)
	}
}

func TestSplitAndFinal(t *testing.T) {
	job := load(t, source(t, "command = ['seq', '{{first}}', '{{last}}']\nfinal = ['ls', '{{out}}/{{f}}']\n[tasks]\nitems.split = [1, 1000]\nf = 'x'"))
	task, _ := job.Render(nil, runfile.Place{Block: runfile.Range{First: 5, Last: 9}})
	final, _ := job.RenderFinal(runfile.Place{Out: "/o"})
	if got := strings.Join(append(task.Argv, final.Argv...), " "); got != "seq 5 9 ls /o/x" || job.Display(0) != "seq 1 1000" {
		t.Errorf("got %q and %q", got, job.Display(0))
	}
}

func TestWeights(t *testing.T) {
	for weight, want := range map[string][]float32{"'{{f}}'": {1, 3}, "'f.size'": {1, 3}, "'{{index}}5'": {5, 15}, "[2, 1]": {2, 1}, "4": nil} {
		got, err := load(t, source(t, "command = 'true'\ntasks.f.glob = '*.x'\nweight = "+weight, "a.x=1", "b.x=123")).Weights()
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("weight = %s gives %v, %v; want %v", weight, got, err, want)
		}
	}
}

func TestStagedPathsMoveUnderTheRoot(t *testing.T) {
	src := source(t, `command = ["ls", "{{f}}", "{{f.name}}", "--in=/etc/passwd", "/etc/passwd2", "{{other}}"]
stage = ["f", "/etc/passwd", "m/*"]
outputs = "r"
tasks = { f = { glob = "*.x" }, other = "/data" }`, "a.x", "m/1")
	job := load(t, src)
	paths, err := job.StagePaths(job.Values(0))
	if want := slices.Sorted(slices.Values([]string{"/etc/passwd", src.Dir + "/a.x", src.Dir + "/m/1"})); err != nil || !slices.Equal(paths, want) {
		t.Errorf("staged %q, %v", paths, err)
	}
	task, _ := job.Recipe().RenderAt(job.Values(0), runfile.Place{}, "/r t")
	want := []string{"ls", "/r t" + src.Dir + "/a.x", "a.x", "--in=/r t/etc/passwd", "/etc/passwd2", "/data"}
	if !slices.Equal(task.Argv, want) || task.Dir != "/r t"+src.Dir || task.Outputs[0] != task.Dir+"/r" {
		t.Errorf("got %+v", task)
	}
}

func FuzzLiteral(f *testing.F) {
	f.Add(`{{x}} {{{ y }} {{"z"}} {{'`)
	f.Fuzz(func(t *testing.T, text string) {
		job := &runfile.Job{Command: runfile.Command{Argv: []string{"true", runfile.Literal(text)}}}
		if task, err := job.Render(nil, runfile.Place{}); err != nil || task.Argv[1] != text {
			t.Fatalf("%q came back as %q, %v", text, task.Argv, err)
		}
	})
}

func BenchmarkRender(b *testing.B) {
	job, err := runfile.Load(runfile.Source{Dir: "/", Text: "command = 'echo {{n}} >{{out}}/f'\ntasks.n.range = [1, 5000]"}, nil)
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		_, _ = job.Render(job.Values(7), runfile.Place{Out: "/out"})
	}
}
