package profile

import (
	"os"
	"reflect"
	"strings"
	"testing"
	"time"
)

func examples() map[string]*Profile {
	return map[string]*Profile{
		"\ufefflauncher = 'ssh'\r\nhosts = 'a, me@b'\r\nssh_options = ['-p 22', '-oX=a b']\r\nroute = 'Tunnel'\r\ndir = '~/a \"b\"'": {
			Name: "p", Launcher: SSH, Hosts: []string{"a", "me@b"}, SSHOptions: []string{"-p", "22", "-oX=a b"}, Route: Tunnel, Dir: `~/a "b"`,
		},
		"launcher = 'slurm'\ntime = '1-12'\nmemory = '32G'\noptions = '--qos long'\nsetup = '''\nmodule load a\nb'''": {
			Name: "p", Launcher: Slurm, Route: Auto, Setup: "module load a\nb",
			Job: Job{GPUs: 1, MaxJobs: 4, Time: 36 * time.Hour, Memory: 32 << 30, Options: []string{"--qos", "long"}},
		},
		"launcher = 'command'\n[[command]]\nrun = 'nice ${command}'\ncopies = 3\ndelay = '100ms'": {
			Name: "p", Launcher: Command, Route: Auto, Lines: []Line{{"nice ${command}", 3, 0, 100 * time.Millisecond}},
		},
	}
}

func TestParseAndText(t *testing.T) {
	for text, want := range examples() {
		for _, text := range []string{text, want.Text()} {
			if got, err := Parse("p", text); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%q gives %+v, %v; want %+v", text, got, err, want)
			}
		}
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                            "say how workers start",
		"version = 2\nnew = 1":        "p.toml:1: this profile has version 2",
		"launcher = 'ssh'\nhost='a'":  `p.toml:2: unknown key "host" (did you mean "hosts"?)`,
		"launcher = 'ssh'\ngpus = 1":  "p.toml:2: gpus does not apply",
		"launcher = 'ssh'":            "needs 1 to",
		"launcher='ssh'\nhosts='-oX'": "p.toml:2: \"-oX\" is not a host",
		"launcher='slurm'\ntime=90":   "p.toml:2: time \"90\" could be read",
		"launcher='slurm'\ndir='x'":   "p.toml:2: dir must start",
		"launcher='slurm'\nsetup='('": "p.toml:2: setup is not valid shell",

		"launcher='command'\ncommand='a\u00a0$command'": "no-break space",
		"launcher='command'\ncommand='$commands'":       "p.toml:2: run must hold $command",
	} {
		if _, err := Parse("p", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

func TestImport(t *testing.T) {
	got, err := ImportFile("testdata/cistem.txt")
	if err != nil || len(got) != 2 {
		t.Fatal(got, err)
	}
	want := []Line{{`ssh -f box1 "nice $command"`, 2, 8, 250 * time.Millisecond}, {"srun -n 4 --job-name=drover $command", 1, 2, 0}}
	if got[0].Name != "default-local" || got[0].Lines[0].Run != "$command" || got[1].Name != "gpu-boxes" || !reflect.DeepEqual(got[1].Lines, want) {
		t.Errorf("got %+v and %+v", got[0], got[1])
	}
	data, _ := os.ReadFile("testdata/cistem.txt")
	for text, want := range map[string]string{
		"hello":                   "not a run profile",
		string(data[:400]) + "\n": "is missing",
		strings.Replace(string(data), "copies=3", "copies=many", 1): "x:8: ",
	} {
		if _, err := ImportCisTEM("x", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestStore(t *testing.T) {
	s := NewStore(t.TempDir() + "/profiles")
	if s.Save("lab", "launcher = 'ssh'") == nil || s.Save("../lab", "launcher = 'slurm'") == nil {
		t.Error("a bad text or name was saved")
	}
	if err := s.Save("lab", "launcher = 'slurm'"); err != nil {
		t.Fatal(err)
	}
	_ = os.WriteFile(s.path("broken"), []byte("="), 0o600)
	if list := s.List(); len(list) != 2 || list[0].Problem == "" || list[1].Problem != "" {
		t.Errorf("list = %+v", list)
	}
	if _, err := s.Load("lap"); err == nil || !strings.Contains(err.Error(), `did you mean "lab"`) {
		t.Errorf("got %v", err)
	}
	if s.Delete("lab") != nil || s.Delete("lab") == nil {
		t.Error("a profile must be deleted exactly once")
	}
}

func FuzzParse(f *testing.F) {
	for text := range examples() {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := Parse("p", text); err == nil {
			if _, err := Parse("p", p.Text()); err != nil {
				t.Fatalf("%q does not parse again: %v", p.Text(), err)
			}
		}
	})
}

func FuzzImportCisTEM(f *testing.F) {
	data, _ := os.ReadFile("testdata/cistem.txt")
	f.Add(string(data))
	f.Fuzz(func(t *testing.T, text string) {
		profiles, _ := ImportCisTEM("x", text)
		for _, p := range profiles {
			if !ValidName(p.Name) || len(p.Lines) == 0 {
				t.Fatalf("imported %+v", p)
			}
		}
	})
}
