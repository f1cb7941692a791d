package master

import (
	"bufio"
	"context"
	"net"
	"sync"
	"time"

	"drover/engine/internal/contain"
	"drover/engine/internal/poll"
	"drover/engine/internal/protocol/rpc"
)

// routes says which part of the master answers each request.
func routes(m *Master) rpc.Server {
	s := server{rpc.Server{}, m.loop.traces}
	submissions, controls, monitor, library := &submissions{Master: m}, controls{m}, monitor{m}, m.library
	handle(s, rpc.Check, submissions.preview)
	handle(s, rpc.Plan, submissions.plan)
	handle(s, rpc.Submit, submissions.submit)
	handle(s, rpc.Control, controls.run)
	handle(s, rpc.PreviewChange, changes{m}.preview)
	handle(s, rpc.Change, changes{m}.make)
	handle(s, rpc.Page, pages{m}.read)
	handle(s, rpc.Curves, m.curves.read)
	handle(s, rpc.ControlWorker, controls.worker)
	handle(s, rpc.Token, controls.token)
	handle(s, rpc.TestProfile, controls.testProfile)
	handle(s, rpc.Watch, (&overviews{monitor: monitor}).next)
	handle(s, rpc.Wait, monitor.wait)
	handle(s, rpc.Notices, monitor.notices)
	handle(s, rpc.History, monitor.history)
	handle(s, rpc.Run, monitor.summary)
	handle(s, rpc.Report, monitor.report)
	handle(s, rpc.Tasks, monitor.tasks)
	handle(s, rpc.Workers, monitor.workers)
	handle(s, rpc.GPUHistory, m.history.read)
	handle(s, rpc.ListFiles, monitor.listFiles)
	handle(s, rpc.ReadFile, monitor.readFile)
	handle(s, rpc.Timeouts, library.timeouts)
	handle(s, rpc.SetTimeouts, library.setTimeouts)
	handle(s, rpc.WouldEnd, library.wouldEnd)
	handle(s, rpc.Settings, library.settings)
	handle(s, rpc.SetSettings, library.setSettings)
	handle(s, rpc.Documents, library.documents)
	handle(s, rpc.SaveDocument, library.saveDocument)
	handle(s, rpc.DeleteDocument, library.deleteDocument)
	handle(s, rpc.GiveWay, m.giveWay)
	return s.Server
}

type server struct {
	rpc.Server
	traces traces
}

// handle is like [rpc.Handle], and turns a panic into an error.
func handle[Q, A any](s server, method rpc.Method[Q, A], f func(context.Context, Q) (A, error)) {
	rpc.Handle(s.Server, method, func(ctx context.Context, q Q) (a A, err error) {
		defer contain.Recover(func(p contain.Panic) { err = s.traces.requestPanicked(p) })
		return f(ctx, q)
	})
}

func serveClients(m *Master, socket net.Listener) {
	defer context.AfterFunc(m.loop.ctx, func() { _ = socket.Close() })()
	var clients sync.WaitGroup
	defer clients.Wait()
	methods := routes(m)
	for {
		conn, err := socket.Accept()
		if err == nil {
			clients.Go(func() { serveClient(m, methods, conn) })
		} else if !poll.Sleep(m.loop.ctx, 100*time.Millisecond) { // out of descriptors, perhaps
			return
		}
	}
}

// serveClient counts a connection as a client from its first request. The local worker makes no request: it connects
// only so that each side learns at once of the other's end. Its connection lasts as long as the gate, since the worker
// would take an earlier closing for a crash.
func serveClient(m *Master, methods rpc.Server, conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(m.gate.ctx, func() { _ = conn.Close() })()
	r, l := bufio.NewReader(conn), m.loop
	if _, err := r.Peek(1); err != nil {
		l.post(m.supply.CheckLocal)
		return
	}
	l.post(func() { l.clients++ })
	defer l.post(func() { l.clients-- })
	methods.Serve(l.ctx, r, conn)
}
