// Package home says where drover keeps a user's files. Settings, panels and
// profiles are shared by all hosts that mount the home folder; what a master
// owns lies in a folder per host, so that hosts never touch each other's state.
package home

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// A Home is the pair of folders that drover writes to.
type Home struct {
	// Config holds what users edit: settings, panels and profiles.
	Config string
	// State holds this host's journal, identity and socket.
	State string
}

// Find returns the home that the environment names: DROVER_HOME, or else the
// XDG folders. It creates nothing.
func Find() (Home, error) {
	host, err := os.Hostname()
	if err != nil {
		return Home{}, fmt.Errorf("reading the host's name: %w", err)
	}
	if dir := os.Getenv("DROVER_HOME"); dir != "" {
		if dir, err = filepath.Abs(dir); err != nil {
			return Home{}, fmt.Errorf("DROVER_HOME: %w", err)
		}
		return At(dir, host), nil
	}
	config, state := xdg("XDG_CONFIG_HOME", ".config"), xdg("XDG_STATE_HOME", ".local/state")
	if config == "" || state == "" {
		return Home{}, errors.New("there is no home folder: set HOME or DROVER_HOME")
	}
	return Home{Config: config, State: At(state, host).State}, nil
}

// At returns the home that DROVER_HOME=dir gives on the named host.
func At(dir, host string) Home {
	return Home{Config: dir, State: filepath.Join(dir, "hosts", strings.ReplaceAll(host, "/", "_"))}
}

func xdg(variable, fallback string) string {
	if dir := os.Getenv(variable); filepath.IsAbs(dir) {
		return filepath.Join(dir, "drover")
	}
	if user, err := os.UserHomeDir(); err == nil {
		return filepath.Join(user, fallback, "drover")
	}
	return ""
}

// Create makes the folders, for their owner alone.
func (h Home) Create() error {
	for _, dir := range []string{h.Config, h.State} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return fmt.Errorf("%w; set DROVER_HOME to a folder that you can write to", err)
		}
	}
	return nil
}

// Settings is the path of the settings file.
func (h Home) Settings() string { return filepath.Join(h.Config, "settings.toml") }

// Panels is the folder of the user's panels.
func (h Home) Panels() string { return filepath.Join(h.Config, "panels") }

// Profiles is the folder of the user's profiles.
func (h Home) Profiles() string { return filepath.Join(h.Config, "profiles") }

// Key is a short name for this home that differs from every other's.
func (h Home) Key() string {
	sum := sha256.Sum256([]byte(h.State))
	return fmt.Sprintf("%x", sum[:8])
}

// Environ returns what a process that starts in another folder needs in its
// environment, beside this one's, to find the same home.
func (h Home) Environ() []string {
	if filepath.Dir(h.State) == filepath.Join(h.Config, "hosts") {
		return []string{"DROVER_HOME=" + h.Config}
	}
	return nil
}
