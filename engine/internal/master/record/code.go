package record

import "slices"

// A Version is the code with which attempts have started.
type Version struct {
	// Scripts holds the paths of their job's scripts. Hashes holds the SHA-256 of each, or "" if it was unreadable.
	Scripts []string `cbor:",omitempty"`
	Hashes  []string `cbor:",omitempty"`
	// Driver is the version of the NVIDIA driver, for attempts with a GPU.
	Driver string `cbor:",omitempty"`
}

// MaxVersions is how many versions a run keeps.
const MaxVersions = 100

// Equal reports whether two versions are the same.
func (v Version) Equal(other Version) bool {
	return v.Driver == other.Driver && slices.Equal(v.Hashes, other.Hashes) && slices.Equal(v.Scripts, other.Scripts)
}

// VersionOf returns the code of a task's latest attempt that has ended. It is zero if that is not on record.
func (r *RunRow) VersionOf(t Task) Version {
	if t.Version == 0 || int(t.Version) > len(r.Versions) {
		return Version{}
	}
	return r.Versions[t.Version-1]
}

// Warnings returns the doubts about the run as a whole, with the warning about its scripts.
func (r *RunRow) Warnings() string {
	if r.Warning != "" && r.ScriptWarning != "" {
		return r.Warning + "; " + r.ScriptWarning
	}
	return r.Warning + r.ScriptWarning
}
