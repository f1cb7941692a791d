package rig

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"drover/engine/api"
)

// A Result is how a command ended. Code is -1 after a signal.
type Result struct {
	Args           []string
	Code           int
	Stdout, Stderr string
}

func (r Result) String() string {
	return fmt.Sprintf("%q exited %d\nstdout: %.4000s\nstderr: %.4000s", r.Args, r.Code, r.Stdout, r.Stderr)
}

// Program returns any program with the rig's environment, not yet started.
func (r *Rig) Program(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Env = r.Env
	return cmd
}

// Tool runs any program, which must succeed, and returns what it printed.
func (r *Rig) Tool(name string, args ...string) string {
	r.Helper()
	out, err := r.Program(name, args...).CombinedOutput()
	if err != nil {
		r.Fatalf("%s %q: %v\n%s", name, args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// Command returns drover with these arguments, not yet started.
func (r *Rig) Command(args ...string) *exec.Cmd {
	cmd := r.Program(Binary(r), args...)
	cmd.Dir = r.Dir
	return cmd
}

// Do runs a command to its end.
func (r *Rig) Do(args ...string) Result {
	r.Helper()
	return r.Start(args...).Wait()
}

// OK runs a command that must succeed, and returns its standard output.
func (r *Rig) OK(args ...string) string {
	r.Helper()
	result := r.Do(args...)
	if result.Code != 0 {
		r.Fatal(result)
	}
	return result.Stdout
}

// A Process is a command that runs in the background.
type Process struct {
	*os.Process
	rig            *Rig
	cmd            *exec.Cmd
	stdout, stderr string
	running        context.Context
}

// Start starts drover in the background.
func (r *Rig) Start(args ...string) *Process {
	r.Helper()
	return r.StartCommand(r.Command(args...))
}

// StartCommand starts any command, and keeps the output that it has no writer for.
func (r *Rig) StartCommand(cmd *exec.Cmd) *Process {
	r.Helper()
	capture := func() *os.File {
		f, err := os.CreateTemp(filepath.Dir(r.Home), "output")
		r.check(err)
		return f
	}
	stdout, stderr := capture(), capture()
	defer stdout.Close()
	defer stderr.Close()
	if cmd.Stdout == nil {
		cmd.Stdout = stdout
	}
	if cmd.Stderr == nil {
		cmd.Stderr = stderr
	}
	if r.Apart {
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	}
	r.check(cmd.Start())
	running, ended := context.WithCancel(context.Background())
	go func() {
		_ = cmd.Wait()
		ended()
	}()
	return &Process{cmd.Process, r, cmd, stdout.Name(), stderr.Name(), running}
}

// Output returns what the process has printed so far, on both streams.
func (p *Process) Output() string { return p.rig.Read(p.stdout) + p.rig.Read(p.stderr) }

// Ended reports whether the process has ended.
func (p *Process) Ended() bool { return p.running.Err() != nil }

// Until waits for a condition, and fails the test if the process ends first.
func (p *Process) Until(what string, holds func() bool) {
	p.rig.Helper()
	p.rig.Until(what, func() bool {
		if p.Ended() {
			p.rig.Fatal(p.Wait())
		}
		return holds()
	})
}

// Wait returns once the process has ended.
func (p *Process) Wait() Result {
	p.rig.Helper()
	select {
	case <-p.running.Done():
	case <-time.After(Patience):
		// At this signal, a Go program prints where it stands.
		_ = p.Signal(syscall.SIGQUIT)
		select {
		case <-p.running.Done():
		case <-time.After(10 * time.Second):
		}
		p.rig.Fatalf("%q did not end; it printed:\n%.4000s\n%.20000s", p.cmd.Args, p.rig.Read(p.stdout), p.rig.Read(p.stderr))
	}
	return Result{p.cmd.Args[1:], p.cmd.ProcessState.ExitCode(), p.rig.Read(p.stdout), p.rig.Read(p.stderr)}
}

// Stop sends a signal and waits for the end.
func (p *Process) Stop(signal os.Signal) Result {
	p.rig.Helper()
	_ = p.Signal(signal)
	return p.Wait()
}

// Serve starts a master in the foreground, on loopback unless the flags say
// otherwise, and returns once it answers.
func (r *Rig) Serve(flags ...string) *Process {
	r.Helper()
	p := r.Start(slices.Concat([]string{"serve", "--listen", "127.0.0.1:0"}, flags)...)
	p.Until("the master listens", func() bool { return strings.Contains(p.Output(), "listening") })
	return p
}

// Worker joins a worker of that name to the master that [Rig.Serve] started,
// and returns once it is ready.
func (r *Rig) Worker(name string, flags ...string) *Process {
	r.Helper()
	token := r.Write(filepath.Join(filepath.Dir(r.Home), "token-"+name), r.OK("token"))
	p := r.Start(slices.Concat([]string{"worker", "--join", token, "--name", name}, flags)...)
	p.Until(name+" has joined", func() bool {
		return slices.ContainsFunc(JSON[[]api.Worker](r, "workers"), func(w api.Worker) bool {
			return w.PID == p.Pid && w.State == api.WorkerReady
		})
	})
	return p
}

// Processes returns the ids of the rig's live processes, tasks included, whose
// command line, with spaces between the arguments, contains text.
func (r *Rig) Processes(text string) []int {
	entries, _ := os.ReadDir("/proc")
	var pids []int
	for _, e := range entries {
		pid, err := strconv.Atoi(e.Name())
		if err != nil {
			continue
		}
		environment, _ := os.ReadFile("/proc/" + e.Name() + "/environ")
		if !bytes.Contains(append([]byte{0}, environment...), []byte("\x00"+r.mark+"\x00")) {
			continue
		}
		line, _ := os.ReadFile("/proc/" + e.Name() + "/cmdline")
		if strings.Contains(strings.ReplaceAll(string(line), "\x00", " "), text) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// KillAll ends every process of the rig at once, as a power cut would.
func (r *Rig) KillAll() {
	r.Helper()
	r.Until("the rig's processes are gone", func() bool {
		pids := r.Processes("")
		// All are stopped first, so that none sees another die and restarts it.
		for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
			for _, pid := range pids {
				_ = syscall.Kill(pid, signal)
			}
		}
		return len(pids) == 0
	})
}
