package cli

import (
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"drover/app/internal/view"
	"drover/engine/api"
	"drover/engine/runfile"
	"drover/engine/units"
)

const sourceUsage = "{FILE | --panel NAME | -- COMMAND...}"

// sourceFlags are the flags that say what to run.
type sourceFlags struct {
	cmd                                     *cobra.Command
	output, panel, name, profile, gpuMemory string
	count, gpus                             int
	set, timeouts                           []string
}

func addSourceFlags(cmd *cobra.Command) *sourceFlags {
	s := &sourceFlags{cmd: cmd}
	f := cmd.Flags()
	f.StringVarP(&s.output, "output", "o", "", "write to `DIR` (default: a new folder in drover-runs)")
	f.StringVar(&s.panel, "panel", "", "run the panel `NAME`; with a file or a command, use its timeouts")
	f.StringVar(&s.name, "name", "", "call the run `NAME`")
	f.StringVar(&s.profile, "profile", "", "start workers with the profile `NAME`")
	f.IntVar(&s.count, "count", 1, "run each task `N` times")
	f.IntVar(&s.gpus, "gpus", 0, "give each task `N` GPUs; 0 for a CPU task")
	f.StringVar(&s.gpuMemory, "gpu-memory", "", "each task needs `SIZE` of a GPU's memory (or auto), and may share it")
	f.StringArrayVar(&s.set, "set", nil, "override a key, a list of [tasks] or a panel's field: `KEY=VALUE`")
	f.StringArrayVar(&s.timeouts, "timeout", nil, "set a timeout for this run: `NAME=DURATION`")
	return s
}

// submission reads the run file, or makes one of the command or the panel.
func (c *cli) submission(s *sourceFlags, args []string) (sub api.Submission, err error) {
	sub.Source, err = s.source(args)
	if err != nil {
		return sub, err
	}
	sub.Timeouts, _, err = parseTimeouts(s.timeouts)
	if err != nil {
		return sub, err
	}
	if _, err := units.ParseSize(s.gpuMemory); s.gpuMemory != "" && s.gpuMemory != "auto" && err != nil {
		return sub, usagef("--gpu-memory: %v", err)
	}
	if s.count < 1 || s.count > runfile.MaxTasks {
		return sub, usagef("--count takes a number from 1 to %d, the most tasks that a run may have", runfile.MaxTasks)
	}
	for _, key := range []string{"panel", "name", "profile", "count", "resources.gpus", "resources.gpu_memory"} {
		name := strings.ReplaceAll(strings.TrimPrefix(key, "resources."), "_", "-")
		if flag := s.cmd.Flags().Lookup(name); flag.Changed {
			sub.Set = append(sub.Set, key+"="+flag.Value.String())
		}
	}
	sub.Set = append(sub.Set, s.set...)
	if c.attach == "" {
		sub.Env = os.Environ()
	}
	if s.output != "" {
		sub.Output, err = filepath.Abs(s.output)
	}
	return sub, err
}

func (s *sourceFlags) source(args []string) (src runfile.Source, err error) {
	dash := s.cmd.ArgsLenAtDash()
	switch {
	case dash == 0 && len(args) > 0:
		src.Text, err = commandFile(args)
		if err != nil {
			return src, err
		}
	case dash < 0 && len(args) == 1:
		return runfile.Read(args[0])
	case len(args) == 0 && s.panel != "":
		src.Text = "panel = " + runfile.Quote(s.panel) + "\n"
	default:
		example := s.cmd.CommandPath() + " --count 4 -- prog {{index}}"
		return src, usagef("give one run file, --panel NAME, or a command after --, as in: %s", example)
	}
	src.Dir, err = os.Getwd()
	return src, err
}

// commandFile makes a run file of an argument list. A single argument with
// spaces in it is a shell line, unless a file has that name.
func commandFile(args []string) (string, error) {
	for _, arg := range args {
		if !utf8.ValidString(arg) {
			return "", usagef("the argument %q is not UTF-8: reach that file through a glob instead", arg)
		}
	}
	program := args[0]
	line := view.ListOf(args)
	if _, err := os.Stat(program); len(args) == 1 && err != nil && len(strings.Fields(program)) > 1 {
		line = runfile.Quote(program)
		program = strings.Fields(program)[0]
	}
	return "name = " + runfile.Quote(filepath.Base(program)) + "\ncommand = " + line + "\n", nil
}
