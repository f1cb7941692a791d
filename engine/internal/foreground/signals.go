package foreground

import (
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

// A relay passes this process's signals on to the command. The two share a process group, so Ctrl-C and any other
// signal to the group reach the command by themselves, and must not come twice. A witness in the same group tells which
// those are, by dying of them.
type relay struct {
	signals chan os.Signal
	// died is closed when the witness has ended, and release lets it end.
	died    chan struct{}
	release func()
}

// witnessTime is how long the witness may take to die.
const witnessTime = 100 * time.Millisecond

func relaySignals() *relay {
	r := &relay{signals: make(chan os.Signal, 8)}
	for _, s := range []syscall.Signal{
		syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT,
		syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM, syscall.SIGWINCH,
	} {
		// The command inherits an ignored signal as it is.
		if !signal.Ignored(s) {
			signal.Notify(r.signals, s)
		}
	}
	r.callWitness()
	return r
}

func (r *relay) callWitness() {
	witness, died := exec.Command("/bin/sh", "-c", "ulimit -c 0; exec cat"), make(chan struct{})
	input, err := witness.StdinPipe()
	r.died, r.release = died, func() {}
	if err != nil || witness.Start() != nil {
		return // every signal is then passed on
	}
	r.release = func() { _ = input.Close() }
	go func() {
		_ = witness.Wait()
		close(died)
	}()
}

// reachedGroup reports whether the command has had the signal too.
func (r *relay) reachedGroup(s os.Signal) bool {
	if s == syscall.SIGWINCH {
		return false // the command must hear of it again, now that its own terminal has the size
	}
	select {
	case <-r.died:
		r.callWitness()
		return true
	case <-time.After(witnessTime):
		return false
	}
}

func (r *relay) stop() {
	signal.Stop(r.signals)
	r.release()
}
