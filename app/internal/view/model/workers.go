package model

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"drover/app/internal/view"
	"drover/engine/api"
)

// Workers is the page of each host with its GPUs, and of the launches that start workers.
type Workers struct {
	*App
	// List is sorted by host. Pending holds the launches that have no worker, the newest first.
	List    []api.Worker
	Pending []api.Launch
	Summary string
	Scroll  view.Scroll
}

// Update sorts the overview's workers and launches.
func (p *Workers) Update() {
	p.List = slices.SortedStableFunc(slices.Values(p.Overview.Workers), func(a, b api.Worker) int {
		return view.Natural(a.Host+" "+a.Name, b.Host+" "+b.Name)
	})
	gpus := 0
	for _, w := range p.List {
		gpus += len(w.GPUs)
	}
	p.Summary = view.Join(view.Count(len(p.List), "worker"), view.Count(gpus, "GPU"))
	p.Pending = view.Filter(p.Overview.Launches, func(l api.Launch) bool {
		return !slices.ContainsFunc(p.List, func(w api.Worker) bool { return w.Launch == l.ID })
	})
	slices.Reverse(p.Pending)
}

// Tile returns a worker's GPU with what runs on it.
func (p *Workers) Tile(w *api.Worker, gpu int) *view.Tile {
	host, _ := view.Find(p.Hosts, func(h view.Host) bool { return h.Name == w.Host })
	if tile, found := view.Find(host.Tiles, func(t view.Tile) bool { return t.GPU == &w.GPUs[gpu] }); found {
		return &tile
	}
	return &view.Tile{Worker: w, GPU: &w.GPUs[gpu]}
}

// Launch finds a launch in the latest overview.
func (p *Workers) Launch(id string) (api.Launch, bool) {
	return view.Find(p.Overview.Launches, func(l api.Launch) bool { return l.ID == id })
}

// Describe returns a worker's mark, and a line about it.
func (p *Workers) Describe(w *api.Worker) (Mark, string) {
	origin := "joined by hand"
	if w.Local {
		origin = "started by drover itself"
	} else if w.Profile != "" {
		origin = "profile " + w.Profile
	}
	heartbeat := "just now"
	if w.State == api.WorkerAway || w.State == api.WorkerLost || p.Heard.Sub(w.Heartbeat) > 15*time.Second {
		heartbeat = view.Clock(w.Heartbeat)
	}
	marks := map[api.WorkerState]Mark{api.WorkerReady: Good, api.WorkerLost: Bad}
	return cmp.Or(marks[w.State], Doubt), view.Join("host "+w.Host, origin, view.Count(w.Slots, "CPU slot"),
		view.Count(w.Running, "task")+" running", "last heard "+heartbeat)
}

func (p *Workers) control(c api.WorkerControl) func() {
	return func() { tell(p.App, p.Client.ControlWorker, c, nil) }
}

// Switch turns a GPU on or off. Turning it on also clears a fault.
func (p *Workers) Switch(g *api.GPU) view.Action {
	on := !g.Off && !g.SetAside
	c := api.WorkerControl{Worker: g.Worker, GPU: g.UUID, Action: api.GPUOn}
	if on {
		c.Action = api.GPUOff
	}
	return view.Action{Label: "Use this GPU", Selected: on, Do: p.control(c)}
}

// GiveBack asks whether drover should leave a GPU once its tasks have finished, or at once.
func (p *Workers) GiveBack(t *view.Tile) view.Action {
	g := t.GPU
	answer := func(label string, kind view.Kind, a api.WorkerAction) view.Action {
		do := p.control(api.WorkerControl{Worker: g.Worker, GPU: g.UUID, Action: a})
		return view.Action{Label: label, Kind: kind, Do: do}
	}
	return view.Action{Label: "Give back " + t.Name() + "…", Do: view.If(!g.Off || len(t.Attempts) > 0, func() {
		title, text := "Give back "+t.Name()+" of "+t.Worker.Host+"?", "No run gets this GPU until you switch it on again."
		attempts := t.AttemptsIn(p.Overview) // the menu may have been open for long
		if len(attempts) == 0 {
			p.desktop.Ask(title, "It runs no task. "+text, answer("Give it back", view.Primary, api.GPUOff))
			return
		}
		text = "It runs " + strings.Join(view.Map(attempts, p.Monitor.AttemptName), ", ") + ". " + text +
			" A task that must move goes on from its checkpoint if its run saves one, and otherwise starts again."
		p.desktop.Ask(title, text, answer("Move its tasks now", view.Danger, api.GPUOffNow),
			answer("Let its tasks finish", view.Primary, api.GPUOff))
	})}
}

// Controls returns the buttons for a worker's state.
func (p *Workers) Controls(w *api.Worker) (buttons []view.Action) {
	do := func(a api.WorkerAction) func() { return p.control(api.WorkerControl{Worker: w.ID, Action: a}) }
	switch w.State {
	case api.WorkerDraining, api.WorkerSetAside:
		buttons = []view.Action{{Label: "Enable", Tip: "Give it tasks again", Do: do(api.Enable)}}
	case api.WorkerReady, api.WorkerAway:
		const tip = "Let it finish its tasks, and give it no more"
		buttons = []view.Action{{Label: "Finish and rest", Tip: tip, Do: do(api.Drain)}}
	}
	return append(buttons, view.Action{Label: "Remove", Do: func() {
		text := "This ends " + view.Count(w.Running, "running task") + ", to run again elsewhere."
		p.confirm("Remove "+w.Name+"?", text, "Remove the worker", do(api.Remove))
	}})
}

// ExplainJoining says how to start a worker by hand, and offers the join token.
func (p *Workers) ExplainJoining() {
	token := func(q api.TokenQuery) func() {
		return func() { ask(p.App, p.Client.Token, q, func(token string) { p.Copy(token, "the join token") }) }
	}
	const text = "On the other machine, run “drover worker --join -” and paste the token. " +
		"Asking for the token lets other hosts reach this drover. Whoever has it is handed tasks, so keep it private. " +
		"Once it is replaced, the old token admits no new worker."
	p.desktop.Ask("Add a worker by hand", text,
		view.Action{Label: "Replace and copy", Do: token(api.TokenQuery{Replace: true})},
		view.Action{Label: "Copy the token", Kind: view.Primary, Do: token(api.TokenQuery{})})
}
