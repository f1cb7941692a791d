package logs

import (
	"bytes"
	"context"
	"math"
	"path"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"

	"drover/engine/api"
)

const (
	// maxPoints bounds a series; beyond it, every other point is dropped.
	maxPoints = 1024
	// maxCurves bounds the tasks whose logs are read for one plot.
	maxCurves = 6
)

// A Series is the values of a number that a log keeps printing.
type Series struct {
	// Points holds every Step-th value, from the first. Values may be NaN or infinite.
	Points []float64
	Step   int
	// Count is how many values there were, and Last the latest.
	Count int
	Last  float64
}

// Pattern compiles a plot's pattern so that its value also matches "nan" and "inf".
// People write patterns for digits only, and a training that has diverged would seem to stay at its last number.
func Pattern(text string) (*regexp.Regexp, error) {
	tree, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return nil, err
	}
	notFinite, err := syntax.Parse(`[-+]?\b(?i:nan|inf(?:inity)?)\b`, syntax.Perl)
	if err != nil {
		return nil, err
	}
	for nodes := []*syntax.Regexp{tree}; len(nodes) > 0; nodes = append(nodes[1:], nodes[0].Sub...) {
		if node := nodes[0]; node.Op == syntax.OpCapture && node.Name == "value" {
			node.Sub[0] = &syntax.Regexp{Op: syntax.OpAlternate, Sub: []*syntax.Regexp{notFinite, node.Sub[0]}}
		}
	}
	return regexp.Compile(tree.String())
}

// Curves reads the curves of the query's tasks from their logs. It serves the runs that ended before workers
// read metrics. Of a task's two logs, it takes the one with more values.
func Curves(ctx context.Context, r api.Files, q api.CurveQuery, pattern string) (curves []api.Curve, err error) {
	re, err := Pattern(pattern)
	if err != nil {
		return nil, err
	}
	for _, index := range q.Tasks[:min(len(q.Tasks), maxCurves)] {
		var fuller Series
		for _, name := range []string{api.StdoutLog, api.StderrLog} {
			s, err := ReadSeries(ctx, r, api.RunPath{Run: q.Run, Path: path.Join(api.TaskDir(index), name)}, re)
			if err != nil {
				return nil, err
			}
			if s.Count > fuller.Count {
				fuller = s
			}
		}
		curves = append(curves, fuller.curve(index))
	}
	return curves, nil
}

func (s Series) curve(index int) api.Curve {
	c := api.Curve{Index: index}
	for i, v := range s.Points {
		c.Points = append(c.Points, api.Point{Report: i*s.Step + 1, Progress: -1, Value: api.Number(v)})
	}
	if s.Count > 0 {
		c.Points = append(c.Points, api.Point{Report: s.Count, Progress: -1, Value: api.Number(s.Last)})
	}
	return c
}

// ReadSeries finds the values in a whole log. The pattern has a group named "value".
func ReadSeries(ctx context.Context, r api.Files, file api.RunPath, pattern *regexp.Regexp) (Series, error) {
	s, group := Series{Step: 1}, pattern.SubexpIndex("value")
	for read := int64(0); ; {
		chunk, err := r.ReadFile(ctx, api.ReadQuery{RunPath: file, Offset: read})
		if err != nil || len(chunk.Data) == 0 {
			return s, err
		}
		// A chunk may end within a number.
		if end := bytes.LastIndexAny(chunk.Data, "\r\n"); end >= 0 {
			chunk.Data = chunk.Data[:end+1]
		}
		for line := range bytes.FieldsFuncSeq(chunk.Data, func(r rune) bool { return r == '\r' || r == '\n' }) {
			for _, match := range pattern.FindAllSubmatch(line, -1) {
				s.add(string(match[group]))
			}
		}
		read += int64(len(chunk.Data))
	}
}

func (s *Series) add(text string) {
	v, err := strconv.ParseFloat(text, 64)
	// C prints a NaN with its sign, which Go does not read.
	if strings.EqualFold(strings.TrimLeft(text, "+-"), "nan") {
		v, err = math.NaN(), nil
	}
	if err != nil {
		return
	}
	if s.Count%s.Step == 0 {
		s.Points = append(s.Points, v)
	}
	s.Count++
	s.Last = v
	if len(s.Points) == maxPoints {
		for i := range maxPoints / 2 {
			s.Points[i] = s.Points[2*i]
		}
		s.Points, s.Step = s.Points[:maxPoints/2], 2*s.Step
	}
}
