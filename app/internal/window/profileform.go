package window

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"drover/engine/panel"
	"drover/engine/profile"
	"drover/engine/runfile"
	"drover/engine/units"
)

// A profileForm is a profile's settings as fields, each of which writes to its own.
type profileForm struct {
	profile *profile.Profile
	fields  []boundField
	// stored is the document that the form was made from; its name is empty for a new one.
	storedName, storedText string
}

type boundField struct {
	*field
	store func(text string) error
}

func newProfileForm(p *profile.Profile) *profileForm {
	m := &profileForm{profile: p}
	m.text(panel.Field{Name: "name", Label: "Name"}, &p.Name)
	switch p.Launcher {
	case profile.SSH:
		m.bind(panel.Field{Name: "hosts", Label: "Hosts", Example: "node1, me@node2", Help: "As in your ssh config. drover copies itself there."},
			strings.Join(p.Hosts, ", "), func(text string) error {
				p.Hosts = strings.Fields(strings.ReplaceAll(text, ",", " "))
				return nil
			})
		m.number(panel.Field{Name: "slots", Label: "CPU slots", Example: "its cores", Advanced: true}, &p.Slots)
	case profile.Slurm:
		m.job(&p.Job)
	case profile.Command:
		if len(p.Lines) == 0 {
			p.Lines = []profile.Line{{Run: "$command", Copies: 1}}
		}
		for i := range p.Lines {
			m.line(&p.Lines[i])
		}
	}
	m.text(panel.Field{Name: "setup", Label: "Setup", Kind: panel.Script, Example: "module load cuda", Help: "Shell lines that run there before the worker."}, &p.Setup)
	if p.Launcher != profile.Command {
		m.arguments(panel.Field{Name: "ssh_options", Label: "ssh options", Example: "-oProxyJump=gate", Advanced: true}, &p.SSHOptions)
		routes := []string{string(profile.Auto), string(profile.Direct), string(profile.Tunnel)}
		m.text(panel.Field{Name: "route", Label: "Route", Kind: panel.Choice, Choices: routes, Advanced: true, Help: "auto goes inside ssh where UDP is blocked."}, (*string)(&p.Route))
	}
	m.text(panel.Field{Name: "dir", Label: "drover's folder", Advanced: true, Help: "Where its copy is kept on the other side."}, &p.Dir)
	m.text(panel.Field{Name: "scratch", Label: "Scratch folder", Advanced: true, Help: "For inputs and outputs where the run's folder is not shared."}, &p.Scratch)
	m.text(panel.Field{Name: "help", Label: "Note", Advanced: true}, &p.Help)
	return m
}

func (m *profileForm) job(j *profile.Job) {
	m.text(panel.Field{Name: "login", Label: "Login node", Example: "none: call sbatch on this machine"}, &j.Login)
	m.text(panel.Field{Name: "partition", Label: "Partition", Example: "the site's default"}, &j.Partition)
	m.text(panel.Field{Name: "account", Label: "Account", Example: "your default"}, &j.Account)
	m.number(panel.Field{Name: "gpus", Label: "GPUs per node", Example: "0"}, &j.GPUs)
	m.duration(panel.Field{Name: "time", Label: "Time limit", Example: "4h"}, &j.Time)
	m.number(panel.Field{Name: "max_jobs", Label: "Most jobs at once"}, &j.MaxJobs)
	m.text(panel.Field{Name: "gpu_type", Label: "GPU type", Example: "a100", Advanced: true}, &j.GPUType)
	m.number(panel.Field{Name: "cpus", Label: "CPUs per node", Example: "what tasks need", Advanced: true}, &j.CPUs)
	var memory string
	if j.Memory > 0 {
		memory = strconv.FormatInt(j.Memory>>20, 10) + " MiB"
	}
	m.bind(panel.Field{Name: "memory", Label: "Memory per node", Example: "32 GiB", Advanced: true}, memory, func(text string) (err error) {
		if j.Memory = 0; text != "" {
			j.Memory, err = units.ParseSize(text)
		}
		return err
	})
	m.arguments(panel.Field{Name: "options", Label: "sbatch options", Example: "--qos=long", Advanced: true}, &j.Options)
}

func (m *profileForm) line(l *profile.Line) {
	m.text(panel.Field{Name: "command.run", Label: "Launcher line", Example: "qsub -- $command", Help: "$command stands for the worker. An empty line is dropped."}, &l.Run)
	m.number(panel.Field{Name: "command.copies", Label: "Copies"}, &l.Copies)
	m.number(panel.Field{Name: "command.threads", Label: "Threads per copy", Example: "its cores"}, &l.Threads)
	m.duration(panel.Field{Name: "command.delay", Label: "Delay between starts", Example: "100ms"}, &l.Delay)
}

func (m *profileForm) bind(def panel.Field, text string, store func(string) error) {
	def.Optional = def.Kind != panel.Choice
	m.fields = append(m.fields, boundField{newField(def, text), store})
}

func (m *profileForm) text(def panel.Field, target *string) {
	m.bind(def, *target, func(text string) error { *target = text; return nil })
}

func (m *profileForm) number(def panel.Field, target *int) {
	def.Kind, def.Integer, def.Min, def.Optional = panel.Number, true, new(0.0), true
	var text string
	if *target != 0 {
		text = strconv.Itoa(*target)
	}
	m.bind(def, text, func(text string) error {
		*target, _ = strconv.Atoi(text)
		return def.Check(text)
	})
}

func (m *profileForm) duration(def panel.Field, target *time.Duration) {
	var text string
	if *target != 0 {
		text = units.FormatDuration(*target)
	}
	m.bind(def, text, func(text string) (err error) {
		if *target = 0; text != "" {
			*target, err = units.ParseDuration(text)
		}
		return err
	})
	m.fields[len(m.fields)-1].short = true
}

func (m *profileForm) arguments(def panel.Field, target *[]string) {
	def.Kind, def.Help = panel.Script, "One argument on each line."
	m.bind(def, strings.Join(*target, "\n"), func(text string) error {
		*target = strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
		return nil
	})
}

// read returns the profile's text, or the field that keeps it from being one.
func (m *profileForm) read() (text string, faulty *field, err error) {
	for _, d := range m.fields {
		if err := d.store(strings.TrimSpace(d.text())); err != nil {
			return "", d.field, err
		}
	}
	p := *m.profile
	p.Lines = nil
	for _, line := range m.profile.Lines {
		if line.Run != "" {
			p.Lines = append(p.Lines, line)
		}
	}
	text = p.Text()
	_, err = profile.Parse(p.Name, text)
	fault, located := errors.AsType[*runfile.Error](err)
	if !located {
		return text, nil, err
	}
	for _, d := range m.fields {
		if d.blamed(fault) && (len(p.Lines) < 2 || !strings.HasPrefix(d.Name, "command.")) {
			faulty = d.field
		}
	}
	return text, faulty, errors.New(fault.Message)
}
