package preview

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"slices"
	"sort"
	"strings"

	"drover/engine/api"
)

const (
	// markEvery is the distance in bytes between two rows whose places are kept. A gigabyte takes 256 KiB of marks.
	markEvery = 64 << 10
	// indexStep is the most bytes that one call of [Table.Extend] reads.
	indexStep = 16 << 20
	// A damaged file cannot have more blocks than maxBlocks, nor a block more columns than maxColumns.
	maxBlocks  = 10_000
	maxColumns = 1000
)

// IsTable reports whether a file's name promises a STAR, CSV or TSV file.
func IsTable(name string) bool {
	return slices.Contains([]string{".star", ".csv", ".tsv"}, path.Ext(strings.ToLower(name)))
}

// A Table is an index of the part of a file that has been read. It never changes.
type Table struct {
	File   api.RunPath
	Blocks []Block
	// Read of the file's Size bytes are in the index. Done is set when all were.
	Read, Size int64
	Done       bool

	// separator parts the cells of a CSV or TSV file, and is zero for a STAR file.
	separator byte
}

// A Block is one table of a file. Only a STAR file has several.
type Block struct {
	Name    string
	Columns []string
	Rows    int

	// loop is not set for a STAR block of names and values.
	loop  bool
	marks []mark
}

// A mark is the place of a row in the file.
type mark struct {
	row    int
	offset int64
}

// Extend returns the table with some more of its file. The first step is short, so that rows show at once.
func (t Table) Extend(ctx context.Context, files api.Files) (Table, error) {
	t.Blocks = slices.Clone(t.Blocks)
	if b := t.last(); b != nil {
		b.Columns, b.marks = slices.Clone(b.Columns), slices.Clone(b.marks)
	}
	star := path.Ext(strings.ToLower(t.File.Path)) == ".star"
	for end := t.Read + min(t.Read, indexStep); !t.Done && t.Read <= end; {
		chunk, err := files.ReadFile(ctx, api.ReadQuery{RunPath: t.File, Offset: t.Read, Limit: api.MaxRead})
		if err != nil {
			return t, err
		}
		start, data := t.Read, chunk.Data
		t.Size, t.Done = chunk.Size, start+int64(len(data)) >= chunk.Size
		if start == 0 {
			data = bytes.TrimPrefix(data, []byte("\ufeff"))
			t.Read = int64(len(chunk.Data) - len(data))
		}
		if start == 0 && !star {
			t.separator = separatorOf(data)
		}
		for n := t.rowLength(data, t.Done); n > 0 && len(t.Blocks) <= maxBlocks; n = t.rowLength(data, t.Done) {
			t.take(data[:n])
			data, t.Read = data[n:], t.Read+int64(n)
		}
		if len(t.Blocks) > maxBlocks || t.Read == start && !t.Done {
			const advice = "%s has a row of over 1 MiB, or too many blocks, at byte %d; show it as text"
			return t, fmt.Errorf(advice, t.File.Path, t.Read)
		}
	}
	return t, nil
}

func (t *Table) last() *Block {
	if len(t.Blocks) == 0 {
		return nil
	}
	return &t.Blocks[len(t.Blocks)-1]
}

func (t *Table) take(line []byte) {
	switch {
	case skipped(line):
		return
	case t.separator == 0:
		if !t.takeSTAR(bytes.TrimSpace(line)) {
			return
		}
	case t.last() == nil:
		t.Blocks = []Block{{Columns: t.cells(line)}}
		return
	}
	b := t.last()
	if b.Rows == 0 || t.Read-b.marks[len(b.marks)-1].offset >= markEvery {
		b.marks = append(b.marks, mark{b.Rows, t.Read})
	}
	b.Rows++
}

// takeSTAR notes what a line says of the blocks, and reports whether it is a row.
func (t *Table) takeSTAR(line []byte) (row bool) {
	// In a loop of one column, a row may be a path like data_1/a.tif.
	if name, found := bytes.CutPrefix(line, []byte("data_")); found && !bytes.ContainsAny(name, " \t/.") {
		t.Blocks = append(t.Blocks, Block{Name: string(name)})
		return false
	}
	if t.last() == nil {
		t.Blocks = []Block{{}}
	}
	b, loop, named := t.last(), string(line) == "loop_", line[0] == '_'
	if b.Rows > 0 && (loop || named && b.loop) {
		t.Blocks = append(t.Blocks, Block{Name: b.Name})
		b = t.last()
	}
	switch {
	case loop:
		b.loop = true
	case named && b.loop && len(b.Columns) < maxColumns:
		b.Columns = append(b.Columns, string(bytes.Fields(line)[0][1:]))
	case !b.loop:
		b.Columns = []string{"Name", "Value"}
		return true
	}
	return !loop && !named
}

// Rows reads the cells of up to count rows of a block.
func (t Table) Rows(ctx context.Context, files api.Files, block, first, count int) (rows [][]string, err error) {
	b := t.Blocks[block]
	end := min(first+count, b.Rows)
	if first >= end {
		return nil, nil
	}
	at := b.marks[sort.Search(len(b.marks), func(i int) bool { return b.marks[i].row > first })-1]
	for start := int64(-1); at.row < end && at.offset > start; {
		start = at.offset
		chunk, err := files.ReadFile(ctx, api.ReadQuery{RunPath: t.File, Offset: start, Limit: api.MaxRead})
		if err != nil {
			return nil, err
		}
		data, final := chunk.Data, start+int64(len(chunk.Data)) >= chunk.Size
		for n := t.rowLength(data, final); n > 0 && at.row < end; n = t.rowLength(data, final) {
			if !skipped(data[:n]) {
				if at.row >= first {
					rows = append(rows, t.cells(data[:n]))
				}
				at.row++
			}
			data, at.offset = data[n:], at.offset+int64(n)
		}
	}
	return rows, nil
}
