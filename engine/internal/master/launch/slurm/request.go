package slurm

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"drover/engine/profile"
	"drover/engine/units"
)

// Unknown is a number of GPUs or CPUs that only Slurm will know.
const Unknown = -1

// options maps the long names of sbatch options to the values that a profile gives them. It holds only the options
// that drover would set itself, and those that conflict with them.
type options map[string]string

func readOptions(arguments []string) options {
	short := map[string]string{
		"-A": "account", "-c": "cpus-per-task", "-G": "gpus", "-N": "nodes", "-n": "ntasks", "-p": "partition", "-t": "time",
	}
	found := options{}
	for i, argument := range arguments {
		var name, value string
		if long, isLong := strings.CutPrefix(argument, "--"); isLong {
			name, value, _ = strings.Cut(long, "=")
			name = fullName(name)
		} else if len(argument) >= 2 {
			name, value = short[argument[:2]], argument[2:]
		}
		if name == "" {
			continue
		}
		if value == "" && i+1 < len(arguments) {
			value = arguments[i+1]
		}
		found[name] = value
	}
	return found
}

// fullName expands an abbreviated option, as sbatch does. It returns "" for an option that does not matter here.
func fullName(name string) string {
	known := []string{
		"account", "partition", "time", "nodes", "ntasks", "ntasks-per-node", "ntasks-per-gpu",
		"gres", "gpus", "gpus-per-node", "gpus-per-task", "gpus-per-socket",
		"cpus-per-task", "cpus-per-gpu", "mem", "mem-per-cpu", "mem-per-gpu",
	}
	if slices.Contains(known, name) {
		return name
	}
	matches := slices.DeleteFunc(known, func(full string) bool { return !strings.HasPrefix(full, name) })
	if len(matches) != 1 {
		return ""
	}
	return matches[0]
}

func (o options) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return o[name] != "" })
}

// gpus returns how many GPUs the options ask for, and false if they leave that open.
func (o options) gpus() (count int, asked bool) {
	switch {
	case o.has("gpus-per-node"):
		return total(o["gpus-per-node"]), true
	case o.has("gpus"):
		return total(o["gpus"]), true
	case o.has("gpus-per-task") && !o.severalTasks():
		return total(o["gpus-per-task"]), true
	case o.has("gpus-per-task", "gpus-per-socket"):
		return Unknown, true
	}
	var cards []string
	for entry := range strings.SplitSeq(o["gres"], ",") {
		name, _, _ := strings.Cut(entry, ":")
		switch name {
		case "gpu":
			cards = append(cards, entry)
		case "mps", "shard": // a part of one card
			cards = append(cards, "1")
		case "none":
			return 0, true
		}
	}
	return total(strings.Join(cards, ",")), len(cards) > 0
}

// total adds up a list like "a100:2,v100", in which a missing count is 1.
func total(list string) (sum int) {
	for entry := range strings.SplitSeq(list, ",") {
		count, err := strconv.Atoi(entry[strings.LastIndexByte(entry, ':')+1:])
		if err != nil {
			count = 1
		}
		sum += count
	}
	return sum
}

func (o options) severalTasks() bool { return o.has("ntasks", "ntasks-per-node", "ntasks-per-gpu") }

// Size returns the GPUs and CPUs of a profile's jobs, with its options taken
// into account. Either may be [Unknown]; cpus is zero if the tasks' needs decide it.
func Size(j profile.Job) (gpus, cpus int) {
	o := readOptions(j.Options)
	gpus, asked := o.gpus()
	if !asked {
		gpus = j.GPUs
	}
	switch {
	case o.severalTasks():
		cpus = Unknown
	case o.has("cpus-per-task"):
		cpus = total(o["cpus-per-task"])
	case o.has("cpus-per-gpu") && gpus > 0:
		cpus = gpus * total(o["cpus-per-gpu"])
	case o.has("cpus-per-gpu"):
		cpus = Unknown
	default:
		cpus = j.CPUs
	}
	return gpus, cpus
}

// Memory returns the host memory of a profile's jobs. It is zero if the tasks decide it, or only Slurm will know.
func Memory(j profile.Job) int64 {
	o := readOptions(j.Options)
	if !o.has("mem", "mem-per-cpu", "mem-per-gpu") {
		return j.Memory
	}
	size, err := units.ParseSize(o["mem"])
	if err != nil {
		size, _ = units.ParseSize(o["mem"] + "M") // Slurm's default unit
	}
	return size
}

// Needs holds the numbers that decide a job's CPUs and memory when its profile names none.
type Needs struct {
	// CPUs and Memory are what the job's tasks need, and SiteCPUsPerGPU is from [Cluster.CPUsPerGPU].
	CPUs, SiteCPUsPerGPU int
	Memory               int64
}

// request returns sbatch's arguments for a job. It leaves out each argument that one of the
// profile's options replaces.
func request(j profile.Job, needed Needs) (args []string) {
	o := readOptions(j.Options)
	add := func(wanted bool, argument string, unless ...string) {
		if wanted && !o.has(unless...) {
			args = append(args, argument)
		}
	}
	add(true, "--nodes=1", "nodes")
	add(!o.severalTasks(), "--ntasks=1")
	add(j.Partition != "", "--partition="+j.Partition, "partition")
	add(j.Account != "", "--account="+j.Account, "account")
	memory := j.Memory
	if memory == 0 && needed.Memory > 0 {
		// The rest is for the worker's own processes, and the reserve that it keeps free.
		memory = needed.Memory + needed.Memory/16 + 384<<20
	}
	add(memory > 0, fmt.Sprintf("--mem=%dM", (memory+1<<20-1)>>20), "mem", "mem-per-cpu", "mem-per-gpu")
	add(j.Time > 0, fmt.Sprint("--time=", int64((j.Time+time.Minute-1)/time.Minute)), "time")

	gpus, _ := Size(j)
	cpus := cmp.Or(j.CPUs, max(needed.CPUs, gpus, 1))
	// Any --cpus-per-task would override the site's own share of CPUs for each GPU.
	siteSuffices := j.CPUs == 0 && gpus != 0 && cpus <= max(needed.SiteCPUsPerGPU*max(gpus, 1), 1)
	add(!siteSuffices, fmt.Sprint("--cpus-per-task=", cpus), "cpus-per-task", "cpus-per-gpu")

	args = append(args, j.Options...)
	if _, asked := o.gpus(); !asked && j.GPUs > 0 {
		// Only the last --gres counts, so it repeats the options' other resources.
		gres := fmt.Sprintf("--gres=%s:%d", strings.TrimSuffix("gpu:"+j.GPUType, ":"), j.GPUs)
		args = append(args, strings.TrimSuffix(gres+","+o["gres"], ","))
	}
	return args
}
