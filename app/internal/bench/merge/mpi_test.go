package merge

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"drover/app/internal/rig"
)

// reduceWithMPI prints the row of Open MPI, whose rank 0 stands where the master does.
func reduceWithMPI(b *testing.B, n network, results *results) {
	const name = "Open MPI, MPI_Reduce"
	r := rig.New(b)
	source, err := filepath.Abs("testdata/reduce.c")
	check(b, err)
	if out, err := exec.Command("mpicc", "-O3", "-o", r.Path("reduce"), source).CombinedOutput(); err != nil {
		fmt.Printf("%-22s not run: it needs openmpi-bin and libopenmpi-dev (%v) %s\n", name, err, out)
		return
	}
	args := []string{"--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--mca", "mpi_yield_when_idle", "1",
		"--mca", "pml", "ob1", "--mca", "btl", "self,vader,tcp"}
	device := "lo"
	if n.masterSpace != "" {
		device = "wire"
		// In place of ssh, to a host with another name.
		agent := r.Write("agent", "#!/bin/sh\nshift\nexec ip netns exec "+n.workerSpace+` unshare --uts sh -c "hostname workers; $*"`+"\n")
		args = append(args, "--mca", "plm_rsh_agent", agent, "--host", fmt.Sprintf("%s:1,%s:%d", n.masterAddr, n.workerAddr, results.sets-1))
	}
	mpirun := exec.Command("mpirun", slices.Concat(args, []string{"--mca", "btl_tcp_if_include", device, "--mca", "oob_tcp_if_include", device,
		"-n", fmt.Sprint(results.sets), r.Path("reduce"), results.dir, fmt.Sprint(results.pixels)})...)
	mpirun.Dir, mpirun.Env = r.Dir, r.Env
	results.warm(b)
	result := r.StartCommand(within(n.masterSpace, mpirun)).Wait()
	var seconds float64
	var corner float32
	if _, err := fmt.Sscan(strings.TrimSpace(result.Stdout), &seconds, &corner); err != nil || corner != results.winners[carried-1][results.pixels-1] {
		b.Fatal(result)
	}
	fmt.Printf("%-22s %7.1f s   (shared memory within a host; writes no file)\n", name, seconds)
}
