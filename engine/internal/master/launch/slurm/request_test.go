package slurm

import (
	"strings"
	"testing"
	"time"

	"drover/engine/profile"
)

func TestRequestLeavesOutWhatTheOptionsSay(t *testing.T) {
	const one = "--nodes=1 --ntasks=1 "
	for _, c := range []struct {
		job           profile.Job
		options, want string
		gpus, cpus    int
	}{
		{profile.Job{}, "", one + "--cpus-per-task=3", 0, 0},
		{profile.Job{GPUs: 4}, "", one + "--cpus-per-task=4 --gres=gpu:4", 4, 0},
		{profile.Job{GPUs: 1, GPUType: "a100", CPUs: 8}, "", one + "--cpus-per-task=8 --gres=gpu:a100:1", 1, 8},
		{profile.Job{GPUs: 2, CPUs: 5}, "--cpus-per-gpu=4", one + "--cpus-per-gpu=4 --gres=gpu:2", 2, 8},
		{profile.Job{GPUs: 1}, "--cpus-per-g 4 -G a100:2", one + "--cpus-per-g 4 -G a100:2", 2, 8},
		{profile.Job{GPUs: 1}, "-c6 --gpus-per-node=a:1,b:2", one + "-c6 --gpus-per-node=a:1,b:2", 3, 6},
		{profile.Job{GPUs: 1}, "--gpus-per-task=2", one + "--cpus-per-task=3 --gpus-per-task=2", 2, 0},
		{profile.Job{GPUs: 1}, "-n 2 --gpus-per-task=2", "--nodes=1 --cpus-per-task=3 -n 2 --gpus-per-task=2", Unknown, Unknown},
		{profile.Job{GPUs: 4}, "--gres=tmp:9G,gpu:v100", one + "--cpus-per-task=3 --gres=tmp:9G,gpu:v100", 1, 0},
		{profile.Job{GPUs: 4}, "--gres=shard:8", one + "--cpus-per-task=3 --gres=shard:8", 1, 0},
		{profile.Job{GPUs: 1}, "--gres tmp:9G", one + "--cpus-per-task=3 --gres tmp:9G --gres=gpu:1,tmp:9G", 1, 0},
		{profile.Job{GPUs: 1}, "--gres-flags=x --gpu-bind=y", one + "--cpus-per-task=3 --gres-flags=x --gpu-bind=y --gres=gpu:1", 1, 0},
		{profile.Job{Memory: 1 << 30}, "--mem-bind=local", one + "--mem=1024M --cpus-per-task=3 --mem-bind=local", 0, 0},
		{profile.Job{Memory: 1 << 30}, "--mem-per-cpu=1G", one + "--cpus-per-task=3 --mem-per-cpu=1G", 0, 0},
		{profile.Job{Partition: "a", Time: time.Hour}, "-p b --time-min=5", one + "--time=60 --cpus-per-task=3 -p b --time-min=5", 0, 0},
	} {
		c.job.Options = strings.Fields(c.options)
		if got := strings.Join(request(c.job, Needs{CPUs: 3}), " "); got != c.want {
			t.Errorf("%+v:\n got %s\nwant %s", c.job, got, c.want)
		}
		if gpus, cpus := Size(c.job); gpus != c.gpus || cpus != c.cpus {
			t.Errorf("%+v has %d GPUs and %d CPUs", c.job, gpus, cpus)
		}
	}
}

func TestTasksSizeAJobsMemoryUnlessTheProfileDoes(t *testing.T) {
	for _, c := range []struct {
		job    profile.Job
		want   string
		memory int64
	}{
		{profile.Job{}, "--mem=17792M --cpus-per-task=1", 0},
		{profile.Job{Memory: 20 << 30}, "--mem=20480M --cpus-per-task=1", 20 << 30},
		{profile.Job{Memory: 1, Options: []string{"--mem=2G"}}, "--cpus-per-task=1 --mem=2G", 2 << 30},
		{profile.Job{Options: []string{"--mem", "500"}}, "--cpus-per-task=1 --mem 500", 500 << 20},
		{profile.Job{Memory: 1, Options: []string{"--mem-per-gpu=9G"}}, "--cpus-per-task=1 --mem-per-gpu=9G", 0},
	} {
		got := strings.Join(request(c.job, Needs{Memory: 16 << 30})[2:], " ")
		if got != c.want || Memory(c.job) != c.memory {
			t.Errorf("%+v: %s, with %d bytes", c.job, got, Memory(c.job))
		}
	}
}

func TestTheSitesCPUsPerGPUStandIfTheySuffice(t *testing.T) {
	const site = `JobDefaults = DefCpuPerGPU=4
PartitionName=main Default=YES JobDefaults=(null)
PartitionName=big Default=NO JobDefaults=DefCpuPerGPU=16,DefMemPerGPU=9
PartitionName=small Default=NO JobDefaults=DefCpuPerGPU=2
`
	for partitions, overridden := range map[string]bool{"": false, "big": false, "big,small": true, "hidden": true} {
		cpus := Needs{CPUs: 8, SiteCPUsPerGPU: leastCPUsPerGPU(site, partitions)}
		args := strings.Join(request(profile.Job{GPUs: 2}, cpus), " ")
		if strings.Contains(args, "--cpus-per-task=8") != overridden {
			t.Errorf("in %q, with %+v: %s", partitions, cpus, args)
		}
	}
}
