// Package master is the process around the scheduler. A loop feeds the scheduler what workers and clients say. The
// scheduler's changes are then written to the journal, and only after that are its messages sent and its effects
// carried out. Nothing on the loop touches a disk or a network.
package master

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"drover/engine/home"
	"drover/engine/internal/config/visible"
	"drover/engine/internal/files/executable"
	"drover/engine/internal/master/launch"
	"drover/engine/internal/master/scheduler"
	"drover/engine/internal/poll"
	"drover/engine/internal/protocol/hostlock"
	"drover/engine/internal/protocol/mesh"
	"drover/engine/internal/protocol/rpc"
)

// Config says how a master runs.
type Config struct {
	Home home.Home
	// Bundled holds the panels that come with drover.
	Bundled fs.FS
	// Listen, if set, is the one address on which workers can join.
	Listen        string
	NoLocalWorker bool
	// Served says that the user started this master and will restart it.
	Served bool
	Log    io.Writer

	// probe, if set, is called as each kind of work for a run begins.
	probe func(work, run string)
}

// A Master serves one home on one host. It only puts its parts together, and starts and stops them.
type Master struct {
	config Config
	exe    string
	log    *slog.Logger
	role   *os.File
	mesh   *mesh.Node
	poller *poll.Poller

	loop    *loop
	store   *store
	commits *commits
	catalog *catalog
	library *library
	gate    *gate
	links   *links
	supply  *launch.Supply
	work    *work
	merges  *merges
	staging *stagingServer
	curves  *curves
	history *gpuHistory

	// displaced ends when the user's own master has asked for the home, or this one closes.
	displaced context.Context
	displace  context.CancelFunc
}

// Start takes the home and starts to serve. It fails with [hostlock.ErrTaken] if
// another master has the home, or the user's own master is about to.
func Start(config Config) (*Master, error) {
	exe, err := executable.Self()
	if err != nil {
		return nil, err
	}
	executable.KeepDescriptors()
	if !config.Served && hostlock.Held(config.Home, hostlock.Server) {
		return nil, hostlock.ErrTaken
	}
	role, err := hostlock.Take(config.Home, hostlock.Master)
	if err != nil {
		return nil, err
	}
	m := &Master{
		config: config, exe: exe, role: role, log: slog.New(slog.NewTextHandler(cmp.Or(config.Log, io.Discard), nil)),
		mesh: mesh.New(mesh.Master, nil), poller: poll.New(poll.Default()),
	}
	m.loop = newLoop(traces{filepath.Join(config.Home.State, "crashes"), m.log})
	m.displaced, m.displace = context.WithCancel(m.loop.ctx)
	if err := m.open(); err != nil {
		m.loop.cancel()
		close(m.loop.stopped) // for a worker that has connected already
		m.release()
		return nil, err
	}
	return m, nil
}

func (m *Master) open() error {
	machine, _ := home.HostName()
	if err := m.replay(machine); err != nil {
		return err
	}
	m.links = &links{Master: m, byID: map[string]*link{}}
	m.commits, m.work, m.merges, m.staging = newCommits(m), newWork(m), newMerges(m), newStagingServer(m)
	m.gate, m.curves, m.history = newGate(m), newCurves(m), &gpuHistory{Master: m}
	if err := m.gate.open(); err != nil {
		return err
	}
	socket, err := hostlock.Listen(m.config.Home)
	if err != nil {
		return err
	}
	h := m.config.Home
	m.supply, err = launch.New(
		launch.Config{Exe: m.exe, Dir: h.State, Profiles: m.library.profiles, Poller: m.poller, Master: m.gate},
		launch.Loop{Scheduler: m.loop.s, Post: m.loop.post, Home: h, Machine: machine, NoLocalWorker: m.config.NoLocalWorker})
	if err != nil {
		_ = socket.Close()
		return err
	}
	m.loop.background(func() { serveClients(m, socket) })
	m.loop.background(m.history.run)
	m.loop.background(pages{m}.keepFresh)
	go m.loop.run(m.flush)
	go m.commits.run()
	return nil
}

// replay makes the scheduler from the journal and the settings.
func (m *Master) replay(machine string) error {
	store, state, err := openStore(m.config.Home)
	if err != nil {
		return err
	}
	m.store, m.catalog, m.library = store, newCatalog(state), newLibrary(m)
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // without it, a reboot looks like a crash
	host := scheduler.Host{
		Machine: machine, Boot: strings.TrimSpace(string(boot)), Visible: visible.In(os.Environ()),
		LocalWorker: !m.config.NoLocalWorker, Served: m.config.Served, LastRun: store.lastRun,
		Traces: m.loop.traces.dir, Probe: m.config.probe,
	}
	settings, problem := m.library.load(panelsOf(state)...)
	m.poller.SetPolicy(settings.Polls)
	m.loop.s = scheduler.New(state, host, settings, time.Now())
	if problem != nil {
		m.loop.s.Notify(problem.Error())
	}
	if store.journal.Damage != "" {
		m.loop.s.Notify(store.journal.Damage)
	}
	return nil
}

// flush ends a batch of events, on the loop. The waiters are told when the batch is in the journal.
func (m *Master) flush(waiters []chan<- error) {
	s := m.loop.s
	m.work.countPolls()
	m.supply.BeforeFlush(m.loop.ctx.Err() != nil)
	b := batch{Output: s.Flush(), waiters: waiters}
	if m.store.wantsSnapshot(b.Change) {
		b.snapshot, b.archives = s.Snapshot()
	}
	m.curves.save(b.Curves)
	m.catalog.apply(b.Change)
	m.commits.add(b)
	m.supply.AfterFlush()
}

// Addrs lists where workers on other hosts can join, if anywhere.
func (m *Master) Addrs() []string { return m.gate.outerAddrs() }

// Idle receives once the master has had no client and no work for a moment.
func (m *Master) Idle() <-chan struct{} { return m.loop.idle }

// Displaced is closed when the master should close because the user has started one of their own,
// and when the master does close.
func (m *Master) Displaced() <-chan struct{} { return m.displaced.Done() }

func (m *Master) giveWay(context.Context, rpc.Nothing) (rpc.Nothing, error) {
	if !m.config.Served {
		m.displace()
	}
	return rpc.Nothing{}, nil
}

// Close stops the master and gives up the home. It reports whether work is left that another master should take over.
func (m *Master) Close() (busy bool) {
	m.loop.cancel()
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	_ = m.loop.durably(ctx, func() error {
		busy = m.loop.s.Busy()
		if !busy {
			m.supply.Dismiss()
		}
		return nil
	})
	m.links.awaitDismissed(time.Second)
	close(m.loop.stop)
	<-m.commits.done
	m.supply.Close(busy)
	m.release()
	return busy
}

func (m *Master) release() {
	if m.gate != nil {
		m.gate.close()
	}
	m.loop.work.Wait()
	if m.merges != nil {
		m.merges.node.Close()
	}
	m.mesh.Close()
	if m.store != nil {
		_ = m.store.journal.Close()
	}
	// A child that is being started shares the file for a moment, so closing it alone might not free the lock.
	_ = syscall.Flock(int(m.role.Fd()), syscall.LOCK_UN)
	_ = m.role.Close()
}
