package runfile

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"drover/engine/internal/config/suggest"
)

// checkProgram looks for the programs that the first task starts, unless the setup,
// another host or an earlier run may supply them. It also decides [Job.Direct].
func (l *loader) checkProgram() {
	j := l.job
	c, _ := j.compiled()
	s := j.preview(0)
	_, setsPath := j.Env["PATH"]
	search := l.src.getenv("PATH")
	if j.Setup != "" || setsPath || search == "" {
		return
	}
	var names []string
	inShell := len(j.Command.Argv) == 0
	if inShell {
		names = c.command.script.Programs()
	} else if len(c.command.words[0].refs) == 0 || j.Count() > 0 && !strings.Contains(j.Command.Argv[0], "out") {
		names = []string{c.command.words[0].fill(s)}
	}
	startup := cmp.Or(j.Env["BASH_ENV"], l.src.getenv("BASH_ENV")) != ""
	remote := j.Profile != "" && j.Profile != "local" || l.src.Remote
	for _, name := range names {
		function := inShell && (startup || l.src.getenv("BASH_FUNC_"+name+"%%") != "")
		path, err := findProgram(name, search, s)
		switch {
		case function || name == "drover":
		case err != nil && !remote && (!j.awaitsFiles() || !strings.Contains(name, "/")):
			l.Failf(l.root.Get("command"), "%v", err)
		case err == nil && inShell && c.command.script.Words() != nil && startsByItself(path):
			l.job = j.clone()
			l.job.Direct = true
		}
	}
}

func findProgram(name, search string, s *scope) (string, error) {
	if strings.Contains(name, "/") {
		path := s.path(name)
		switch info, err := os.Stat(path); {
		case err != nil || info.IsDir():
			return "", fmt.Errorf("there is no program %s: correct the path, which starts at workdir", path)
		case !isExecutable(path):
			return "", fmt.Errorf("%s is not executable: run chmod +x on it", path)
		}
		return path, nil
	}
	for _, dir := range filepath.SplitList(search) {
		if path := s.path(filepath.Join(dir, name)); isExecutable(path) {
			return path, nil
		}
	}
	way := "install it, give its whole path, or load it under setup"
	if isExecutable(s.path(name)) {
		way = "write ./" + name + " for the one in the working folder"
	} else if strings.Contains(name, " ") {
		way = "in a list, each argument is an item of its own"
	} else if near, is := suggest.Nearest(name, programsLike(name, search)); is {
		way = fmt.Sprintf("did you mean %q? If not, %s", near, way)
	}
	return "", fmt.Errorf("the program %q was not found on the PATH: %s", name, way)
}

func programsLike(name, search string) []string {
	var names []string
	for _, dir := range filepath.SplitList(search) {
		entries, _ := os.ReadDir(dir)
		for _, e := range entries {
			names = append(names, e.Name())
		}
	}
	return slices.DeleteFunc(names, func(other string) bool { return name == "" || other[0] != name[0] || other == name })
}

func isExecutable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && unix.Access(path, unix.X_OK) == nil
}

// startsByItself is false for a script with no #! line, which only a shell runs.
func startsByItself(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	head := make([]byte, 4)
	_, _ = f.Read(head)
	return bytes.HasPrefix(head, []byte("#!")) || string(head) == "\x7fELF"
}
