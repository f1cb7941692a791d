package view

import (
	"slices"
	"strings"
	"testing"
	"time"

	"drover/engine/api"
)

func card(index int, uuid string, use *int) api.GPU {
	return api.GPU{Index: index, UUID: uuid, Utilization: use}
}

func names(hosts []Host) (all []string) {
	for _, h := range hosts {
		for _, t := range h.Tiles {
			name := h.Name + " " + t.Name()
			for _, a := range t.Attempts {
				name += " " + TaskName(a.Task)
			}
			all = append(all, name)
		}
	}
	return all
}

func TestTilesAreGroupedByHost(t *testing.T) {
	o := api.Overview{
		Workers: []api.Worker{
			{ID: "a", Name: "a", Host: "node10", GPUs: []api.GPU{card(0, "x", nil)}},
			{ID: "b", Name: "b", Host: "node2", GPUs: []api.GPU{card(0, "x", nil), card(1, "y", nil)}, Slots: 8},
			{ID: "c", Name: "c", Host: "node2", GPUs: []api.GPU{card(1, "y", nil)}},
			{ID: "d", Name: "d", Host: "zoo", Local: true, Slots: 2},
			{ID: "e", Name: "e", Host: "gone", Slots: 2, State: api.WorkerLost},
		},
		Attempts: []api.Attempt{
			{Task: api.Task{Index: 7}, WorkerID: "c", UUIDs: []string{"y"}},
			{Task: api.Task{Index: 3}, WorkerID: "b", UUIDs: []string{"x", "y"}},
			{Task: api.Task{Index: 4}, WorkerID: "b", Slot: 5},
			{Task: api.Task{Index: 5}, WorkerID: "d", Slot: 1},
		},
	}
	want := []string{"zoo CPU 0", "zoo CPU 1 #5", "node2 GPU 0 #3", "node2 GPU 1 #3 #7", "node2 CPU 5 #4", "node10 GPU 0"}
	if got := names(new(Board).Update(o, time.Now())); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestIdleGPUIsFlagged(t *testing.T) {
	for name, c := range map[string]struct {
		use     *int
		state   api.State
		flagged bool
	}{
		"idle":    {new(0), api.Running, true},
		"busy":    {new(60), api.Running, false},
		"unknown": {nil, api.Running, false},
		"paused":  {new(0), api.Paused, false},
	} {
		o := api.Overview{
			Workers:  []api.Worker{{ID: "w", State: api.WorkerReady, GPUs: []api.GPU{card(0, "x", c.use)}}},
			Attempts: []api.Attempt{{Task: api.Task{State: c.state}, WorkerID: "w", UUIDs: []string{"x"}}},
		}
		var b Board
		start := time.Now()
		flag := func(after time.Duration) string { return b.Update(o, start.Add(after))[0].Tiles[0].Flag() }
		if early := flag(0) + flag(idleAfter-time.Second); early != "" {
			t.Errorf("%s: flagged early: %s", name, early)
		}
		if got := flag(idleAfter); strings.Contains(got, "idle") != c.flagged {
			t.Errorf("%s: the flag is %q", name, got)
		}
	}
}

func TestHistoryKeepsTime(t *testing.T) {
	var b Board
	start := time.Unix(1000, 0)
	history := func(use int, after time.Duration) string {
		o := api.Overview{Workers: []api.Worker{{GPUs: []api.GPU{card(0, "x", &use)}}}}
		return b.Update(o, start.Add(after))[0].Tiles[0].History
	}
	history(10, 0)
	history(99, historyStep/2)
	history(20, historyStep)
	got := history(30, 4*historyStep)
	if want := "\x0a\x14" + noReading + noReading + "\x1e"; len(got) != HistoryLength || !strings.HasSuffix(got, want) {
		t.Errorf("got %q, want %d bytes ending in %q", got, HistoryLength, want)
	}
	if got := history(40, -time.Hour); len(got) != HistoryLength {
		t.Errorf("after the clock went back: %q", got)
	}
}

func TestMemoryIsSplitOrUnknown(t *testing.T) {
	tile := Tile{GPU: &api.GPU{MemoryTotal: new(int64(100)), MemoryFree: new(int64(40)), MemoryOurs: new(int64(25))}}
	if ours, others, known := tile.Memory(); ours != 0.25 || others != 0.35 || !known {
		t.Errorf("got %v, %v, %v", ours, others, known)
	}
	tile.GPU.MemoryFree = nil
	if _, _, known := tile.Memory(); known || MemoryUse(tile.GPU) != "memory unknown" || Utilization(tile.GPU) != Unknown {
		t.Error("an unknown reading shows as a number")
	}
}
