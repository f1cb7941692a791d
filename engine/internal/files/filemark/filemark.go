// Package filemark tells whether a task's input files have changed since the task ran. A small file is compared by its
// content, so that touching or copying it is no change. Of a large one only the size, both ends and the time count.
package filemark

import (
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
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

// A state is how a file is at one moment.
type state struct {
	size int64
	// modified is, for a folder, the latest time of itself and its entries.
	modified time.Time
	// sum is of a file's content, or of the names and sizes in a folder. It is zero for anything else.
	sum uint32
	dir bool
}

// maxEntries is how many entries a folder may have for each of them to be looked at.
const maxEntries = 1000

// look reads a file's content only if asked to. It returns the zero state for what is missing or does not count.
func look(path string, folderCounts, read bool) state {
	info, err := os.Stat(path)
	switch {
	case err != nil, info.IsDir() && !folderCounts, !info.IsDir() && !info.Mode().IsRegular():
		return state{}
	case info.IsDir():
		return lookInside(path, info.ModTime())
	case read:
		return state{size: info.Size(), modified: info.ModTime(), sum: contentSum(path, info.Size())}
	}
	return state{size: info.Size(), modified: info.ModTime()}
}

func lookInside(dir string, modified time.Time) state {
	s := state{modified: modified, sum: 1, dir: true}
	f, err := os.Open(dir)
	if err != nil {
		return s
	}
	defer f.Close()
	names, _ := f.Readdirnames(maxEntries + 1)
	for i := 0; i < len(names) && len(names) <= maxEntries; i++ {
		info, err := os.Stat(filepath.Join(dir, names[i]))
		if err != nil {
			continue
		}
		if info.ModTime().After(s.modified) {
			s.modified = info.ModTime()
		}
		if !info.IsDir() {
			s.sum += 2 * pathSum(fmt.Sprint(names[i], "/", info.Size()))
		}
	}
	return s
}

// A Watch holds the files that exist when an attempt starts.
type Watch []watched

type watched struct {
	runfile.File
	at string
	state
}

// Begin looks at an attempt's files. A worker that has copies of them gives the root of those, and otherwise "".
func Begin(files []runfile.File, root string) (w Watch) {
	for _, file := range files {
		if s := look(root+file.Path, file.Folder, true); s != (state{}) {
			w = append(w, watched{file, root + file.Path, s})
		}
	}
	return w
}

// End returns the marks of the attempt's inputs. What has changed meanwhile is taken for something that the attempt
// writes, unless it is a file that is declared as an input.
func (w Watch) End() (marks []Mark) {
	for _, file := range w {
		untouched := func() bool {
			now := look(file.at, file.Folder, false)
			return now.size == file.size && now.modified.Equal(file.modified) && (!now.dir || now.sum == file.sum)
		}
		if file.Declared && !file.dir || untouched() {
			marks = append(marks, Mark(pathSum(file.Path))<<32|Mark(file.sum))
		}
	}
	return marks
}

// Differ reports whether two attempts have found one of their files in different states.
func Differ(a, b []Mark) bool {
	return slices.ContainsFunc(a, func(m Mark) bool {
		return slices.ContainsFunc(b, func(other Mark) bool { return m>>32 == other>>32 && m != other })
	})
}

// A Disk compares marks with the files as they are now. It reads each file once. It is not safe for concurrent use.
type Disk map[string]state

// Changed returns the first of a task's files that is no longer as it was. Its attempt left these marks, and was over
// at that time. A file without a mark counts only if it is declared, and then by its time.
func (d Disk) Changed(files []runfile.File, marks []Mark, over time.Time) (_ runfile.File, changed bool) {
	for _, file := range files {
		sum := pathSum(file.Path)
		at := slices.IndexFunc(marks, func(m Mark) bool { return uint32(m>>32) == sum })
		if at < 0 && !file.Declared {
			continue
		}
		now, known := d[file.Path]
		if !known {
			now = look(file.Path, true, true)
			d[file.Path] = now
		}
		byTime := at < 0 || now.dir || now.size > 2*endSize
		// A file that is gone is no reason to run a task again, which could only fail.
		if now != (state{}) && (at >= 0 && uint32(marks[at]) != now.sum || byTime && now.modified.After(over)) {
			return file, true
		}
	}
	return runfile.File{}, false
}
