package worker

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"drover/engine/api"
	"drover/engine/internal/protocol/messages"
	"drover/engine/timeouts"
)

func TestATaskLearnsWhoItIs(t *testing.T) {
	m := newMaster(t)
	m.submit(command(`echo "$DROVER_RUN $DROVER_INDEX/$DROVER_COUNT try $DROVER_ATTEMPT [$CUDA_VISIBLE_DEVICES] $PWD"`))
	start := task(2, 1)
	start.Number = 3
	m.start(start)
	m.ended(2, messages.Succeeded)
	m.wantStdout(2, "1 2/4 try 3 [] "+m.dir+"\n")
}

func TestAnEndSaysWhoseFaultItWas(t *testing.T) {
	const oom = "echo 'CUDA out of memory. Tried to allocate 2.00 GiB' >&2"
	for name, c := range map[string]struct {
		runFile string
		outcome messages.Outcome
		code    int
		reason  string
	}{
		"exit code":      {command("exit 3"), messages.Failed, 3, "exited with code 3"},
		"signal":         {command("kill -USR1 $$"), messages.Failed, 138, "SIGUSR1"},
		"missing output": {command("true") + "outputs = ['{{out}}/x']", messages.Failed, 0, "did not write"},
		"retry later":    {command("echo drover: retry-after 30s no licence; exit 75"), messages.Deferred, 75, "no licence"},
		"OOM":            {command(oom + "; exit 1"), messages.OutOfMemory, 1, "asked for 2 GiB more"},
		"doubt":          {command(oom), messages.Succeeded, 0, ""},
		"strict doubt":   {command(oom) + "strict = true", messages.Failed, 0, "strict"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMaster(t)
			m.submit(c.runFile)
			m.start(task(0, 1))
			if end := m.ended(0, c.outcome); end.Code != c.code || !strings.Contains(end.Reason, c.reason) {
				t.Errorf("code %d and reason %q, want %d and %q", end.Code, end.Reason, c.code, c.reason)
			}
		})
	}
}

func TestALostOutputFolderIsNotTheTasksFault(t *testing.T) {
	m := newMaster(t)
	m.submit(command(awaitGo))
	m.start(task(0, 1))
	m.printed(0, "ready")
	if err := os.RemoveAll(m.output); err != nil {
		t.Fatal(err)
	}
	m.letGo()
	m.ended(0, messages.DiskTrouble)
}

func TestASlotOutlivesItsSupervisor(t *testing.T) {
	m := newMaster(t)
	m.submit(command(`if [ $DROVER_INDEX = 0 ]; then kill -KILL $PPID; sleep 60; fi`))
	m.start(task(0, 1), task(1, 1))
	m.ended(0, messages.Crashed)
	m.ended(1, messages.Succeeded)
}

func TestASlotRunsItsTasksInOrderWhileOtherSlotsGoOn(t *testing.T) {
	m := newMaster(t)
	m.submit(command(`if [ $DROVER_INDEX = 2 ]; then ` + awaitGo + `; fi; echo $DROVER_INDEX >> order`))
	m.start(task(2, 1), task(1, 1), task(0, 1), task(3, 2))
	m.ended(3, messages.Succeeded)
	m.letGo()
	m.ended(0, messages.Succeeded)
	m.wantFile(filepath.Join(m.dir, "order"), "3\n2\n1\n0\n")
}

func TestARevisionHoldsOnlyForTheStartsThatFollow(t *testing.T) {
	m := newMaster(t)
	m.submit(command(awaitGo + "; echo old"))
	m.start(task(0, 1), task(1, 1))
	m.submit(command("echo new"))
	m.start(task(2, 1))
	m.sync()
	m.letGo()
	m.ended(2, messages.Succeeded)
	m.wantStdout(1, "ready\nold\n")
	m.wantStdout(2, "new\n")
}

func TestOnlyATaskThatHasNotStartedIsGivenBack(t *testing.T) {
	m := newMaster(t)
	m.submit(command(`echo $DROVER_INDEX >> ran; ` + awaitGo))
	m.start(task(0, 1), task(1, 1), task(2, 1))
	m.printed(0, "ready")
	m.signal(0, messages.GiveBack)
	m.signal(1, messages.GiveBack)
	m.ended(1, messages.Returned)
	m.letGo()
	m.ended(0, messages.Succeeded)
	m.ended(2, messages.Succeeded)
	m.wantFile(filepath.Join(m.dir, "ran"), "0\n2\n")
}

func TestATaskThatIgnoresTerminateIsStoppedByKill(t *testing.T) {
	m := newMaster(t)
	m.submit(command(`trap 'echo ignored' TERM; echo ready; while true; do sleep 0.01 || true; done 2>/dev/null`))
	m.start(task(0, 1))
	m.printed(0, "ready")
	m.signal(0, messages.Terminate)
	m.printed(0, "ignored")
	m.signal(0, messages.Kill)
	m.ended(0, messages.Stopped)
}

func TestAnEndIsRepeatedUntilItIsAcknowledged(t *testing.T) {
	m := newMaster(t)
	m.submit(command(`echo $DROVER_INDEX >> ran`))
	m.start(task(0, 1), task(1, 1))
	m.ended(1, messages.Succeeded)
	m.send(messages.Down{Acks: []messages.AttemptID{id(0)}})
	m.reconnect()
	if m.find(0) >= 0 || m.find(1) < 0 {
		t.Fatalf("the first batch has the ends %+v, want that of task 1 and not of task 0", m.ends)
	}

	// A master that has missed the end may send the start again.
	m.start(task(1, 1), task(2, 1))
	m.ended(2, messages.Succeeded)
	m.wantFile(filepath.Join(m.dir, "ran"), "0\n1\n2\n")
}

func TestTasksOutliveAConnection(t *testing.T) {
	m := newMaster(t)
	m.submit(command(`echo $DROVER_INDEX >> ran; ` + awaitGo))
	m.start(task(0, 1), task(1, 1))
	m.printed(0, "ready")
	m.signal(0, messages.Suspend)
	m.reconnect()
	held := m.hello.Held
	if len(held) != 2 || !held[0].Started || !held[0].Suspended || held[1] != (messages.Held{ID: id(1)}) {
		t.Fatalf("the worker holds %+v, want task 0 suspended and task 1 queued", held)
	}
	if line := m.progress[0].LastLine; line != "ready" {
		t.Errorf("the first batch gives the last line %q", line)
	}

	m.start(task(0, 1), task(2, 1))
	m.signal(0, messages.Resume)
	m.letGo()
	m.ended(2, messages.Succeeded)
	m.wantFile(filepath.Join(m.dir, "ran"), "0\n1\n2\n")
}

func TestATaskOfAForgottenRunIsReturned(t *testing.T) {
	m := newMaster(t)
	m.submit(command("true"))
	m.send(messages.Down{Forget: []api.RunID{1}})
	m.start(task(0, 1))
	m.ended(0, messages.Returned)
}

func TestALeavingWorkerEndsItsTasksAndTakesNoMore(t *testing.T) {
	m := newMaster(t)
	m.policy.Timeouts[timeouts.KillGrace] = 10 * time.Millisecond
	m.send(messages.Down{Policy: &m.policy})
	m.submit(command(`trap '' TERM; ` + awaitGo))
	m.start(task(0, 1), task(1, 1))
	m.printed(0, "ready")
	m.askToLeave()
	m.ended(1, messages.Returned)
	if !m.leaving {
		t.Error("the worker returned a task without saying that it leaves")
	}
	m.ended(0, messages.Interrupted)
	m.start(task(2, 2))
	m.ended(2, messages.Returned)
	m.send(messages.Down{Leave: "done"})
	if err := m.exited(); err != nil {
		t.Errorf("an orderly exit gave %v", err)
	}
}

func TestARefusedWorkerExitsWithTheReason(t *testing.T) {
	m := newMaster(t)
	m.refuse.Store(true)
	_ = m.conn.Close()
	if err := m.exited(); err == nil || !strings.Contains(err.Error(), "refused this worker: the token is revoked") {
		t.Errorf("the worker exited with %v", err)
	}
}

func TestAWorkerGivesUpAfterTheReconnectTimeout(t *testing.T) {
	m := newMaster(t)
	m.policy.Timeouts[timeouts.Reconnect] = time.Millisecond
	m.send(messages.Down{Policy: &m.policy})
	m.sync()
	m.shutDown()
	if err := m.exited(); err == nil || !strings.Contains(err.Error(), "the reconnect timeout") {
		t.Errorf("the worker exited with %v", err)
	}
}

func TestWithDroverAddsItsFolderOnce(t *testing.T) {
	for before, want := range map[string]string{
		"PATH=/bin":        "PATH=/bin:/opt/d",
		"PATH=/opt/d:/bin": "PATH=/opt/d:/bin",
		"HOME=/h":          "HOME=/h PATH=/usr/local/bin:/usr/bin:/bin:/opt/d",
	} {
		if got := WithDrover([]string{before}, "/opt/d/drover"); !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%s became %q, want %s", before, got, want)
		}
	}
}
