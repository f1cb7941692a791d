// Package rig drives the real binary for end-to-end tests and benchmarks. Each
// rig has a home and a working folder of its own, keeps its traffic on
// loopback, and at clean-up ends exactly the processes that it started, and their descendants.
package rig

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"drover/engine/api"
	"drover/engine/gputest"
)

// Patience is how long a rig waits for anything before it fails the test.
const Patience = 3 * time.Minute

// A Rig is one user's drover.
type Rig struct {
	testing.TB
	// Home is DROVER_HOME, and Dir the folder in which commands start.
	Home, Dir string
	// Env is the environment of the commands. Later entries win.
	Env []string
	// Apart starts each command in a session of its own. Linux shares the cores
	// out among sessions first, so this matters to a benchmark.
	Apart bool
	// mark is an entry of Env that every process of the rig inherits.
	mark string
}

// New returns a rig with four CPU slots, no GPU and no display.
func New(t testing.TB) *Rig {
	t.Helper()
	Binary(t)
	base := t.TempDir()
	r := &Rig{TB: t, Home: filepath.Join(base, "home"), Dir: filepath.Join(base, "work"), mark: "RIG=" + base}
	r.check(os.Mkdir(r.Dir, 0o755))
	r.Env = slices.DeleteFunc(os.Environ(), regexp.MustCompile(`^(DROVER|CUDA|LC)_|DISPLAY=`).MatchString)
	r.Export(r.mark, "DROVER_HOME="+r.Home, "DROVER_SLOTS=4", "LANG=C")
	t.Cleanup(r.KillAll)
	return r
}

func (r *Rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// Export adds NAME=VALUE entries for the commands that start from now on.
func (r *Rig) Export(entries ...string) { r.Env = slices.Concat(r.Env, entries) }

// Getenv returns the value that the rig's commands see.
func (r *Rig) Getenv(name string) (value string) {
	for _, entry := range r.Env {
		if strings.HasPrefix(entry, name+"=") {
			value = entry[len(name)+1:]
		}
	}
	return value
}

// With returns the same rig with more NAME=VALUE entries.
func (r *Rig) With(entries ...string) *Rig {
	other := *r
	other.Export(entries...)
	return &other
}

// GPUs gives the workers that start from now on a stand-in driver, with a
// slot for each card and at least four.
func (r *Rig) GPUs(cards ...gputest.Card) *gputest.Driver {
	r.Helper()
	driver := gputest.New(r.TB, cards...)
	r.Export(append(driver.Env(), "DROVER_SLOTS="+strconv.Itoa(max(4, len(cards))))...)
	return driver
}

// Path returns the absolute path of a name in the working folder.
func (r *Rig) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(r.Dir, name)
}

// Write makes a file and its folders, and returns its path. A text that
// starts with #! is made executable.
func (r *Rig) Write(name, text string) string {
	r.Helper()
	mode := os.FileMode(0o644)
	if strings.HasPrefix(text, "#!") {
		mode = 0o755
	}
	r.check(os.MkdirAll(filepath.Dir(r.Path(name)), 0o755))
	r.check(os.WriteFile(r.Path(name), []byte(text), mode))
	return r.Path(name)
}

// Read returns a file's text, or nothing if it is absent.
func (r *Rig) Read(name string) string {
	data, _ := os.ReadFile(r.Path(name))
	return string(data)
}

// Exists reports whether there is a file or folder of that name.
func (r *Rig) Exists(name string) bool {
	_, err := os.Lstat(r.Path(name))
	return err == nil
}

// Gate locks a file of that name until the returned file is closed. Tasks that wait for it in "flock --shared"
// then all go on at once.
func (r *Rig) Gate(name string) *os.File {
	r.Helper()
	gate, err := os.Create(r.Path(name))
	r.check(err)
	r.check(syscall.Flock(int(gate.Fd()), syscall.LOCK_EX))
	return gate
}

// Until waits for a condition. what describes it in the failure message.
func (r *Rig) Until(what string, holds func() bool) {
	r.Helper()
	deadline := time.Now().Add(Patience)
	for pause := 2 * time.Millisecond; !holds(); pause = min(2*pause, 200*time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(pause)
	}
}

// A Run is a run as the commands print it.
type Run struct {
	api.Report
	Tasks []api.Task `json:"tasks"`
}

// Arg returns the run's id as an argument.
func (r Run) Arg() string { return strconv.Itoa(int(r.ID)) }

// JSON runs a command that must succeed, with --json, and decodes what it prints.
func JSON[T any](r *Rig, args ...string) T {
	r.Helper()
	return Decode[T](r, r.OK(slices.Concat(args[:1], []string{"--json"}, args[1:])...))
}

// Decode reads the one JSON value in text.
func Decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %.2000q", err, text)
	}
	return value
}

// Submit starts the run file with this text, and does not wait for it.
func (r *Rig) Submit(text string, flags ...string) Run {
	r.Helper()
	return JSON[Run](r, slices.Concat([]string{"run", "--detach", r.Write("job.toml", text)}, flags)...)
}

// Finish runs the run file with this text to its end, whether it succeeds or not.
func (r *Rig) Finish(text string, flags ...string) Run {
	r.Helper()
	return r.ended(r.Do(slices.Concat([]string{"run", "--json", r.Write("job.toml", text)}, flags)...))
}

// Wait returns the run once it has ended, whether it succeeded or not.
func (r *Rig) Wait(run Run) Run {
	r.Helper()
	return r.ended(r.Do("wait", "--json", run.Arg()))
}

func (r *Rig) ended(result Result) Run {
	r.Helper()
	if result.Code > 1 || result.Stdout == "" {
		r.Fatal(result)
	}
	run := Decode[Run](r, result.Stdout)
	if (result.Code == 0) != (run.State == api.Succeeded) {
		r.Fatalf("the run has %s, but: %v", run.State, result)
	}
	return run
}

// Status returns the run as it is now.
func (r *Rig) Status(run Run) Run {
	r.Helper()
	return JSON[Run](r, "status", run.Arg())
}

// Await waits until the run meets a condition, and returns it as it was then.
func (r *Rig) Await(run Run, what string, holds func(Run) bool) Run {
	r.Helper()
	r.Until(what, func() bool {
		run = r.Status(run)
		met := holds(run)
		if !met && run.State.Ended() {
			r.Fatalf("the run ended before %s: %+v", what, run)
		}
		return met
	})
	return run
}

// Stdout returns a task's standard output from the output folder.
func (r *Rig) Stdout(run Run, index int) string {
	dir := api.TaskDir(index)
	if run.Steps != nil {
		dir = run.Tasks[index].Dir()
	}
	return r.Read(filepath.Join(run.Output, dir, api.StdoutLog))
}

// Percentile returns the least of the times that p percent of them do not exceed.
func Percentile(times []time.Duration, p int) time.Duration {
	return slices.Sorted(slices.Values(times))[(len(times)*p+99)/100-1]
}
