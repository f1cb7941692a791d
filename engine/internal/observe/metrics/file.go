package metrics

import (
	"bytes"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	// A file is read in chunks. A record that is larger, such as a JSON document, may have up to maxRecord bytes.
	chunkSize = 1 << 20
	maxRecord = 16 << 20
	// maxBacklog is how much of a text file may be unread, before its middle is passed over.
	maxBacklog = 32 << 20
	// maxTallies is how many names of one file are read.
	maxTallies = 4096
	tailSize   = 64
)

// A parser returns the values in the whole records at the start of data, and how many bytes it has dealt with.
// ended says that nothing will follow.
type parser func(data []byte, ended bool) (found []record, used int)

// lineParser makes a parser of a function that appends the values of a line.
func lineParser(appendLine func(found []record, line string) []record) parser {
	return func(data []byte, ended bool) (found []record, used int) {
		if !ended {
			data = data[:bytes.LastIndexAny(data, "\r\n")+1]
		}
		for line := range strings.FieldsFuncSeq(string(data), func(r rune) bool { return r == '\n' || r == '\r' }) {
			found = appendLine(found, line)
		}
		return found, len(data)
	}
}

// A file follows a path that a program appends to or writes anew, and gives each of its values once.
type file struct {
	path      string
	source    source
	newParser func() parser

	parse parser
	// seen is the file as last found. offset is how much of it has been read, and tail holds the bytes before that.
	seen   os.FileInfo
	offset int64
	tail   []byte
	// behind is set if there is more to read, and unfinished if the file ends within a record.
	behind, unfinished bool
	// inherited is set while all that has been read is from an earlier attempt.
	inherited bool
	tallies   map[string]*tally
	// polled is when the file was last looked at. step and progress are those of the last value.
	polled         time.Time
	step, progress float64
}

// A tally counts the values of one name, so that they are known again when the file has been written anew.
type tally struct {
	name        string
	first, last float64
	// taken counts those that have been given, and passed those in the file up to the offset.
	taken, passed int
}

// read hands on what is new, and returns how many bytes it has read.
func (f *file) read(m mode, budget int, take func(batch)) (spent int) {
	if budget <= 0 {
		return 0
	}
	since := f.polled
	f.polled = time.Now()
	// Opening a file makes NFS ask the server, while stat may answer from a cache.
	opened, err := os.OpenFile(f.path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return 0
	}
	defer opened.Close()
	info, err := opened.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return 0
	}
	unchanged := f.seen != nil && os.SameFile(info, f.seen) && info.Size() == f.seen.Size() &&
		info.ModTime().Equal(f.seen.ModTime())
	lastLineIsDue := m == closing && f.unfinished && !f.inherited
	if unchanged && !f.behind && !lastLineIsDue {
		return 0
	}
	if !unchanged && !f.hasGrown(opened, info) {
		f.rewind()
	}
	f.seen = info
	// The clock of a file server may be wrong, but the file has changed since the last look.
	written := info.ModTime()
	if written.Before(since) && !f.behind || written.After(f.polled) {
		written = f.polled
	}
	for f.behind = true; f.behind && spent < budget; {
		found, size := f.next(opened, m == closing)
		spent += size
		if found = f.news(found); len(found) > 0 {
			take(batch{f, found, written})
		}
	}
	return spent
}

// hasGrown reports whether the file has only been appended to.
func (f *file) hasGrown(opened *os.File, info os.FileInfo) bool {
	switch {
	case f.seen == nil || f.offset == 0 || !os.SameFile(info, f.seen):
		return false
	case f.source == fromEvents:
		return info.Size() >= f.seen.Size()
	}
	return info.Size() > f.seen.Size() && bytes.Equal(readAt(opened, f.offset-int64(len(f.tail)), len(f.tail)), f.tail)
}

func (f *file) rewind() {
	f.parse, f.offset, f.tail = f.newParser(), 0, nil
	for _, t := range f.tallies {
		t.passed = 0
	}
}

// next parses one chunk.
func (f *file) next(opened *os.File, complete bool) (found []record, size int) {
	left := max(0, f.seen.Size()-f.offset)
	if left > maxBacklog && f.offset > 0 && f.source != fromEvents {
		f.offset = f.seen.Size() - chunkSize
		f.offset += int64(bytes.IndexByte(readAt(opened, f.offset, chunkSize), '\n') + 1)
		left = f.seen.Size() - f.offset
	}
	var data []byte
	var used int
	for _, most := range [...]int64{chunkSize, maxRecord} {
		data = readAt(opened, f.offset, int(min(left, most)))
		f.behind = int64(len(data)) == most && left > most
		if found, used = f.parse(data, complete && !f.behind); used > 0 || !f.behind {
			break
		}
	}
	if used == 0 && f.behind {
		used = len(data) // the record is too large
	}
	f.offset += int64(used)
	f.unfinished = used < len(data)
	if used > 0 && used <= len(data) {
		f.tail = slices.Clone(data[max(0, used-tailSize):used])
	}
	return found, len(data)
}

func readAt(r io.ReaderAt, offset int64, size int) []byte {
	data := make([]byte, size)
	n, _ := r.ReadAt(data, offset)
	return data[:n]
}

// news drops the values that have been given before. A file that is written anew may repeat its history, as Lightning's
// does when it gains a column, or hold other values altogether.
func (f *file) news(found []record) []record {
	if f.tallies == nil || f.startsOver(found) {
		f.tallies, f.step = map[string]*tally{}, 0
	}
	news := f.count(found)
	// An attempt that writes just what the one before it wrote has reported those values too.
	if f.inherited && len(news) == 0 && len(found) > 0 && !f.behind {
		clear(f.tallies)
		news = f.count(found)
	}
	f.inherited = f.inherited && len(news) == 0
	return news
}

func (f *file) startsOver(found []record) bool {
	checked := map[*tally]bool{}
	for _, r := range found {
		if t := f.tallies[r.name]; t != nil && t.passed == 0 && !checked[t] {
			if !same(t.first, r.value) {
				return true
			}
			checked[t] = true
		}
	}
	return false
}

func (f *file) count(found []record) (news []record) {
	for _, r := range found {
		t := f.tallies[r.name]
		if t == nil {
			if len(f.tallies) == maxTallies || len(r.name) > maxNameLength && f.source != fromPattern {
				continue
			}
			t = &tally{first: r.value}
			// The name must not keep the whole chunk in memory.
			r.name = strings.Clone(r.name)
			t.name, f.tallies[r.name] = r.name, t
		}
		t.passed++
		if t.passed > t.taken || t.passed == t.taken && !same(t.last, r.value) {
			t.taken, t.last, r.name = t.passed, r.value, t.name
			news = append(news, r)
		}
	}
	return news
}
