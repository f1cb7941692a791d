// Package checkout records the state of the git repositories from which a run takes its code. It takes a bounded time
// and space, changes nothing in a repository, and never fails a run.
package checkout

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"drover/engine/api"
	"drover/engine/units"
)

const (
	timeLimit  = 5 * time.Second
	maxOutput  = 4 << 20
	maxChanged = 50
)

// Record describes the repositories that hold a folder and some scripts, and saves their uncommitted changes in the
// folder output. Of the files that git does not track, only the scripts count as changes.
func Record(ctx context.Context, dir string, scripts []string, output string) (checkouts []api.Checkout) {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	tops, inside := []string{}, map[string][]string{}
	for i, path := range append([]string{dir}, scripts...) {
		path, _ = filepath.EvalSymlinks(path)
		top := topOf(path)
		if top != "" && !slices.Contains(tops, top) {
			tops = append(tops, top)
		}
		if i > 0 {
			inside[top] = append(inside[top], path)
		}
	}
	for _, top := range tops {
		r := repository{ctx, top}
		commit, err := r.git("rev-parse", "--verify", "--quiet", "HEAD")
		if err != nil {
			continue // there is no git, no commit yet, or the repository is somebody else's
		}
		c := api.Checkout{Dir: top, Commit: strings.TrimSpace(string(commit))}
		name := "uncommitted.diff"
		if len(checkouts) > 0 {
			name = fmt.Sprintf("uncommitted-%d.diff", len(checkouts)+1)
		}
		if err := r.saveChanges(&c, inside[top], filepath.Join(output, name)); err != nil {
			c.Note = "its uncommitted changes are not all on record: " + err.Error()
		}
		checkouts = append(checkouts, c)
	}
	return checkouts
}

// topOf spares a run outside any repository the start of git.
func topOf(path string) string {
	for ; filepath.IsAbs(path); path = filepath.Dir(path) {
		if _, err := os.Lstat(filepath.Join(path, ".git")); err == nil {
			return path
		}
		if path == "/" {
			break
		}
	}
	return ""
}

type repository struct {
	ctx context.Context
	top string
}

func (r repository) saveChanges(c *api.Checkout, scripts []string, path string) (err error) {
	// The options undo the settings with which git would write what `git apply` cannot read.
	diff := []string{"diff", "--no-ext-diff", "--no-textconv", "--no-color", "--src-prefix=a/", "--dst-prefix=b/"}
	tracked, err := r.names("status", "--porcelain", "-z", "--untracked-files=no", "--no-renames")
	for i, entry := range tracked {
		tracked[i] = entry[min(len("XY "), len(entry)):]
	}
	var untracked []string
	if err == nil && len(scripts) > 0 {
		untracked, err = r.names(append([]string{"ls-files", "--others", "--exclude-standard", "-z", "--"}, scripts...)...)
	}
	c.Changed = slices.Concat(untracked, tracked)
	c.Changed = c.Changed[:min(len(c.Changed), maxChanged)]
	if err != nil || len(c.Changed) == 0 {
		return err
	}
	var text []byte
	for _, name := range untracked {
		// git exits with 1, because the files differ.
		added, _ := r.git(append(diff, "--no-index", "--", os.DevNull, name)...)
		text = append(text, added...)
	}
	changes, err := r.git(append(diff, "HEAD", "--")...)
	if text = append(text, changes...); len(text) > 0 {
		if err := os.WriteFile(path, text, 0o666); err != nil {
			return err
		}
		c.Diff = filepath.Base(path)
	}
	return err
}

func (r repository) names(args ...string) ([]string, error) {
	list, err := r.git(args...)
	return strings.FieldsFunc(string(list), func(r rune) bool { return r == 0 }), err
}

// git returns what a command has printed, also if it fails.
func (r repository) git(args ...string) ([]byte, error) {
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	options := []string{
		"--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=false", "-c", "diff.autoRefreshIndex=false",
	}
	cmd := exec.CommandContext(ctx, "git", append(options, args...)...)
	cmd.Dir = r.top
	// A master that a git hook has started would otherwise look at that hook's repository.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "GIT_") })
	cmd.WaitDelay = time.Second
	out := &boundedBuffer{full: cancel}
	cmd.Stdout = out
	err := cmd.Run()
	switch {
	case out.text.Len() > maxOutput:
		err = fmt.Errorf("they are larger than %s", units.FormatSize(maxOutput))
	case err != nil && errors.Is(r.ctx.Err(), context.DeadlineExceeded):
		err = fmt.Errorf("git took longer than %s", units.FormatDuration(timeLimit))
	case err != nil:
		err = fmt.Errorf("git %s: %w", args[0], err)
	}
	return out.text.Bytes(), err
}

// A boundedBuffer calls full once it has more than maxOutput bytes, and takes no more.
type boundedBuffer struct {
	text bytes.Buffer
	full func()
}

func (b *boundedBuffer) Write(data []byte) (int, error) {
	if b.text.Len() > maxOutput {
		b.full()
		return 0, io.ErrShortWrite
	}
	return b.text.Write(data)
}
