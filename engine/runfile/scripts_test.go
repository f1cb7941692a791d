package runfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestScriptsThatACommandNames(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"train.py": "", "sub/train.py": "", "my job.sh": "", "run": "#!/bin/sh\n", "env": "", "data.csv": "", "pkg/fit.py": "",
	} {
		_ = os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700)
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for runFile, want := range map[string]string{
		`command = "python train.py data.csv missing.py > sub/train.py"`:             "train.py",
		`command = ["python", "-u", "train.py"]`:                                     "train.py",
		`command = "./run && bash 'my job.sh' | tee log; ./run"`:                     "run, my job.sh",
		`command = 'cd sub && python train.py; sh ../my\ job.sh'`:                    "sub/train.py, my job.sh",
		`command = "cd {{out}} && python train.py"`:                                  "",
		`command = "run env"`:                                                        "",
		`command = "torchrun -m pkg.fit --hook=train.py"`:                            "pkg/fit.py, train.py",
		`command = ["bash", "-c", "python ~/train.py"]`:                              "train.py",
		"command = 'python \"$CODE/train.py\" ${CODE%b}/train.py'\nenv.CODE = 'sub'": "sub/train.py",
		"command = 'python {{s}}'\nsetup = 'source env'\nvalues.s = 'train.py'":      "env, train.py",
		"command = 'python {{s}}'\ntasks.s = ['train.py', 'sub/train.py']":           "",
	} {
		job, err := Load(Source{File: "x.toml", Text: runFile, Dir: dir, Env: []string{"HOME=" + dir}}, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.ReplaceAll(strings.Join(job.Scripts, ", "), dir+"/", ""); got != want {
			t.Errorf("%s\nnames %q, want %q", runFile, got, want)
		}
	}
}
