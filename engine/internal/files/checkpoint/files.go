// Package checkpoint keeps a task's last whole checkpoint in force. Before an attempt starts, a [Store] makes a backup
// of the checkpoint's files, outside the task's folder. Unless the attempt then vouches for what it leaves, the next
// attempt gets the backup.
package checkpoint

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"drover/engine/api"
	"drover/engine/internal/files/glob"
)

// Patterns say which files of a task's folder make up its checkpoint. A folder stands for all that is in it, and no
// pattern at all for the task's whole folder.
type Patterns []string

var droversLog = regexp.MustCompile(`^(` + api.RankDirPrefix + `\d+/)?std(out|err)(\.\d+)?\.log$`)

// Cover reports whether a path in the task's folder belongs to the checkpoint. drover's own logs never do.
func (p Patterns) Cover(name string) bool {
	if !filepath.IsLocal(name) || droversLog.MatchString(name) {
		return false
	}
	for ; name != "."; name = filepath.Dir(name) {
		if slices.ContainsFunc(p, func(pattern string) bool { return glob.Match(pattern, name) }) {
			return true
		}
	}
	return len(p) == 0
}

// A File is a regular file or a link. Its path starts at the task's folder.
type File struct {
	Path string
	Mode fs.FileMode
	Size int64
	// Modified is in Unix nanoseconds.
	Modified int64
}

// Describe returns the file at a path in the task's folder.
func Describe(name string, info fs.FileInfo) File {
	return File{Path: name, Mode: info.Mode(), Size: info.Size(), Modified: info.ModTime().UnixNano()}
}

// Same reports whether two files are taken to have the same content.
func (f File) Same(other File) bool {
	return f.Path == other.Path && f.Size == other.Size && f.Modified == other.Modified
}

// A Listing holds files by their paths.
type Listing map[string]File

// Has reports whether the listing has the file as it is.
func (l Listing) Has(f File) bool { return l[f.Path].Same(f) }

// List returns the checkpoint's files in a folder, which need not exist.
func (p Patterns) List(dir string) (Listing, error) {
	files := Listing{}
	// The slash makes the walk enter a folder that is a link.
	err := filepath.WalkDir(dir+"/", func(path string, entry fs.DirEntry, err error) error {
		name, _ := filepath.Rel(dir, path)
		if err == nil && entry.Type()&^fs.ModeSymlink == 0 && p.Cover(name) {
			var info fs.FileInfo
			if info, err = entry.Info(); err == nil {
				files[name] = Describe(name, info)
			}
		}
		return unlessMissing(err)
	})
	return files, err
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Remove deletes a file, and the folders that this leaves empty. A program may take an empty "checkpoint-500" for its
// latest checkpoint.
func Remove(root *os.Root, name string) error {
	if err := unlessMissing(root.Remove(name)); err != nil {
		return err
	}
	for dir := filepath.Dir(name); dir != "." && root.Remove(dir) == nil; {
		dir = filepath.Dir(dir)
	}
	return nil
}

// duplicate copies a file from one folder to another, with its time. With link, a hard link will do.
func duplicate(f File, from, to string, link bool) error {
	source, target := filepath.Join(from, f.Path), filepath.Join(to, f.Path)
	if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
		return err
	}
	if link && os.Link(source, target) == nil {
		return nil
	}
	if f.Mode&fs.ModeSymlink != 0 {
		text, err := os.Readlink(source)
		if err != nil {
			return err
		}
		return os.Symlink(text, target)
	}
	in, err := os.Open(source)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, f.Mode.Perm())
	if err != nil {
		return err
	}
	// The kernel makes the copy, and shares the blocks where the file system can.
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Sync(), out.Close(), os.Chtimes(target, time.Time{}, time.Unix(0, f.Modified)))
}
