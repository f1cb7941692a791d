// Package worker runs a master's tasks on one host. It carries out orders and reports what happened; the master makes
// all decisions. Tasks go on while there is no master, and each attempt's end is kept until a master acknowledges it.
//
// Orders arrive on the [connection] and go into the [table]. A [runner] for each slot runs the attempts, and puts what
// the master must hear into the [outbox]. GPUs, the host, staging, merging and gangs each have a part of their own.
package worker

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"drover/engine/api"
	"drover/engine/home"
	"drover/engine/internal/config/settings"
	"drover/engine/internal/files/executable"
	"drover/engine/internal/poll"
	"drover/engine/internal/protocol/mesh"
	"drover/engine/internal/protocol/messages"
	"drover/engine/timeouts"
	"drover/transport"
)

// Config says who a worker is and how it reaches its master.
type Config struct {
	Token transport.Token
	// Name and Host default to the host's name, and Slots to the number of its cores.
	Name, Host string
	Slots      int
	// Launch is the id of the launch that started the worker.
	Launch string
	// Deadline, if set, is when the worker must begin to leave.
	Deadline time.Time
	// Local, if set, makes this the local worker of that home. A local worker waits for a master for as long as it has
	// tasks or unacknowledged ends, and starts a new master if the old one dies.
	Local *home.Home
	Log   io.Writer
}

// A worker ties the parts together.
type worker struct {
	config       Config
	exe, machine string
	log          *slog.Logger
	policy       atomic.Pointer[messages.Policy]
	poller       *poll.Poller
	endpoint     *transport.Endpoint
	mesh         *mesh.Node
	// allocation is how long the worker had until its deadline when it started.
	allocation time.Duration
	// ctx ends when the worker is done with its master. work holds the goroutines that run under ctx.
	ctx  context.Context
	quit context.CancelCauseFunc
	work sync.WaitGroup

	table       *table
	outbox      *outbox
	supervisors supervisorPool
	gpus        *gpuTracker
	host        *hostTracker
	stager      *stager
	merger      *merger
	gangs       *gangs
}

// errDismissed is the cause of an ordinary exit.
var errDismissed = errors.New("dismissed")

// Run works until the master dismisses the worker or cannot be reached. When the context ends, the worker ends its
// tasks, hands over its results and leaves.
func Run(ctx context.Context, config Config) error {
	w, err := newWorker(config)
	if err != nil {
		return err
	}
	defer w.endpoint.Close()
	defer w.mesh.Close()
	if w.host, err = newHostTracker(w); err != nil {
		return &api.UsageError{Message: err.Error()}
	}
	defer w.host.pins.Close()
	serve, err := w.endpoint.Listen(w.mesh.Gate())
	if err != nil {
		return err
	}
	if config.Local != nil { // a local worker is started because a task is waiting
		w.work.Go(w.supervisors.warm)
	}
	w.gpus = trackGPUs(w)
	w.merger = newMerger(w)
	w.gangs = newGangs(w)
	w.stager = newStager(w)
	defer w.close()
	w.work.Go(func() { serve(w.ctx) })
	w.work.Go(func() { w.host.watch(w.ctx) })
	w.work.Go(func() { w.leaveWhenDue(ctx) })
	w.quit((&connection{worker: w}).keepUp())
	if cause := context.Cause(w.ctx); !errors.Is(cause, errDismissed) {
		return cause
	}
	return nil
}

func newWorker(config Config) (*worker, error) {
	environment, err := settings.Timeouts(os.Environ())
	if err != nil && config.Local == nil {
		return nil, &api.UsageError{Message: err.Error()}
	}
	w := &worker{config: config, poller: poll.New(poll.Default()), outbox: newOutbox()}
	w.log = slog.New(slog.NewTextHandler(cmp.Or(config.Log, io.Discard), nil))
	w.policy.Store(&messages.Policy{Timeouts: timeouts.Stack{Environment: environment}.Values(), Heartbeat: time.Second})
	if w.exe, err = executable.Self(); err != nil {
		return nil, err
	}
	w.supervisors.exe = w.exe
	w.allocation = time.Until(config.Deadline)
	w.machine, _ = os.Hostname()
	if config.Local != nil {
		w.machine, _ = home.HostName() // the name that the master uses
	}
	w.config.Name = cmp.Or(config.Name, w.machine)
	w.config.Host = cmp.Or(config.Host, w.machine)
	w.ctx, w.quit = context.WithCancelCause(context.Background())
	w.table = newTable(w.ctx, w.outbox)
	return w, w.openSocket()
}

// openSocket binds to loopback if the master is there, and otherwise to all addresses.
func (w *worker) openSocket() error {
	identity, err := transport.NewIdentity(transport.NewSeed())
	if err != nil {
		return err
	}
	host := ""
	if addrs := w.config.Token.Addrs; len(addrs) == 1 && transport.IsLoopback(addrs[0]) {
		host, _, _ = net.SplitHostPort(addrs[0])
	}
	if w.endpoint, err = transport.ListenUDP(net.JoinHostPort(host, "0"), identity); err != nil {
		return err
	}
	w.mesh = mesh.New(string(identity.Fingerprint()), w.endpoint)
	return nil
}

func (w *worker) close() {
	w.gpus.monitor.Wait()
	w.table.endAll(false, w.timeout(timeouts.KillGrace))
	w.work.Wait()
	w.supervisors.close()
	w.gangs.server.Close()
	for _, r := range w.table.runs {
		r.files.close()
	}
	w.merger.close()
}

// timeout returns a timeout as the master last set it.
func (w *worker) timeout(name timeouts.Name) time.Duration { return w.policy.Load().Timeouts[name] }

// obey carries out a batch of orders from the master. It never blocks.
func (w *worker) obey(down *messages.Down) {
	if p := down.Policy; p != nil {
		w.poller.SetPolicy(p.Polls)
		w.gpus.monitor.Expect(p.WatchMemory)
		w.policy.Store(p)
		notify(w.outbox.urgent)
	}
	for _, spec := range down.Runs {
		w.table.addRun(spec, w.exe)
	}
	w.outbox.acknowledge(down.Acks)
	for _, g := range down.Gangs {
		w.gangs.update(g)
	}
	for _, first := range w.table.apply(down.Starts, down.Signals) {
		w.work.Go(func() { (&runner{worker: w}).runSlot(first) })
	}
	if slices.ContainsFunc(down.Signals, func(s messages.Signal) bool { return s.Order == messages.Yield }) {
		notify(w.host.wake)
	}
	if down.Merge != nil {
		w.merger.obey(down.Merge)
	}
	for _, id := range down.Forget {
		if r := w.table.removeRun(id); r != nil {
			w.gangs.forget(r)
			w.merger.forget(id)
			w.work.Go(r.files.close)
		}
	}
	if down.Leave != "" {
		w.log.Info("leaving: " + down.Leave)
		w.quit(errDismissed)
	}
}

// dismissalWait is how long a leaving worker that has no tasks and no results waits for the master to dismiss it.
const dismissalWait = 3 * time.Second

// leaveWhenDue makes the worker leave when it is asked to or its deadline comes.
func (w *worker) leaveWhenDue(asked context.Context) {
	var deadline <-chan time.Time
	if !w.config.Deadline.IsZero() {
		deadline = time.After(time.Until(w.config.Deadline))
	}
	select {
	case <-asked.Done():
	case <-deadline:
	case <-w.ctx.Done():
		return
	}
	w.log.Info("ending its tasks, to leave")
	// At the deadline, the tasks with a checkpoint have had their time to save.
	w.table.endAll(asked.Err() != nil, w.timeout(timeouts.KillGrace))
	const step = 100 * time.Millisecond
	began := time.Now()
	for waited := time.Duration(0); waited < dismissalWait && poll.Sleep(w.ctx, step); {
		idle := w.table.empty() && !w.merger.holdsResults()
		if idle || timeouts.Expired(time.Since(began), w.timeout(timeouts.Result)) && !w.table.saving() {
			waited += step
		}
	}
	w.quit(errDismissed)
}
