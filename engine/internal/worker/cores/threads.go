package cores

import (
	"slices"
	"strconv"
	"strings"
)

// WithThreads returns an environment that holds a task's libraries to n threads. Variables that are set already stay.
func WithThreads(env []string, n int) []string {
	names := []string{"OMP_NUM_THREADS", "NUMBA_NUM_THREADS", "RAYON_NUM_THREADS", "OPENMM_CPU_THREADS"}
	// These fall back on OMP_NUM_THREADS, so setting them would override a user who has set only that.
	if !slices.ContainsFunc(env, func(entry string) bool { return strings.HasPrefix(entry, "OMP_NUM_THREADS=") }) {
		names = append(names, "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "BLIS_NUM_THREADS", "NUMEXPR_NUM_THREADS")
	}
	// By itself, every mpirun binds its ranks from core 0 on. The first variable is Open MPI 4's, the second 5's.
	defaults := []string{"OMPI_MCA_hwloc_base_binding_policy=none", "PRTE_MCA_hwloc_default_binding_policy=none"}
	for _, name := range names {
		defaults = append(defaults, name+"="+strconv.Itoa(n))
	}
	// Of two values for a name, the later counts.
	return append(defaults, env...)
}
