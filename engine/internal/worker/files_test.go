package worker

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"drover/engine/api"
	"drover/engine/internal/files/outdir"
	"drover/engine/internal/files/staging"
	"drover/engine/internal/merge/plan"
	"drover/engine/internal/protocol/messages"
	"drover/engine/runfile"
)

// serveFiles offers the master's side of staging. It accepts the attempts of task 0 only.
func (m *master) serveFiles(job *runfile.Job) *staging.Master {
	return staging.NewMaster(staging.MasterConfig{
		Node:     m.mesh,
		Stall:    func(api.RunID) time.Duration { return giveUp },
		Received: func(api.RunID, int64) {},
		Accepted: func(_ context.Context, _ string, attempt messages.AttemptID) (staging.Task, error) {
			if attempt.Index != 0 {
				return staging.Task{}, staging.ErrNotAccepted
			}
			return staging.Task{Job: job, Output: m.output, Number: max(int(attempt.Serial), 1)}, nil
		},
	})
}

func TestAWorkerOnAnotherDiskStagesInputsAndSendsOutputs(t *testing.T) {
	m := newMaster(t)
	m.write("input", "the input")
	script := "cp input {{out}}/copy; case $PWD in " + m.scratch + "/*) cd " + m.dir + ";; *) exit 1;; esac; " + awaitGo
	files := m.serveFiles(m.submitUnshared(command(script) + "stage = ['input']"))
	m.start(task(0, 1))
	m.printed(0, "ready")
	chunk, err := files.Read(t.Context(), string(m.conn.Peer), id(0), "copy", 0, 0)
	if string(chunk.Data) != "the input" {
		t.Errorf("while the task runs, the master reads %q (%v)", chunk.Data, err)
	}

	m.letGo()
	if end := m.ended(0, messages.Succeeded); !end.Apart {
		t.Error("the end does not say that the folder is on the worker's disk")
	}
	m.wantFile(filepath.Join(outdir.Task(m.output, 0), "copy"), "the input")
	m.wantStdout(0, "ready\n")

	m.send(messages.Down{Leave: "done"})
	_ = m.exited()
	if left, _ := filepath.Glob(m.scratch + "/*/runs/*"); len(left) > 0 {
		t.Errorf("the worker left %v behind", left)
	}
}

func TestARevisionCanStageInputsThatTheRunLacked(t *testing.T) {
	m := newMaster(t)
	m.write("input", "the input")
	m.submitUnshared(command("true"))
	m.start(task(1, 1))
	m.serveFiles(m.submitUnshared(command("cat input") + "stage = ['input']"))
	m.ended(1, messages.Interrupted)
	m.start(task(0, 1))
	m.ended(0, messages.Succeeded)
	m.wantStdout(0, "the input")
}

func TestASuccessWhoseFilesAreRefusedDoesNotCount(t *testing.T) {
	m := newMaster(t)
	m.serveFiles(m.submitUnshared(command("echo result")))
	m.start(task(1, 1))
	m.ended(1, messages.Interrupted)
}

const summed = "[[merge]]\nop = 'sum'\nfile = 'x.npy'\n"

func TestATaskWithoutItsMergeInputFails(t *testing.T) {
	m := newMaster(t)
	m.submit(command("true") + summed)
	m.start(task(0, 1))
	if end := m.ended(0, messages.Failed); !strings.Contains(end.Reason, "x.npy") {
		t.Errorf("the reason is %q", end.Reason)
	}
}

func TestAPieceIsHeldUntilItsRunIsForgotten(t *testing.T) {
	m := newMaster(t)
	const header = "{'descr': '|u1', 'fortran_order': False, 'shape': (2,), }\n"
	m.write("x.npy", "\x93NUMPY\x01\x00"+string([]byte{byte(len(header)), 0})+header+"\x01\x02")
	job := m.submitUnshared(command("cp "+m.dir+"/x.npy {{out}}") + summed)
	m.serveFiles(job)
	m.start(task(0, 1))
	if end := m.ended(0, messages.Succeeded); !strings.Contains(end.Shape, "x.npy") {
		t.Errorf("the shape is %q", end.Shape)
	}
	if _, err := os.Stat(filepath.Join(outdir.Task(m.output, 0), "x.npy")); err == nil {
		t.Error("the merge input was sent to the master")
	}

	fold := plan.Fold{ID: 7, Inputs: []plan.Input{{Task: 0, Node: string(m.conn.Peer)}}}
	order := messages.MergeOrder{Job: messages.MergeJob{Run: 1, Output: m.output, Merges: job.Merges}, Fold: fold}
	m.send(messages.Down{Merge: &messages.MergeDown{Orders: []messages.MergeOrder{order}}})
	m.until("the fold's answer", func() bool { return len(m.merged) > 0 })
	if got := m.merged[0].Outcome; got != (plan.Outcome{ID: 7}) {
		t.Fatalf("the fold ended with %+v", got)
	}
	m.reconnect()
	if !slices.Equal(m.pieces, []plan.ID{7}) {
		t.Errorf("the worker holds the pieces %v", m.pieces)
	}
	m.send(messages.Down{Forget: []api.RunID{1}})
	m.reconnect()
	if len(m.pieces) > 0 {
		t.Errorf("after the run, the worker holds the pieces %v", m.pieces)
	}
}
