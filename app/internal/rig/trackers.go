package rig

import (
	"os"
	"path/filepath"
)

// Trackers returns the Python that has TensorBoard and Optuna. It skips the test if there is none, or fails it with
// CI=true.
//
// They have an environment of their own, because conda-forge's TensorBoard would hold PyTorch back at an old release.
// So that PyTorch can still write event files, the rig's commands get TensorBoard's packages on their PYTHONPATH.
func (r *Rig) Trackers() (python string) {
	r.Helper()
	prefix := filepath.Join(Root(r), ".tools", "trackers")
	lent := r.TempDir()
	for _, pattern := range []string{"tensorboard", "tensorboard-*-info", "google", "absl"} {
		found, _ := filepath.Glob(filepath.Join(prefix, "lib", "python3.*", "site-packages", pattern))
		if len(found) == 0 {
			missing(r, "TensorBoard and Optuna are missing: with micromamba on the PATH, scripts/needs test installs them")
		}
		r.check(os.Symlink(found[0], filepath.Join(lent, filepath.Base(found[0]))))
	}
	r.Export("PYTHONPATH=" + lent)
	return filepath.Join(prefix, "bin", "python")
}
