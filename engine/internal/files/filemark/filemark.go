// Package filemark tells whether a task's input files have changed since the task ran. A small file is compared by its
// content, so that touching or copying it is no change. Of a large one only the size, both ends and the time count.
package filemark

import (
	"hash/crc32"
	"io/fs"
	"os"
	"slices"
	"time"

	"drover/engine/runfile"
)

// A Mark holds a checksum of a file's path in its upper half, and one of the file in its lower half. It is stored.
type Mark uint64

// A file of up to twice this size is read whole.
const endSize = 128 << 10

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func pathSum(path string) uint32 { return crc32.Checksum([]byte(path), castagnoli) }

// contentSum is zero for a file that cannot be read.
func contentSum(path string, size int64) uint32 {
	f, err := os.Open(path)
	if err != nil {
		return 0
	}
	defer f.Close()
	data := make([]byte, min(size, 2*endSize))
	head := min(size, endSize)
	_, errHead := f.ReadAt(data[:head], 0)
	_, errTail := f.ReadAt(data[head:], size-int64(len(data))+head)
	if errHead != nil || errTail != nil {
		return 0
	}
	return crc32.Update(uint32(size), castagnoli, data) | 1
}

// A Watch holds the files that exist when an attempt starts.
type Watch []watched

type watched struct {
	runfile.File
	at   string
	info fs.FileInfo
	mark Mark
}

// Begin looks at an attempt's files. A worker that has copies of them gives the root of those, and otherwise "".
func Begin(files []runfile.File, root string) (w Watch) {
	for _, file := range files {
		at := root + file.Path
		if info, err := os.Stat(at); err == nil && info.Mode().IsRegular() {
			w = append(w, watched{file, at, info, Mark(pathSum(file.Path))<<32 | Mark(contentSum(at, info.Size()))})
		}
	}
	return w
}

// End returns the marks of the attempt's inputs. A file that has changed meanwhile is taken for one that the attempt
// writes, unless it is declared as an input.
func (w Watch) End() (marks []Mark) {
	for _, file := range w {
		untouched := func() bool {
			now, err := os.Stat(file.at)
			return err == nil && now.Size() == file.info.Size() && now.ModTime().Equal(file.info.ModTime())
		}
		if file.Declared || untouched() {
			marks = append(marks, file.mark)
		}
	}
	return marks
}

// A Disk compares marks with the files as they are now. It reads each file once. It is not safe for concurrent use.
type Disk map[string]state

type state struct {
	exists, dir bool
	size        int64
	// modified is, for a folder, the latest time of itself and its entries.
	modified time.Time
	sum      uint32
}

func (d Disk) look(path string) state {
	s, known := d[path]
	if known {
		return s
	}
	if info, err := os.Stat(path); err == nil {
		s = state{exists: true, dir: info.IsDir(), size: info.Size(), modified: info.ModTime()}
		if info.Mode().IsRegular() {
			s.sum = contentSum(path, s.size)
		}
	}
	if s.dir {
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && info.ModTime().After(s.modified) {
				s.modified = info.ModTime()
			}
		}
	}
	d[path] = s
	return s
}

// Changed returns the first of a task's files that is no longer as it was. Its attempt left these marks, and was over
// at that time. A file without a mark counts only if it is declared, and then by its time.
func (d Disk) Changed(files []runfile.File, marks []Mark, over time.Time) (_ runfile.File, changed bool) {
	for _, file := range files {
		sum := pathSum(file.Path)
		at := slices.IndexFunc(marks, func(m Mark) bool { return uint32(m>>32) == sum })
		if at < 0 && !file.Declared {
			continue
		}
		now := d.look(file.Path)
		byTime := at < 0 || now.size > 2*endSize
		// A file that is gone is no reason to run a task again, which could only fail.
		if now.exists && (at >= 0 && uint32(marks[at]) != now.sum || byTime && now.modified.After(over)) {
			return file, true
		}
	}
	return runfile.File{}, false
}
