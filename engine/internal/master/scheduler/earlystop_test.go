package scheduler

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"drover/engine/api"
	"drover/engine/internal/protocol/messages"
)

// trains gives each task ten seconds, and a loss that falls to the level that its values give.
func (w *world) trains(blind bool, level func(values []string) float64) {
	w.behave = func(s messages.Start) behaviour {
		loss := func(fraction float64) float64 { return level(s.Values) + 1 - fraction }
		return behaviour{work: 10 * time.Second, loss: loss, blind: blind}
	}
}

func firstValue(values []string) float64 {
	level, _ := strconv.ParseFloat(values[0], 64)
	return level
}

const stopsEarly = "\n[tune]\nmetric = 'loss'\nstop_early = true\n"

func TestTheFirstWaveIsComparedWhileItRuns(t *testing.T) {
	for blind, at := range map[bool]string{false: "11% of its progress, loss was 3.9", true: "report 3, loss was 3.7"} {
		w := newWorld(t)
		w.join(3)
		w.trains(blind, firstValue)
		id := w.submitFile("tasks.level = [3, 1, 2]" + stopsEarly)
		w.pass(4 * time.Second)
		w.expectStates(id, api.Stopped, api.Running, api.Stopped)
		w.expectReason(id, 0, at+", which is place 3 of 3")
		w.crash()
		// A task that the user continues is left alone.
		w.control(id, api.Retry, 0)
		w.finish(id, api.Succeeded)
		w.expectStates(id, api.Succeeded, api.Succeeded, api.Stopped)
		if got := w.task(id, 0).Metrics["loss"]; got != 3 {
			t.Errorf("the loss is %v", got)
		}
	}
}

func TestTwoAreNeverComparedButNaNStopsAtOnce(t *testing.T) {
	w := newWorld(t)
	w.join(3)
	w.trains(false, firstValue)
	id := w.submitFile("tasks.level = [100, 1, 'NaN']" + stopsEarly)
	w.pass(1200 * time.Millisecond)
	w.expectReason(id, 2, "loss is NaN")
	w.finish(id, api.Succeeded)
	w.expectStates(id, api.Succeeded, api.Succeeded, api.Stopped)
}

func TestSettingsAreComparedByTheirMeans(t *testing.T) {
	w := newWorld(t)
	w.join(6)
	levels := map[string]float64{"1a": 9, "2a": -9, "1b": 1, "2b": 1, "1c": 2, "2c": 2}
	w.trains(false, func(values []string) float64 { return -levels[values[0]+values[1]] })
	id := w.submitFile("tasks.seed = [1, 2]\ntasks.model = ['a', 'b', 'c']" + stopsEarly + "over = 'seed'\ngoal = 'max'")
	w.finish(id, api.Succeeded)
	w.expectStates(id, api.Succeeded, api.Stopped, api.Stopped, api.Succeeded, api.Stopped, api.Stopped)
	w.expectReason(id, 1, "the mean of loss over seed")
}

func TestThePreviewShowsWhomTheRuleWouldStop(t *testing.T) {
	w := newWorld(t)
	w.join(3)
	w.trains(false, firstValue)
	id := w.submitFile("tasks.level = [3, 1, 2]")
	w.pass(5 * time.Second)
	c := w.revision(id, "set tune.metric=loss", "set tune.stop_early=true")
	im, err := w.Read.Impact(c)
	w.check(err)
	w.pass(step)
	w.expect(id, "rrr")
	if len(im.Stops) != 2 || im.Stops[0].Label != "level=3" || im.Stops[1].Index != 2 {
		t.Errorf("%+v", im)
	}
	w.change(c)
	w.expectStates(id, api.Stopped, api.Running, api.Stopped)
}

func TestAMetricThatNoTaskReportsIsAWarning(t *testing.T) {
	w := newWorld(t)
	w.join(1)
	w.trains(false, firstValue)
	id := w.submitFile("tasks.level = [1]\ntune.metric = 'los'")
	w.finish(id, api.Succeeded)
	if warning := w.Runs.byID[id].Warning; !strings.Contains(warning, `did you mean "loss"?`) {
		t.Errorf("the warning is %q", warning)
	}
}
