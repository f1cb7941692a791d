package e2e

import (
	"testing"

	"drover/app/internal/rig"
)

func TestGromacsReplicasTakeDifferentCourses(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	useGPUGromacs(r)
	r.Write("water.tpr", waterInput(t, r))
	run := r.Finish("panel = 'gromacs-md'\nvalues = { tpr = 'water.tpr', replicas = 2 }")
	mustSucceed(t, run, 2)
	if r.Read(run.Output+"/tasks/0/md.gro") == r.Read(run.Output+"/tasks/1/md.gro") {
		t.Error("two replicas ended in the same state")
	}
}
