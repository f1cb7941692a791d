package gpuday

import (
	"testing"
	"time"

	"drover/engine/api"
)

func TestADayKeepsMeansAndPeaksAndForgetsTheRest(t *testing.T) {
	d, start := New(), time.Unix(6e8, 0)
	read := func(at time.Duration, gpus ...api.GPU) {
		d.Add(start.Add(at), []api.Worker{{Host: "h", GPUs: gpus}, {State: api.WorkerAway, GPUs: gpus}})
	}
	busy := func(percent int, gib int64) api.GPU {
		return api.GPU{UUID: "a", Utilization: &percent, MemoryTotal: new(int64(24 << 30)), MemoryFree: new((24 - gib) << 30)}
	}
	read(0, busy(100, 9), api.GPU{UUID: "mute", Index: 1})
	read(30*time.Second, busy(0, 2))
	all := d.History(time.Time{})
	if len(all) != 2 || len(all[0].Samples) != 1 {
		t.Fatalf("%+v", all)
	}
	if s, mute := all[0].Samples[0], all[1].Samples[0]; *s.Utilization != 50 || *s.MemoryUsed != 9<<30 ||
		mute.Utilization != nil || mute.MemoryUsed != nil {
		t.Errorf("%+v and %+v", s, mute)
	}
	for at := time.Minute; at <= 30*time.Hour; at += time.Minute {
		read(at, busy(1, 1))
	}
	if all = d.History(time.Time{}); len(all) != 1 || len(all[0].Samples) != minutes {
		t.Errorf("%d cards, the first with %d minutes", len(all), len(all[0].Samples))
	}
	if late := d.History(start.Add(30*time.Hour - time.Second))[0].Samples; len(late) != 2 {
		t.Errorf("the last second touches %d minutes", len(late))
	}
}
