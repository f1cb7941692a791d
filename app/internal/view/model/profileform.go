package model

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"drover/app/internal/view"
	"drover/engine/panel"
	"drover/engine/profile"
	"drover/engine/runfile"
	"drover/engine/units"
)

// A ProfileForm has a field for each of a profile's settings. The first field is the name.
type ProfileForm struct {
	Fields  []*Field
	profile *profile.Profile
}

func newProfileForm(p *profile.Profile) *ProfileForm {
	m := &ProfileForm{profile: p}
	m.add(bindText(key("name", "Name", "", ""), &p.Name))
	switch p.Launcher {
	case profile.SSH:
		hosts := key("hosts", "Computers", "node1, me@node2", "Those that you reach with ssh, without a password.")
		m.add(bindList(hosts, &p.Hosts, ", ", ", \t"))
		m.addAdvanced(bindCount(key("slots", "CPU cores to use", "all", ""), &p.Slots))
	case profile.Slurm:
		m.addJob(&p.Job)
	case profile.Command:
		if len(p.Lines) == 0 {
			p.Lines = []profile.Line{{Run: "$command", Copies: 1}}
		}
		for i := range p.Lines {
			m.addLine(&p.Lines[i])
		}
	}
	setup := key("setup", "Environment", "module load cuda", "Shell lines that run there before anything else.")
	setup.Kind = panel.Script
	m.add(bindText(setup, &p.Setup))
	if p.Launcher != profile.Command {
		route := panel.Field{
			Name: "route", Label: "Connection", Kind: panel.Choice, Help: "auto goes inside ssh where UDP is blocked.",
			Choices: []string{string(profile.Auto), string(profile.Direct), string(profile.Tunnel)},
		}
		m.addAdvanced(bindArguments("ssh_options", "Options for ssh", "-oProxyJump=gate", &p.SSHOptions))
		m.addAdvanced(bindText(route, &p.Route))
	}
	const scratchHelp = "For inputs and outputs where the run's folder is not shared."
	m.addAdvanced(bindText(key("dir", "Folder for drover", "", "Where its copy is kept on the other side."), &p.Dir))
	m.addAdvanced(bindText(key("scratch", "Scratch folder", "", scratchHelp), &p.Scratch))
	m.addAdvanced(bindText(key("help", "Note", "", ""), &p.Help))
	return m
}

func (m *ProfileForm) addJob(j *profile.Job) {
	mebibytes := func(size int64) string { return strconv.FormatInt(size>>20, 10) + " MiB" }
	m.add(bindText(key("login", "Login node", "this computer", "Where you log in with ssh to submit jobs."), &j.Login))
	m.add(bindText(key("partition", "Partition", "the cluster's default", "The queue to wait in."), &j.Partition))
	m.add(bindText(key("account", "Account", "your default", "The project that is charged."), &j.Account))
	m.add(bindCount(key("gpus", "GPUs for each job", "0", "Each GPU runs one task after another."), &j.GPUs))
	m.add(bindDuration(key("time", "Time limit for each job", "4h", "Work that is left goes on in a new job."), &j.Time))
	m.add(bindCount(key("max_jobs", "At most this many jobs at once", "", ""), &j.MaxJobs))
	m.addAdvanced(bindText(key("gpu_type", "GPU type", "a100", ""), &j.GPUType))
	m.addAdvanced(bindCount(key("cpus", "CPU cores for each job", "what tasks need", ""), &j.CPUs))
	memory := key("memory", "Main memory for each job", "32 GiB", "")
	m.addAdvanced(bindOptional(memory, &j.Memory, mebibytes, units.ParseSize))
	m.addAdvanced(bindArguments("options", "Options for sbatch", "--qos=long", &j.Options))
}

func (m *ProfileForm) addLine(l *profile.Line) {
	const help = "Write $command where the program goes that is to run there. An empty line is dropped."
	m.add(bindText(key("command.run", "Start work with", "qsub -- $command", help), &l.Run))
	m.add(bindCount(key("command.copies", "Copies", "", ""), &l.Copies))
	m.add(bindCount(key("command.threads", "Threads per copy", "its cores", ""), &l.Threads))
	m.add(bindDuration(key("command.delay", "Delay between starts", "100ms", ""), &l.Delay))
}

func (m *ProfileForm) add(d *Field) { m.Fields = append(m.Fields, d) }

func (m *ProfileForm) addAdvanced(d *Field) {
	d.Advanced = true
	m.add(d)
}

// key describes the field for one key of a profile's file.
func key(name, label, example, help string) panel.Field {
	return panel.Field{Name: name, Label: label, Example: example, Help: help, Optional: true}
}

// read returns the profile's text. With an error it also returns the field at fault, if known, and sets its Problem.
func (m *ProfileForm) read() (text string, faulty *Field, err error) {
	for _, d := range m.Fields {
		d.Problem = ""
		if problem := d.store(d.Text); problem != nil && err == nil {
			faulty, err = d, problem
			d.Problem = err.Error()
		}
	}
	if err != nil {
		return "", faulty, err
	}
	p := *m.profile
	p.Lines = view.Filter(p.Lines, func(line profile.Line) bool { return line.Run != "" })
	text = p.Text()
	_, err = profile.Parse(p.Name, text)
	fault, located := errors.AsType[*runfile.Error](err)
	if !located {
		return text, nil, err
	}
	for _, d := range slices.Backward(m.Fields) {
		// A key does not say which of several launcher lines is meant.
		if d.blamed(fault) && (len(p.Lines) < 2 || !strings.HasPrefix(d.Name, "command.")) {
			d.Problem = fault.Message
			return text, d, errors.New(fault.Message)
		}
	}
	return text, nil, errors.New(fault.Message)
}
