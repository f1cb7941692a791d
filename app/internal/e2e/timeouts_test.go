package e2e

import (
	"strings"
	"testing"

	"drover/app/internal/rig"
	"drover/engine/api"
	"drover/engine/timeouts"
)

func wantTimeout(r *rig.Rig, name timeouts.Name, want string, scope ...string) {
	r.Helper()
	got := ""
	for _, value := range rig.JSON[[]api.Timeout](r, append([]string{"timeout"}, scope...)...) {
		if value.Name == name {
			got = value.Text + " " + string(value.Layer)
		}
	}
	if got != want {
		r.Errorf("%s of %q is %q, want %q", name, scope, got, want)
	}
}

func TestEachLayerOfTimeoutsWinsOverTheOneBefore(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	wantTimeout(r, timeouts.Stall, "off default")
	r.OK("timeout", "stall=1h")
	wantTimeout(r, timeouts.Stall, "1h settings", "--panel", "command")

	r.Export("DROVER_TIMEOUT_STALL=2h")
	plain, own := r.Submit(gated), r.Submit(gated+"timeouts.stall = '9h'", "--timeout", "stall=4h")
	wantTimeout(r, timeouts.Stall, "2h environment", plain.Arg())
	wantText(t, r.OK("timeout", "--panel", "command", "stall=3h"), "run #"+own.Arg())
	wantTimeout(r, timeouts.Stall, "3h panel", plain.Arg())
	wantTimeout(r, timeouts.Stall, "2h environment", "--panel", "gromacs")
	wantTimeout(r, timeouts.Stall, "4h run", own.Arg())
	wantTimeout(r, timeouts.Stall, "5h live", own.Arg(), "stall=5h")
	wantTimeout(r, timeouts.Stall, "4h run", own.Arg(), "stall=default")
}

func TestADelayOfZeroIsAtOnceAndALimitOfZeroIsOff(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	run := r.Submit("command = 'trap \"\" TERM; echo >> starts; sleep 7003'\ntimeouts = { kill_grace = 0, task = 0 }")
	wantTimeout(r, timeouts.Task, "off run", run.Arg())
	awaitLines(r, "starts", 1)
	if r.OK("cancel", run.Arg()); r.Wait(run).State != api.Cancelled {
		t.Error("the run was not cancelled")
	}
	wantTimeout(r, timeouts.JobWait, "1ms settings", "job_wait=0s")
	wantTimeout(r, timeouts.JobWait, "off settings", "job_wait=off")
}

func TestAChangedTimeoutReachesRunningClocks(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	other := r.Await(r.Submit(gated+"panel = 'other'"), "it runs", running(1))
	byPanel := r.Await(r.Submit(gated), "it runs", running(1))
	r.OK("timeout", "--panel", "command", "stall=100ms")
	if task := r.Wait(byPanel).Tasks[0]; task.State != api.Failed || !strings.Contains(task.Reason, "stall") {
		t.Errorf("under the panel's stall: %+v", task)
	}

	// A raised limit is proved by a twin that started later and was not raised.
	const limited = gated + "panel = 'other'\ntimeouts.task = '3s'"
	raised := r.Submit(limited + "\nretries = 100")
	r.OK("timeout", raised.Arg(), "task=1h")
	before := r.Await(raised, "it runs", running(1)).Tasks[0].Attempts
	if task := r.Finish(limited).Tasks[0]; task.Timeout != timeouts.Task || !strings.Contains(task.Reason, "task") {
		t.Errorf("the twin: %+v", task)
	}
	r.Write("go", "")
	if got := r.Wait(raised); got.State != api.Succeeded || got.Tasks[0].Attempts != before || r.Wait(other).State != api.Succeeded {
		t.Errorf("the raised run: %+v", got)
	}
}
