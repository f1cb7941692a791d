package e2e

import (
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"drover/app/internal/rig"
	"drover/engine/api"
	"drover/transport"
)

// A cable passes one worker's packets to the master, on loopback, unless it is cut.
type cable struct {
	cut     atomic.Bool
	dropped atomic.Int64
}

// workerOnCable joins a worker that reaches the master only through the cable.
func workerOnCable(r *rig.Rig, name string) *cable {
	token, err := transport.ParseToken(r.OK("token"))
	if err != nil {
		r.Fatal(err)
	}
	master, _ := net.ResolveUDPAddr("udp", token.Addrs[0])
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		r.Fatal(err)
	}
	r.Cleanup(func() { _ = socket.Close() })
	c := &cable{}
	go func() {
		var worker net.Addr
		for packet := make([]byte, 2048); ; {
			n, from, err := socket.ReadFrom(packet)
			switch {
			case err != nil:
				return
			case c.cut.Load():
				c.dropped.Add(1)
			case from.String() == master.String():
				_, _ = socket.WriteTo(packet[:n], worker)
			default:
				worker = from
				_, _ = socket.WriteTo(packet[:n], master)
			}
		}
	}()
	token.Addrs = []string{socket.LocalAddr().String()}
	r.Start("worker", "--name", name, "--join", r.Write(name+".token", token.Encode()))
	awaitWorker(r, name, api.WorkerReady)
	return c
}

func awaitWorker(r *rig.Rig, name string, state api.WorkerState) {
	r.Helper()
	r.Until(name+" is "+string(state), func() bool {
		return slices.ContainsFunc(rig.JSON[[]api.Worker](r, "workers"), func(w api.Worker) bool { return w.Name == name && w.State == state })
	})
}

func TestACutShorterThanWorkerLostChangesNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	master := r.Serve("--no-local-worker")
	c := workerOnCable(r, "far")
	run := r.Submit(logged(2) + "timeouts.worker_lost = '10m'")
	awaitLines(r, "starts", 2)
	c.cut.Store(true)
	r.Write("go.0", "")
	r.Until("the worker has given up its connection", func() bool { return c.dropped.Load() > 20 })
	c.cut.Store(false)
	r.Write("go", "")
	wantSuccess(r, run)
	if wantEachOnce(r, "starts", 2); strings.Contains(master.Output(), "worker lost") {
		t.Error(master.Output())
	}
}

func TestAfterALongerCutOnlyTheReplacementCounts(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Serve("--no-local-worker")
	c := workerOnCable(r, "far")
	run := r.Submit(`command = '''
echo $DROVER_ATTEMPT > {{out}}/early.$DROVER_ATTEMPT; echo >> starts
until [ -e go.$DROVER_ATTEMPT ]; do sleep 0.02; done
echo $DROVER_ATTEMPT > {{out}}/result; echo >> ends'''`)
	awaitLines(r, "starts", 1)
	c.cut.Store(true)
	r.OK("timeout", run.Arg(), "worker_lost=1s")
	awaitWorker(r, "far", api.WorkerLost)
	r.OK("timeout", run.Arg(), "worker_lost=1m")
	r.Write("go.2", "")
	r.Worker("near")
	run = wantSuccess(r, run)

	r.Write("go.1", "")
	awaitLines(r, "ends", 2)
	c.cut.Store(false)
	awaitWorker(r, "far", api.WorkerReady)
	task := run.Output + "/tasks/0/"
	if got := r.Read(task + "result"); got != "2\n" || r.Exists(task+"early.1") || r.Status(run).Tasks[0].Worker != "near" {
		t.Errorf("the result is %q, of %+v", got, r.Status(run).Tasks[0])
	}
	if got := r.Read(run.Output + "/lost/0/0/result"); got != "1\n" {
		t.Errorf("the lost attempt's result is %q", got)
	}
}

func TestASleepingMachineLosesNoWorkerAndEndsNoTask(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	master := r.Serve()
	run := r.Submit(logged(1))
	awaitLines(r, "starts", 1)
	// The limits are set from what has passed, so that a slow machine does not reach them awake.
	limit := r.Status(run).Tasks[0].Elapsed.Duration().Round(time.Second) + 8*time.Second
	r.OK("timeout", run.Arg(), "worker_lost=5s", "task="+limit.String(), "stall="+limit.String())
	asleep := r.Processes("")
	for _, pid := range asleep {
		_ = syscall.Kill(pid, syscall.SIGSTOP)
	}
	time.Sleep(limit) // the fault itself
	for _, pid := range asleep {
		_ = syscall.Kill(pid, syscall.SIGCONT)
	}
	woken := time.Now()
	r.Until("the worker has been heard", func() bool {
		workers := rig.JSON[[]api.Worker](r, "workers")
		return len(workers) == 1 && workers[0].Heartbeat.After(woken.Add(time.Second))
	})
	r.Write("go", "")
	wantSuccess(r, run)
	if wantEachOnce(r, "starts", 1); strings.Contains(master.Output(), "worker lost") {
		t.Error(master.Output())
	}
}
