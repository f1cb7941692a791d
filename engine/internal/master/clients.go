package master

import (
	"bufio"
	"context"
	"net"
	"sync"
	"time"

	"drover/engine/internal/rpc"
)

func (m *Master) methods() rpc.Server {
	s := rpc.Server{}
	rpc.Handle(s, rpc.Check, m.check)
	rpc.Handle(s, rpc.Plan, m.plan)
	rpc.Handle(s, rpc.Submit, m.submit)
	rpc.Handle(s, rpc.Control, m.control)
	rpc.Handle(s, rpc.Wait, m.wait)
	rpc.Handle(s, rpc.Watch, m.watch)
	rpc.Handle(s, rpc.History, m.history)
	rpc.Handle(s, rpc.Run, m.describeRun)
	rpc.Handle(s, rpc.Report, m.describeReport)
	rpc.Handle(s, rpc.Tasks, m.tasks)
	rpc.Handle(s, rpc.ListFiles, m.listFiles)
	rpc.Handle(s, rpc.ReadFile, m.readFile)
	rpc.Handle(s, rpc.Timeouts, m.timeouts)
	rpc.Handle(s, rpc.SetTimeouts, m.setTimeouts)
	rpc.Handle(s, rpc.Settings, m.settings)
	rpc.Handle(s, rpc.SetSettings, m.setSettings)
	rpc.Handle(s, rpc.Documents, m.documents)
	rpc.Handle(s, rpc.SaveDocument, m.saveDocument)
	rpc.Handle(s, rpc.DeleteDocument, m.deleteDocument)
	rpc.Handle(s, rpc.Workers, m.workers)
	rpc.Handle(s, rpc.ControlWorker, m.controlWorker)
	rpc.Handle(s, rpc.Token, m.token)
	rpc.Handle(s, rpc.TestProfile, m.testProfile)
	rpc.Handle(s, rpc.GiveWay, m.giveWay)
	return s
}

func (m *Master) serveClients(socket net.Listener) {
	defer context.AfterFunc(m.ctx, func() { _ = socket.Close() })()
	var clients sync.WaitGroup
	defer clients.Wait()
	for methods := m.methods(); ; {
		conn, err := socket.Accept()
		if err != nil {
			if sleep(m.ctx, 100*time.Millisecond) { // out of descriptors, perhaps
				continue
			}
			return
		}
		clients.Go(func() { m.serveClient(methods, conn) })
	}
}

// serveClient counts a connection from its first request. The local worker makes
// none: it connects only so that each learns at once of the other's end, and must
// not take the closing for a crash before it has heard the master's last words.
func (m *Master) serveClient(methods rpc.Server, conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(m.gate.ctx, func() { _ = conn.Close() })()
	r := bufio.NewReader(conn)
	if _, err := r.Peek(1); err != nil {
		m.post(m.checkLocalWorker)
		return
	}
	m.post(func() { m.clients++ })
	defer m.post(func() { m.clients-- })
	methods.Serve(m.ctx, r, conn)
}
