package model

import (
	"cmp"
	"context"
	"strings"

	"drover/app/internal/view"
	"drover/app/internal/view/async"
	"drover/app/internal/view/preview"
)

// A FileTable shows a STAR, CSV or TSV file of any size. It holds an index, and the rows around those in view.
type FileTable struct {
	preview.Table
	// Block is the one that is shown, and Skipped the number of its columns that are scrolled out to the left.
	Block   preview.Block
	Skipped int
	Scroll  view.Scroll
	// Sample holds the block's first rows, by which its columns are sized.
	Sample [][]string

	// picked is the block that the user chose, counted from 1.
	picked        int
	version       preview.Entry
	index         preview.Table
	step          async.Value[indexKey, preview.Table]
	page          filePage
	pages, sample async.Value[pageKey, filePage]
}

type indexKey struct {
	file preview.Entry
	read int64
}

type pageKey struct {
	file                preview.Entry
	block, first, count int
}

type filePage struct {
	pageKey
	rows [][]string
}

// LoadTable reads on in the shown file, and fetches the rows for a table of the given height.
func (r *Results) LoadTable(height float32) async.Result[*FileTable] {
	t := &r.Table
	if t.File != r.file() {
		t.Table = preview.Table{File: r.file()}
		t.picked, t.Skipped, t.Scroll.Offset = 0, 0, 0
	}
	if t.version != r.Shown {
		t.version, t.index = r.Shown, preview.Table{File: r.file()}
	}
	err := t.readOn(r)
	if len(t.Blocks) > 0 {
		at := t.shownBlock()
		t.Block = t.Blocks[at]
		first := int(t.Scroll.Offset/RowHeight) / pageRows * pageRows
		count := pageRows * (2 + int(height/RowHeight)/pageRows)
		t.page = t.fetch(r, &t.pages, pageKey{r.Shown, at, first, min(count, t.Block.Rows-first)})
		t.Sample = t.fetch(r, &t.sample, pageKey{r.Shown, at, 0, min(pageRows, t.Block.Rows)}).rows
	} else {
		t.Block = preview.Block{}
	}
	return async.Result[*FileTable]{Value: t, Err: err, Current: t.Done || t.Read > 0 || err != nil}
}

// readOn takes the next step of the index. The index of a file's last version stays until the new one has caught up.
func (t *FileTable) readOn(r *Results) error {
	for !t.index.Done {
		from := t.index
		extend := func(ctx context.Context, _ indexKey) (preview.Table, error) { return from.Extend(ctx, r.Client) }
		got := t.step.Get(r.loop, indexKey{r.Shown, from.Read}, r.actions, extend)
		if !got.Current {
			return nil
		} else if got.Err != nil {
			return got.Err
		}
		t.index = got.Value
		if t.index.Done || t.index.Read >= t.Read {
			t.Table = t.index
		}
	}
	return nil
}

func (t *FileTable) fetch(r *Results, into *async.Value[pageKey, filePage], key pageKey) filePage {
	table := t.Table
	page := into.Get(r.loop, key, 0, func(ctx context.Context, k pageKey) (filePage, error) {
		rows, err := table.Rows(ctx, r.Client, k.block, k.first, k.count)
		return filePage{k, rows}, err
	}).Value
	if page.file.Path != key.file.Path || page.block != key.block {
		return filePage{}
	}
	return page
}

// shownBlock is the last of the longest, until the user picks one.
func (t *FileTable) shownBlock() (at int) {
	if t.picked > 0 {
		return min(t.picked, len(t.Blocks)) - 1
	}
	for i, b := range t.Blocks {
		if b.Rows >= t.Blocks[at].Rows {
			at = i
		}
	}
	return at
}

// BlockMenu offers the file's blocks.
func (t *FileTable) BlockMenu() (choices []view.Action) {
	shown := t.shownBlock()
	for i, b := range t.Blocks {
		label := view.Join(cmp.Or(b.Name, "data_"), view.Count(b.Rows, "row"))
		choices = append(choices, view.Action{Label: label, Selected: i == shown, Do: func() {
			t.picked, t.Skipped, t.Scroll.Offset = i+1, 0, 0
		}})
	}
	return choices
}

// Row returns the cells of a row, or none while they are being read.
func (t *FileTable) Row(i int) []string {
	if i < t.page.first || i >= t.page.first+len(t.page.rows) {
		return nil
	}
	return t.page.rows[i-t.page.first]
}

// CopyRow copies cells as a spreadsheet takes them.
func (r *Results) CopyRow(cells []string) { r.Copy(strings.Join(cells, "\t")+"\n", "the row") }
