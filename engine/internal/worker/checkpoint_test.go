package worker

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"drover/engine/internal/files/checkpoint"
	"drover/engine/internal/files/outdir"
	"drover/engine/internal/protocol/messages"
)

// trainer saves on a signal, with the help of a forked process that would die of that signal.
const trainer = `import os, signal, sys, time
out = os.environ["DROVER_OUT"]
def save(*_):
    if helper == 0: os._exit(1)
    time.sleep(0.3)
    assert os.waitpid(helper, os.WNOHANG) == (0, 0) and not os.path.exists("cleaned")
    open(out + "/state", "w").write("saved")
    print("saved")
    if "stay" not in sys.argv: sys.exit(0)
signal.signal(getattr(signal, "SIG" + sys.argv[1]), save)
helper = os.fork()
if helper: print("ready")
while True: time.sleep(0.05)
`

func needPython(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("there is no python3")
	}
}

func (m *master) taskFile(name string) string { return filepath.Join(outdir.Task(m.output, 0), name) }

func TestTheSignalReachesTheProgramAndNobodyElse(t *testing.T) {
	needPython(t)
	for name, script := range map[string]string{
		"alone":        "python3 train.py SIG",
		"in a list":    "python3 train.py SIG && touch went-on",
		"with tee":     "python3 train.py SIG 2>&1 | tee {{out}}/log; touch went-on",
		"cleaning up":  "trap 'touch cleaned' EXIT; python3 train.py SIG; touch went-on",
		"in a wrapper": "timeout 600 bash -c 'python3 train.py SIG; exit'; touch went-on",
	} {
		for _, signal := range []string{"TERM", "USR1", "INT"} {
			t.Run(name+" "+signal, func(t *testing.T) {
				m := newMaster(t)
				m.write("train.py", trainer)
				m.submit(command(strings.ReplaceAll(script, "SIG", signal)) +
					"strict = true\noutputs = ['{{out}}/never']\ncheckpoint.signal = '" + signal + "'")
				m.start(task(0, 1))
				m.printed(0, "ready")
				m.signal(0, messages.Suspend)
				m.signal(0, messages.Checkpoint)
				m.signal(0, messages.Resume)
				if end := m.ended(0, messages.Stopped); !end.Saved || end.Reason != "" {
					t.Errorf("it ended with %+v", end)
				}
				m.wantFile(m.taskFile("state"), "saved")
				m.wantStdout(0, "ready\nsaved\n")
				if _, err := os.Stat(filepath.Join(m.dir, "went-on")); err == nil {
					t.Error("the shell took the exit for the end of the program's work")
				}
			})
		}
	}
}

func TestAShellsTrapCanSave(t *testing.T) {
	const trap = "cd {{out}}; trap 'echo saved > state; exit 0' USR1; echo ready; "
	for _, idle := range []string{"sleep 600", "sleep 600 & wait", "while true; do sleep 0.05; done"} {
		t.Run(idle, func(t *testing.T) {
			m := newMaster(t)
			m.submit(command(trap+idle) + "strict = true\ncheckpoint.signal = 'USR1'")
			m.start(task(0, 1))
			m.printed(0, "ready")
			m.signal(0, messages.Checkpoint)
			if end := m.ended(0, messages.Stopped); !end.Saved {
				t.Errorf("it ended with %+v", end)
			}
		})
	}
}

func TestAProgramThatSavesAndGoesOnKeepsItsCheckpoint(t *testing.T) {
	needPython(t)
	m := newMaster(t)
	m.write("train.py", trainer)
	m.submit(command("python3 train.py USR1 stay; true") + "checkpoint.signal = 'USR1'")
	m.start(task(0, 1))
	m.printed(0, "ready")
	m.signal(0, messages.Checkpoint)
	m.printed(0, "saved")
	m.signal(0, messages.Terminate)
	if end := m.ended(0, messages.Stopped); !end.Saved {
		t.Errorf("it ended with %+v", end)
	}
}

func TestAProgramWithoutAHandlerMayFinishItsOwnSave(t *testing.T) {
	m := newMaster(t)
	m.submit(command("exec 3> {{out}}/state; echo half >&3; "+awaitGo+"; echo rest >&3; exec 3>&-; sleep 600") +
		"checkpoint = true")
	m.start(task(0, 1))
	m.printed(0, "ready")
	m.signal(0, messages.Checkpoint)
	m.sync()
	m.letGo()
	if end := m.ended(0, messages.Stopped); !end.Saved {
		t.Errorf("it ended with %+v", end)
	}
	m.wantFile(m.taskFile("state"), "half\nrest\n")
}

// attempt runs the attempt of task 0 with that number, sends it the orders once it is ready, and returns its end.
func (m *master) attempt(number, folder int, orders ...messages.Order) (end messages.End) {
	m.t.Helper()
	start := task(0, 1)
	start.ID.Serial, start.Number, start.Folder = uint32(number), number, folder
	m.ends, m.progress = nil, map[int]messages.Progress{}
	m.start(start)
	for _, order := range orders {
		m.printed(0, "ready")
		m.send(messages.Down{Signals: []messages.Signal{{ID: start.ID, Order: order}}})
	}
	m.until("the attempt's end", func() bool { return len(m.ends) > 0 })
	return m.ends[0]
}

func TestAHalfWrittenCheckpointNeverReachesTheNextAttempt(t *testing.T) {
	const spoil = "rm old/a; echo half > state; mkdir new; touch new/b; "
	for name, c := range map[string]struct {
		script string
		orders []messages.Order
	}{
		"killed by another": {spoil + "kill -KILL $$", nil},
		"killed as it saves": {"trap '" + spoil + "kill -KILL $$' TERM; echo ready; sleep 600 & wait",
			[]messages.Order{messages.Checkpoint}},
		"too slow": {"trap '' TERM; " + spoil + "echo ready; sleep 600",
			[]messages.Order{messages.Checkpoint, messages.Terminate, messages.Kill}},
		"ended with the file open": {spoil + "exec 3> state; echo half >&3; echo ready; sleep 600",
			[]messages.Order{messages.Checkpoint, messages.Terminate}},
	} {
		for _, where := range []string{"shared", "unshared"} {
			t.Run(name+" "+where, func(t *testing.T) {
				m := newMaster(t)
				runFile := command(`cd {{out}}; case $DROVER_ATTEMPT in
1) echo whole > state; mkdir old; head -c 100000 /dev/zero > old/a; exit 75;;
2) `+c.script+`;;
3) cat state; wc -c < old/a; ls -A | grep -v '^std';;
esac`) + "checkpoint = true"
				if where == "shared" {
					m.submit(runFile)
				} else {
					m.serveFiles(m.submitUnshared(runFile))
				}
				if end := m.attempt(1, 0); !end.Saved {
					t.Fatalf("the first attempt ended with %+v", end)
				}
				if end := m.attempt(2, 0, c.orders...); end.Saved || end.Unfinished == "" {
					t.Fatalf("the second attempt ended with %+v", end)
				}
				m.attempt(3, 0)
				m.wantStdout(0, "whole\n100000\nold\nstate\n")
				m.wantFile(filepath.Join(m.output, checkpoint.Unfinished(0), "state"), "half\n")
				if left, _ := os.ReadDir(filepath.Join(m.output, ".checkpoints")); len(left) > 0 {
					t.Errorf("after the success, the backups %v are left", left)
				}
			})
		}
	}
}

func TestAnAtomicCheckpointCountsAfterAKillAndALoss(t *testing.T) {
	m := newMaster(t)
	m.submit(command(`echo $DROVER_ATTEMPT >> {{out}}/state; [ $DROVER_ATTEMPT = 3 ] || kill -KILL $$`) +
		"checkpoint.atomic = true")
	if end := m.attempt(1, 0); !end.Saved {
		t.Errorf("it ended with %+v", end)
	}
	m.attempt(2, 0)
	m.attempt(3, 1)
	m.wantFile(m.taskFile("state"), "1\n2\n3\n")
}

func TestAnOutputFromAnEarlierAttemptIsNoDoubt(t *testing.T) {
	m := newMaster(t)
	m.submit(command(`[ -e {{out}}/best ] || { echo 1 > {{out}}/best; exit 75; }`) +
		"strict = true\noutputs = ['{{out}}/best']\ncheckpoint = true")
	m.attempt(1, 0)
	if end := m.attempt(2, 0); end.Outcome != messages.Succeeded {
		t.Errorf("it ended with %+v", end)
	}
}

func TestATaskSavesBeforeItsWorkerLeaves(t *testing.T) {
	const saves = "cd {{out}}; trap 'echo saved > state; exit 0' USR1; echo ready; sleep 600 & wait"
	for _, when := range []string{"when asked", "at its deadline"} {
		t.Run(when, func(t *testing.T) {
			var deadline time.Time
			if when == "at its deadline" {
				deadline = time.Now().Add(6 * time.Second)
			}
			m := newMasterOf(t, Config{Deadline: deadline})
			m.serveFiles(m.submitUnshared(command(saves) + "checkpoint = { signal = 'USR1', wait = '1h' }"))
			m.start(task(0, 1))
			m.printed(0, "ready")
			if deadline.IsZero() {
				m.askToLeave()
			}
			if end := m.ended(0, messages.Interrupted); !end.Saved || !m.leaving {
				t.Errorf("it ended with %+v, and leaving is %t", end, m.leaving)
			}
			m.wantFile(m.taskFile("state"), "saved\n")
		})
	}
}
