// Package prefs stores what the window remembers from one start to the next: its size,
// its theme, and what was typed into each form. A file that cannot be used is
// never overwritten.
package prefs

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"
)

const version = 1

// Prefs is all that is remembered.
type Prefs struct {
	Version int     `json:"version"`
	Width   float32 `json:"width"`
	Height  float32 `json:"height"`
	// Theme is "light", "dark", or empty to follow the desktop.
	Theme string `json:"theme"`
	// LastNotice is the time of the latest of the master's notices that was shown.
	LastNotice time.Time `json:"last_notice,omitzero"`
	// LastOpen is when the window last heard of the runs. Troubles holds, by the number of each run that was live
	// then, how many failures and warnings it had.
	LastOpen time.Time   `json:"last_open,omitzero"`
	Troubles map[int]int `json:"troubles,omitempty"`
	// Forms holds each panel's last values.
	Forms map[string]Form `json:"forms"`
}

// A Form is a panel's fields and the choices beside them.
type Form struct {
	Values    map[string]string `json:"values"`
	Dir       string            `json:"dir"`
	Profile   string            `json:"profile,omitempty"`
	Strategy  string            `json:"strategy,omitempty"`
	GPUMemory string            `json:"gpu_memory,omitempty"`
	// Options holds what was typed for further keys of the run file.
	Options map[string]string `json:"options,omitempty"`
}

// Path is the file's place in the folder of a user's settings.
func Path(config string) string { return filepath.Join(config, "window.json") }

// Load reads the file. With an error it returns the defaults, which must not be saved over the file.
func Load(path string) (Prefs, error) {
	fresh := func() Prefs { return Prefs{Version: version, Width: 1280, Height: 720, Forms: map[string]Form{}} }
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fresh(), nil
	}
	p := fresh()
	if err == nil {
		err = json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &p)
	}
	switch {
	case p.Version > version:
		const advice = "upgrade, or delete it to have this window remember its forms"
		return fresh(), fmt.Errorf("%s is from a newer drover (format %d); %s", path, p.Version, advice)
	case err != nil:
		return fresh(), fmt.Errorf("%s cannot be read (%w); delete it to have the window remember its forms again", path, err)
	case p.Forms == nil:
		p.Forms = map[string]Form{}
	}
	p.Width, p.Height = min(max(p.Width, 1), 8192), min(max(p.Height, 1), 8192)
	return p, nil
}

// Save replaces the file, whole or not at all.
func (p Prefs) Save(path string) error {
	data, err := json.MarshalIndent(p, "", "\t")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(filepath.Dir(path)))
}
