package lab

import (
	"fmt"
	"strings"

	"drover/app/internal/rig"
)

// serve starts a daemon, and waits until ready succeeds on the workstation.
func (h *Host) serve(ready string, args ...string) {
	r := h.lab.r
	r.Helper()
	r.StartCommand(r.Program("nsenter", h.inside(args...)...)).Until(args[0]+" is ready", func() bool {
		return strings.HasSuffix(h.lab.Shell("if "+ready+"; then echo ready; fi"), "ready")
	})
}

// SSH starts the host's sshd, with a banner that has no final newline. It
// returns the path of a client configuration that knows the host by its name.
func (h *Host) SSH() (config string) {
	r := h.lab.r
	r.Helper()
	rig.Need(r, "ssh", "ssh-keygen", "/usr/sbin/sshd")
	h.lab.Shell(fmt.Sprintf(`cd %q; for key in host user; do ssh-keygen -q -t ed25519 -N '' -f $key; done
echo "%s $(cat host.pub)" >known`, h.dir, h.Addr))
	banner := r.Write(h.path("banner"), "Authorised users only")
	mark := "RIG=" + r.Getenv("RIG") // the rig recognises its processes by this variable
	server := r.Write(h.path("sshd_config"), fmt.Sprintf(`ListenAddress %s
HostKey %s
AuthorizedKeysFile %s
Banner %s
SetEnv %q SLURM_CONF=%s
KexAlgorithms curve25519-sha256
StrictModes no
PermitRootLogin yes
PasswordAuthentication yes
PidFile none
`, h.Addr, h.path("host"), h.path("user.pub"), banner, mark, h.path("slurm.conf")))
	h.Shell("mkdir /run/sshd")
	h.serve("(exec 3<>/dev/tcp/"+h.Addr+"/22) 2>/dev/null", "/usr/sbin/sshd", "-D", "-e", "-f", server)
	return r.Write(h.path("ssh_config"), fmt.Sprintf(`Host %s
HostName %s
User root
IdentityFile %s
IdentitiesOnly yes
IdentityAgent none
UserKnownHostsFile %s
`, h.Name, h.Addr, h.path("user"), h.path("known")))
}

// Slurm makes the host a cluster of one node, with two GPUs and the partition
// "main". Slurm's commands then work there and on the workstation.
func (h *Host) Slurm() {
	r := h.lab.r
	r.Helper()
	rig.Need(r, "sbatch", "/usr/sbin/munged", "/usr/sbin/slurmctld", "/usr/sbin/slurmd")
	h.lab.Shell(fmt.Sprintf(`cd %q; mkdir state spool; ln -s /dev/null gpu0; ln -s /dev/zero gpu1
umask 077; head -c 64 /dev/urandom >munge.key`, h.dir))
	r.Write(h.path("gres.conf"), "Name=gpu File="+h.path("gpu[0-1]")+" Flags=nvidia_gpu_env\n")
	r.Export("SLURM_CONF=" + r.Write(h.path("slurm.conf"), fmt.Sprintf(`ClusterName=lab
SlurmctldHost=%[1]s(%[2]s)
SlurmUser=root
AuthInfo=socket=%[3]s/munge
StateSaveLocation=%[3]s/state
SlurmdSpoolDir=%[3]s/spool
SlurmctldPidFile=%[3]s/slurmctld.pid
SlurmdPidFile=%[3]s/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName=%[1]s NodeAddr=%[2]s CPUs=8 RealMemory=4000 Gres=gpu:2
PartitionName=main Nodes=%[1]s Default=YES
`, h.Name, h.Addr, h.dir)))
	h.serve(fmt.Sprintf("[ -S %q ]", h.path("munge")), "/usr/sbin/munged", "-F", "-f", "--key-file", h.path("munge.key"),
		"--socket", h.path("munge"), "--pid-file", h.path("munge.pid"), "--seed-file", h.path("munge.seed"))
	h.serve("(exec 3<>/dev/tcp/"+h.Addr+"/6817) 2>/dev/null", "/usr/sbin/slurmctld", "-D")
	h.serve(`[ "$(sinfo -h -o %t)" = idle ]`, "/usr/sbin/slurmd", "-D")
}
