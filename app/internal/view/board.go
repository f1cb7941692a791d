package view

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"drover/engine/api"
)

const (
	// HistoryLength readings of utilisation are kept, one every historyStep.
	HistoryLength = 30
	historyStep   = 2 * time.Second
	// noReading fills the history where the GPU did nothing, or did not say.
	noReading = "\xff"

	// A GPU is idle when it holds a running task and stays at or under idlePercent for idleAfter.
	idlePercent = 2
	idleAfter   = 30 * time.Second
)

// A Host is the tiles of one machine.
type Host struct {
	Name  string
	Tiles []Tile
}

// A Tile is one GPU or one CPU slot, and what runs on it.
type Tile struct {
	Worker *api.Worker
	// GPU is nil for CPU slot Slot.
	GPU      *api.GPU
	Slot     int
	Attempts []*api.Attempt
	// History holds a percentage in each byte, oldest first. A byte over 100 means no reading.
	History string
	// Idle is how long the GPU has sat idle under a task, once that is worth a flag.
	Idle time.Duration
}

// A Board lays out overviews as tiles, and remembers each GPU's recent past.
// The zero Board is ready for use.
type Board struct {
	past map[device]past
}

// A device is a GPU by host and UUID, or a slot by worker and number.
type device struct {
	owner, uuid string
	slot        int
}

type past struct {
	history            string
	sampled, idleSince time.Time
}

// Update returns the hosts of an overview taken at now, this machine first.
func (b *Board) Update(o api.Overview, now time.Time) []Host {
	held, spare := occupancy(o)
	known := b.past
	b.past = make(map[device]past, len(known))
	var hosts []Host
	for _, w := range inOrder(o.Workers) {
		if len(hosts) == 0 || hosts[len(hosts)-1].Name != w.Host {
			hosts = append(hosts, Host{Name: w.Host})
		}
		tiles := &hosts[len(hosts)-1].Tiles
		for i := range w.GPUs {
			key := device{owner: w.Host, uuid: w.GPUs[i].UUID}
			// Several workers on a host may see the same card.
			if _, seen := b.past[key]; !seen {
				tile := Tile{Worker: w, GPU: &w.GPUs[i], Attempts: held[key]}
				b.past[key] = known[key].advance(&tile, now)
				*tiles = append(*tiles, tile)
			}
		}
		for slot := range max(w.Slots, spare[w.ID]) {
			if attempts := held[device{owner: w.ID, slot: slot}]; len(w.GPUs) == 0 || attempts != nil {
				*tiles = append(*tiles, Tile{Worker: w, Slot: slot, Attempts: attempts})
			}
		}
	}
	return slices.DeleteFunc(hosts, func(h Host) bool { return len(h.Tiles) == 0 })
}

// AttemptsIn returns what runs on the tile's GPU in a later overview.
func (t *Tile) AttemptsIn(o api.Overview) []*api.Attempt {
	held, _ := occupancy(o)
	return held[device{owner: t.Worker.Host, uuid: t.GPU.UUID}]
}

// occupancy returns the attempts on each device, and how many CPU slots each worker has in use.
func occupancy(o api.Overview) (map[device][]*api.Attempt, map[string]int) {
	hostOf := make(map[string]string, len(o.Workers))
	for _, w := range o.Workers {
		hostOf[w.ID] = w.Host
	}
	held, slots := make(map[device][]*api.Attempt, len(o.Attempts)), map[string]int{}
	for i := range o.Attempts {
		a := &o.Attempts[i]
		for _, uuid := range a.UUIDs {
			key := device{owner: hostOf[a.WorkerID], uuid: uuid}
			held[key] = append(held[key], a)
		}
		if len(a.UUIDs) == 0 {
			key := device{owner: a.WorkerID, slot: a.Slot}
			held[key] = append(held[key], a)
			slots[a.WorkerID] = max(slots[a.WorkerID], a.Slot+1)
		}
	}
	for _, attempts := range held {
		slices.SortFunc(attempts, func(a, b *api.Attempt) int {
			return cmp.Or(cmp.Compare(a.Run, b.Run), a.Index-b.Index, cmp.Compare(a.Step, b.Step))
		})
	}
	return held, slots
}

func inOrder(all []api.Worker) []*api.Worker {
	var workers []*api.Worker
	var local string
	for i, w := range all {
		if w.State != api.WorkerLost {
			workers = append(workers, &all[i])
		}
		if w.Local {
			local = w.Host
		}
	}
	slices.SortStableFunc(workers, func(a, b *api.Worker) int {
		switch {
		case a.Host == b.Host:
			return Natural(a.Name, b.Name)
		case a.Host == local:
			return -1
		case b.Host == local:
			return 1
		}
		return Natural(a.Host, b.Host)
	})
	return workers
}

// advance records the tile's utilisation, and sets the tile's history and idle time.
func (p past) advance(t *Tile, now time.Time) past {
	use := t.GPU.Utilization
	if p.history == "" {
		p.history = strings.Repeat(noReading, HistoryLength)
	}
	if steps := min(now.Sub(p.sampled)/historyStep, HistoryLength); steps > 0 {
		sample := noReading
		if use != nil && *use > 0 {
			sample = string([]byte{byte(min(*use, 100))})
		}
		// Overviews come a little less often than steps, so one missed step is filled. More are left as a gap.
		between := noReading
		if steps == 2 {
			between = sample
		}
		p.history = p.history[steps:] + strings.Repeat(between, int(steps)-1) + sample
		p.sampled = now.Truncate(historyStep)
	}
	running := slices.ContainsFunc(t.Attempts, func(a *api.Attempt) bool { return a.State == api.Running })
	switch {
	case !running || use == nil || *use > idlePercent:
		p.idleSince = time.Time{}
	case p.idleSince.IsZero():
		p.idleSince = now
	case now.Sub(p.idleSince) >= idleAfter:
		t.Idle = now.Sub(p.idleSince)
	}
	t.History = p.history
	return p
}

// An Event is something that a user who is looking elsewhere wants to hear.
type Event struct {
	Run         api.RunID
	Title, Text string
}

// News finds the events between one overview and the next. The zero News is
// ready for use, and reports nothing for its first overview.
type News struct {
	before map[api.RunID]api.Run
	newest api.RunID
	alerts []api.Alert
}

// Update returns an event for each run that has ended, or had its first failure or warning.
func (n *News) Update(runs []api.Run) (events []Event) {
	now, newest := make(map[api.RunID]api.Run, len(runs)), n.newest
	for _, r := range runs {
		now[r.ID] = r
		newest = max(newest, r.ID)
		was, seen := n.before[r.ID]
		switch {
		case n.before == nil, !seen && r.ID <= n.newest:
		case r.State.Ended() && !was.State.Ended():
			events = append(events, Event{r.ID, RunName(r) + " " + Outcome(r), Join(Tally(r.Counts), Took(r), r.Warning)})
		case r.Counts.Failed > 0 && was.Counts.Failed == 0:
			events = append(events, Event{r.ID, "A task of " + RunName(r) + " failed", Tally(r.Counts)})
		case Warned(r) && !Warned(was):
			events = append(events, Event{r.ID, RunName(r) + " has a warning", Join(Tally(r.Counts), r.Warning)})
		}
	}
	n.before, n.newest = now, newest
	return events
}

// Alerts returns an event for each alert that is new. Those of the first overview are from before the window opened.
// It must come before [News.Update] for the same overview.
func (n *News) Alerts(alerts []api.Alert) (events []Event) {
	for _, a := range alerts {
		told := func(old api.Alert) bool { return old.Text == a.Text && old.Time.Equal(a.Time) }
		if n.before != nil && !slices.ContainsFunc(n.alerts, told) {
			events = append(events, Event{a.Run, alertTitle(a.Kind), a.Text})
		}
	}
	n.alerts = alerts
	return events
}

func alertTitle(kind api.AlertKind) string {
	switch kind {
	case api.AlertTimeout:
		return "A time limit may end a task"
	case api.AlertPaused:
		return "A run has paused"
	case api.AlertBadCard:
		return "A GPU was set aside"
	case api.AlertFreeCard:
		return "A GPU has come free"
	}
	return "drover"
}
