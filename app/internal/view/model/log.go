package model

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"drover/app/internal/view/async"
	"drover/app/internal/view/logs"
	"drover/engine/api"
)

const (
	// logMargin is how many loaded lines are kept beyond those on screen.
	logMargin = 40
	// linesAbove is how many lines of context are shown above a match.
	linesAbove = 3
)

// A Log shows a text file of any size. Places in the file are byte offsets, since counting lines would mean
// reading the whole file.
type Log struct {
	*App
	// Part is the loaded part of the file. None, if set, is shown instead.
	Part logs.Part
	None string
	// Rows are the wrapped lines on screen, each with the offset of its whole line.
	Rows      []logs.Line
	Search    string
	Searching *async.Job

	place  logPlace
	loaded async.Value[logPlace, logs.Part]
	// top is the offset of the first line on screen.
	top int64
	// first and bottom index Part.Lines: the first line on screen now, and when scrolled to the end.
	first, bottom int
	shown         []logs.Line
	// starts holds each row's place in its line.
	starts []int
	// from and to are the ends of the marked text, in either order.
	marked   bool
	from, to letter
}

// A logPlace is the part of a file to load: the end, or the lines around centre.
type logPlace struct {
	file   api.RunPath
	follow bool
	centre int64
}

func (p *Log) update(file api.RunPath, stamp uint64) {
	if file != p.place.file {
		p.place = logPlace{file: file, follow: strings.HasSuffix(file.Path, ".log")}
		p.top = 0
		p.marked = false
	}
	last := p.Part
	got := p.loaded.Get(p.loop, p.place, stamp, func(ctx context.Context, at logPlace) (logs.Part, error) {
		if at.follow {
			return logs.Follow(ctx, p.Client, file, last)
		}
		return logs.Around(ctx, p.Client, file, at.centre)
	})
	p.Part = got.Value
	if p.Part.Path != file {
		p.Part = logs.Part{}
	}
	p.None = ""
	if got.Current && (got.Err != nil || p.Part.Size == 0) {
		p.None = cmp.Or(message(got.Err), "Nothing has been written here.")
	}
}

// Fit fills Rows for a pane with room for so many rows. Wrap breaks a line into one row or more.
func (p *Log) Fit(rows int, wrap func(line string) []string) {
	lines := p.Part.Lines
	used := 0
	for p.bottom = len(lines); p.bottom > 0; p.bottom-- {
		used += len(wrap(lines[p.bottom-1].Text))
		if used > rows && p.bottom < len(lines) {
			break
		}
	}
	p.first = min(p.Part.Index(p.top), p.bottom)
	if p.place.follow && len(lines) > 0 {
		p.first, p.top = p.bottom, lines[p.bottom].Offset
	}
	// At the end of the file, the last rows of one more line fill the top.
	next, hidden := p.first, 0
	if p.first == p.bottom && p.bottom > 0 {
		next, hidden = p.first-1, used-rows
	}
	var wrapped []logs.Line
	var starts []int
	for ; next < len(lines) && len(wrapped) < hidden+rows; next++ {
		start := 0
		for _, text := range wrap(lines[next].Text) {
			start += max(0, strings.Index(lines[next].Text[start:], text)) // a space at a break is in neither row
			starts = append(starts, start)
			start = min(start+len(text), len(lines[next].Text))
			wrapped = append(wrapped, logs.Line{Offset: lines[next].Offset, Text: text})
		}
	}
	p.Rows = wrapped[hidden:min(len(wrapped), hidden+rows)]
	p.starts = starts[hidden:]
	p.shown = lines[p.first:next]
}

// Following reports whether the pane stays at the end of the file.
func (p *Log) Following() bool { return p.place.follow }

// Follow goes to the end of the file and stays there, or stops doing so.
func (p *Log) Follow(on bool) {
	p.place = logPlace{file: p.place.file, follow: true}
	if !on {
		p.goTo(p.top)
	}
}

func (p *Log) goTo(offset int64) {
	p.place = logPlace{file: p.place.file, centre: offset}
	p.top = offset
}

// Seek goes to a place between the file's start, 0, and its end, 1.
func (p *Log) Seek(at float64) {
	p.top = int64(at * float64(p.Part.Size))
	p.Follow(at == 1)
}

// Thumb returns the scrollbar's place and length, from 0 to 1. It is not needed if the whole file is on screen.
func (p *Log) Thumb() (at, length float64, needed bool) {
	if len(p.shown) == 0 || p.Part.Start == 0 && p.bottom == 0 {
		return 0, 0, false
	}
	size := float64(p.Part.Size)
	at = min(1, float64(p.top)/size)
	if p.place.follow {
		at = 1
	}
	return at, float64(p.shown[len(p.shown)-1].Offset-p.shown[0].Offset) / size, true
}

// Scroll moves by some lines, and loads more of the file near the edge of the loaded part.
func (p *Log) Scroll(by int) {
	part := p.Part
	if len(part.Lines) == 0 {
		return
	}
	if p.first+by >= p.bottom && part.End == part.Size {
		p.Follow(true)
		return
	}
	to := min(max(0, p.first+by), len(part.Lines)-1)
	p.top = part.Lines[to].Offset
	nearStart := to < logMargin && part.Start > 0
	nearEnd := to+len(p.Rows)+logMargin > len(part.Lines) && part.End < part.Size
	if p.place.follow || nearStart || nearEnd {
		p.goTo(p.top)
	}
}

// Find marks the next line that holds the search text. At one end of the file it goes on from the other end.
func (p *Log) Find(backward bool) {
	p.Searching.Abandon()
	file, text := p.place.file, p.Search
	if text == "" {
		return
	}
	var restart int64
	if backward {
		restart = p.Part.Size
	}
	// search returns the matching line, after some lines of context.
	search := func(ctx context.Context, from int64) ([]logs.Line, error) {
		at, err := logs.Find(ctx, p.Client, file, text, from, backward)
		if at < 0 && err == nil && from != restart {
			at, err = logs.Find(ctx, p.Client, file, text, restart, backward)
		}
		if at < 0 || err != nil {
			return nil, err
		}
		part, err := logs.Around(ctx, p.Client, file, at)
		end := min(part.Index(at)+1, len(part.Lines))
		return part.Lines[max(0, end-1-linesAbove):end], err
	}
	p.Searching = ask(p.App, search, p.searchStart(backward), func(lines []logs.Line) {
		if len(lines) == 0 {
			p.say(strconv.Quote(text) + " is not in this file")
		} else if file == p.place.file {
			p.goTo(lines[0].Offset)
			p.markLine(lines[len(lines)-1].Offset)
		}
	})
}

// searchStart is just past the marked line, or else the edge of the screen.
func (p *Log) searchStart(backward bool) int64 {
	next := p.Part.Index(p.to.line) + 1
	switch {
	case p.marked && backward:
		return p.to.line
	case p.marked && next < len(p.Part.Lines):
		return p.Part.Lines[next].Offset
	case p.marked, backward && p.place.follow:
		return p.Part.End
	}
	return p.top
}
