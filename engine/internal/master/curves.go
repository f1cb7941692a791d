package master

import (
	"context"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"

	"drover/engine/api"
	"drover/engine/internal/master/record"
	"drover/engine/internal/master/scheduler"
	"drover/engine/internal/master/view"
	"drover/engine/internal/observe/series"
	"drover/transport"
)

// curves keeps the curves of the tasks that have ended, a file for each in the run's output folder. They are not worth
// a sync: a file that a crash has spoilt reads as no curve.
type curves struct {
	*Master
	// written is closed once all curves so far are written. It belongs to the loop.
	written chan struct{}
	waiting atomic.Int32
}

const (
	curvesFolder  = ".curves"
	curvesVersion = 1
	// maxUnwritten is how many tasks' curves may wait for a slow disk. Further ones are dropped.
	maxUnwritten = 4096
)

type curvesFile struct {
	Version int
	Curves  []series.Curve
}

func newCurves(m *Master) *curves {
	c := &curves{Master: m, written: make(chan struct{})}
	close(c.written)
	return c
}

func curvesPath(output string, index int) string {
	return filepath.Join(output, curvesFolder, strconv.Itoa(index))
}

// save is called on the loop.
func (c *curves) save(items []scheduler.Curves) {
	if len(items) == 0 || c.waiting.Load() > maxUnwritten || c.loop.ctx.Err() != nil {
		return
	}
	c.waiting.Add(int32(len(items)))
	before, done := c.written, make(chan struct{})
	c.written = done
	c.loop.background(func() {
		defer close(done)
		<-before
		for _, item := range items {
			writeCurves(item)
			c.waiting.Add(-1)
		}
	})
}

func writeCurves(item scheduler.Curves) {
	path := curvesPath(item.Output, item.Index)
	if item.Continues {
		item.Curves = series.ContinuedCurves(readCurves(path), item.Curves)
	}
	data, _ := transport.Marshal(&curvesFile{curvesVersion, item.Curves}) // plain fields always encode
	// Mkdir does not bring back an output folder that has been removed.
	_ = os.Mkdir(filepath.Dir(path), 0o777)
	_ = os.WriteFile(path, data, 0o666)
}

func readCurves(path string) []series.Curve {
	var file curvesFile
	data, err := os.ReadFile(path)
	if err != nil || transport.Unmarshal(data, &file) != nil || file.Version > curvesVersion {
		return nil
	}
	return file.Curves
}

func (c *curves) read(ctx context.Context, q api.CurveQuery) ([]api.Curve, error) {
	v, err := monitor{c.Master}.view(q.Run)
	if err != nil {
		return nil, err
	}
	v, q.Metric = v.MetricOf(q.Step, q.Metric)
	if v == nil {
		return []api.Curve{}, nil
	}
	var written chan struct{}
	live, err := read(c.loop, func() map[int][]series.Curve {
		written = c.written
		return c.loop.s.Read.LiveCurves(v.ID)
	})
	if err != nil {
		return nil, err
	}
	select {
	case <-written:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	all := []api.Curve{}
	for _, index := range tasksToDraw(v, q, live) {
		own, running := live[index]
		if !running || v.Tasks.Get(index).Continues() {
			own = series.ContinuedCurves(readCurves(curvesPath(v.Output, index)), own)
		}
		if at := slices.IndexFunc(own, func(c series.Curve) bool { return c.Name == q.Metric }); at >= 0 {
			all = append(all, describeCurve(index, own[at]))
		}
	}
	return all, nil
}

// tasksToDraw picks the tasks for a query, and returns them in order.
func tasksToDraw(v *view.Run, q api.CurveQuery, live map[int][]series.Curve) []int {
	hasCurve := func(row record.Task) bool {
		m, _ := series.Find(row.Metrics(), q.Metric)
		return m.Reports > 1
	}
	picked := map[int]bool{}
	for _, tasks := range []iter.Seq[int]{slices.Values(q.Tasks), maps.Keys(live), v.Tasks.Where(hasCurve)} {
		for index := range tasks {
			if len(picked) == api.MaxCurves {
				break
			}
			if _, running := live[index]; v.Tasks.Has(index) && (running || hasCurve(v.Tasks.Get(index))) {
				picked[index] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(picked))
}

func describeCurve(index int, c series.Curve) api.Curve {
	curve := api.Curve{Index: index, Points: make([]api.Point, len(c.Points))}
	for i, p := range c.Points {
		curve.Points[i] = api.Point{Report: p.Report, Progress: float64(p.Progress), Value: api.Number(p.Value)}
	}
	return curve
}
