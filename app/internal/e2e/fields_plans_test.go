package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"drover/app/internal/match"
	"drover/app/internal/rig"
	"drover/engine/array"
)

func panelPlans() map[string]panelPlan {
	return map[string]panelPlan{
		"command": commandPlan(), "template-matching": matchingPlan(), "gromacs": gromacsPlan(), "gromacs-md": gromacsMDPlan(),
		"relion": relionPlan(), "openmm": openMMPlan(), "pytorch": pyTorchPlan(),
		"cistem": cistemPlan(), "cistem-search": searchPlan(), "relion-preprocess": preprocessPlan(),
	}
}

var (
	changeSetup  = change{value: "echo it was set up", shows: "it was set up"}
	changeToCPUs = change{value: "0", shows: `on cards \[\[\]( \[\])*\]`}
)

// changeMemory needs the values that make two tasks. Both must then go to the large card.
func changeMemory(with ...string) change {
	return change{value: "6 GiB", with: with, shows: `on cards \[\[1\] \[1\]\]`}
}

// wrap writes a program that says its name, and then becomes another.
func wrap(r *rig.Rig, name, program string) {
	r.Write("bin/"+name, fmt.Sprintf("#!/bin/sh\necho started %s\nexec %s \"$@\"\n", name, program))
}

func putBinOnPath(r *rig.Rig) { r.Export("PATH=" + r.Path("bin") + ":" + os.Getenv("PATH")) }

func commandPlan() panelPlan {
	echo := func(text string) []string { return []string{`command=echo "got ` + text + `"`} }
	keepsWord := []string{"command=echo first; echo handed on > {{out}}/a"}
	return panelPlan{
		prepare: func(_ *testing.T, r *rig.Rig) {
			r.Write("in/a.txt", "a")
			r.Write("in/b c.txt", "b")
			r.Write("rows.csv", "id,dose\nx,1\ny,2\n")
			r.Write("list.txt", "one\n\ntwo words\n")
		},
		required: echo("$(cat)"),
		defaults: `<1 tasks> on cards \[\[\d\]\].*got \n`,
		results:  []string{"tasks/N/stdout.log"},
		changes: map[string]change{
			"command":    {value: "echo another", shows: "another"},
			"file":       {value: "in/*.txt", with: echo("{{file.stem}}"), shows: "<2 tasks>.*got a\n.*got b c\n"},
			"value":      {value: "1..3", with: echo("{{value}}"), shows: "<3 tasks>.*got 1.*got 2.*got 3"},
			"count":      {value: "2", with: echo("{{index}}"), shows: "<2 tasks>.*got 0.*got 1"},
			"row":        {value: "rows.csv", with: echo("{{row.id}}{{row.dose}}"), shows: "<2 tasks>.*got x1.*got y2"},
			"line":       {value: "list.txt", with: echo("{{line}}"), shows: "<2 tasks>.*got one.*got two words"},
			"then_each":  {value: "cat {{first.out}}/a", with: keepsWord, shows: "<2 tasks>.*handed on"},
			"at_end":     {value: "cat $(cat {{first.list}})/a", with: keepsWord, shows: "<2 tasks>.*handed on"},
			"stdin":      {value: "yes", shows: "got yes"},
			"strict":     {value: "true", with: []string{"command=false; true"}, fails: true, shows: "failed .*`false`"},
			"retries":    {value: "1", with: []string{"command=echo try; [ $DROVER_ATTEMPT = 2 ]"}, shows: "succeeded after 2"},
			"gpu_memory": changeMemory("count=2"),
			"gpus":       changeToCPUs,
			"setup":      changeSetup,
			// The first task brings the next file.
			"watch": {value: "15s", shows: "<2 tasks>.*got a.txt.*got a2.txt", with: []string{
				"file=in/a*", "command=echo got {{file.name}}; [ -e in/a2.txt ] || echo > in/a2.txt",
			}},
		},
	}
}

// saveReversed writes a copy of an MRC file with its values in the opposite order.
func saveReversed(r *rig.Rig, from, to string) {
	header, values, err := array.Load[float32](r.Path(from))
	if err != nil {
		r.Fatal(err)
	}
	slices.Reverse(values)
	if err := array.Save(r.Path(to), header, values); err != nil {
		r.Fatal(err)
	}
}

func matchingPlan() panelPlan {
	return panelPlan{
		prepare: func(t *testing.T, r *rig.Rig) {
			if _, err := match.Example(t.Context(), r.Dir); err != nil {
				t.Fatal(err)
			}
			saveReversed(r, "example_template.mrc", "other_template.mrc")
			saveReversed(r, "example_image.mrc", "other_image.mrc")
		},
		required: []string{"template=example_template.mrc", "image=example_image.mrc"},
		quick:    []string{"step=60", "tasks=2", "defocus=10000", "defocus_range=200"},
		defaults: `<8 tasks>.*\nx,y,[^\n]*\n\d+,\d+,`,
		results:  []string{"merged/mip.mrc", "merged/scaled_mip.mrc", "merged/peaks.csv"},
		evidence: []string{"merged/peaks.csv"},
		changes: map[string]change{
			"template": {value: "other_template.mrc"}, "image": {value: "other_image.mrc"}, "dark": {value: "true"},
			"step": {value: "90"}, "psi_step": {value: "90"}, "pixel_size": {value: "3"}, "low_resolution": {value: "50"},
			"defocus": {value: "20000"}, "defocus_range": {value: "0"}, "defocus_step": {value: "100"},
			"voltage": {value: "200"}, "cs": {value: "0.01"}, "amplitude_contrast": {value: "0.2"},
			"tasks":           {value: "3", shows: "<3 tasks>"},
			"false_positives": {value: "10000", shows: `(\d+,\d+,[^\n]*\n){30}`},
		},
	}
}

func gromacsPlan() panelPlan {
	return panelPlan{
		prepare:  func(t *testing.T, _ *rig.Rig) { rig.Need(t, "gmx") },
		quick:    []string{"temperature=300", "steps=20", "box=2.2"},
		defaults: `<4 tasks>.*nsteps += 5000\n.*ref-t: +280`,
		slow:     true,
		results:  []string{"tasks/N/md.gro", "tasks/N/md.edr"},
		evidence: []string{"tasks/N/md.log", "tasks/N/md.gro"},
		changes: map[string]change{
			"temperature": {value: "310", shows: `ref-t: +310`},
			"steps":       {value: "30", shows: "Writing checkpoint, step 30 "},
			"box":         {value: "2.3", shows: `2\.30000 +2\.30000 +2\.30000`},
			"threads":     {value: "2", shows: "Using 2 OpenMP threads"},
			"setup":       changeSetup,
		},
	}
}

func gromacsMDPlan() panelPlan {
	return panelPlan{
		prepare: func(t *testing.T, r *rig.Rig) {
			rig.Need(t, "gmx")
			input := waterInput(t, rig.New(t))
			for _, name := range []string{"water.tpr", "two/a.tpr", "two/b.tpr"} {
				r.Write(name, input)
			}
			wrap(r, "other_gmx", "gmx")
			// Debian's GROMACS cannot make new velocities.
			newer := filepath.Join(rig.Root(r), ".tools", "gromacs", "bin", "gmx")
			rig.Need(t, newer)
			wrap(r, "newer_gmx", newer)
			putBinOnPath(r)
		},
		required: []string{"tpr=water.tpr"},
		defaults: `<1 tasks>.*-cpt 15.*Writing checkpoint, step 20 `,
		results:  []string{"tasks/N/md.gro", "tasks/N/md.edr"},
		evidence: []string{"tasks/N/md.log"},
		changes: map[string]change{
			"tpr":        {value: "two/*.tpr", shows: "<2 tasks>"},
			"replicas":   {value: "2", with: []string{"program=newer_gmx"}, shows: "300 K, from the seed 1.*the seed 2"},
			"ns":         {value: "0.00006", shows: "Writing checkpoint, step 30 "},
			"threads":    {value: "2", shows: "Using 2 OpenMP threads"},
			"options":    {value: "-nstlist {5,20}", shows: "<2 tasks>.*nstlist from 10 to 5,.*nstlist from 10 to 20,"},
			"checkpoint": {value: "2", shows: "-cpt 2"},
			"program":    {value: "other_gmx", shows: "started other_gmx"},
			"gpu_memory": changeMemory("tpr=two/*.tpr"),
			"gpus":       changeToCPUs,
			"setup":      changeSetup,
		},
	}
}

// writeParticles writes NAME.star, which finds NAME.mrcs from the folder dir.
func writeParticles(r *rig.Rig, dir, name string) {
	const count, side = 120, 24
	star := "data_optics\nloop_\n_rlnOpticsGroup\n_rlnOpticsGroupName\n_rlnVoltage\n_rlnSphericalAberration\n" +
		"_rlnAmplitudeContrast\n_rlnImagePixelSize\n_rlnImageSize\n_rlnImageDimensionality\n1 g 300 2.7 0.1 12 24 2\n\n" +
		"data_particles\nloop_\n_rlnImageName\n_rlnMicrographName\n_rlnOpticsGroup\n" +
		"_rlnDefocusU\n_rlnDefocusV\n_rlnDefocusAngle\n"
	for i := range count {
		star += fmt.Sprintf("%d@%s.mrcs m.mrc 1 10000 10000 0\n", i+1, name)
	}
	r.Write(filepath.Join(dir, name+".star"), star)
	random, pixels := rand.New(rand.NewPCG(1, 2)), make([]float32, count*side*side)
	for i := range pixels {
		pixels[i] = float32(random.NormFloat64())
	}
	header := array.Header{Format: array.MRC, Type: array.Float32, Shape: []int{count, side, side}}
	if err := array.Save(r.Path(filepath.Join(dir, name+".mrcs")), header, pixels); err != nil {
		r.Fatal(err)
	}
}

func relionPlan() panelPlan {
	return panelPlan{
		prepare: func(t *testing.T, r *rig.Rig) {
			rig.Need(t, "relion_refine")
			writeParticles(r, ".", "particles")
			writeParticles(r, ".", "others")
			writeParticles(r, "project", "inside")
		},
		required: []string{"particles=particles.star"},
		quick:    []string{"classes=1", "iterations=1"},
		defaults: `<2 tasks>.*--K 50 --iter 25 --particle_diameter 200 --tau2_fudge 2 --j 1 .*--ctf --gpu 0`,
		slow:     true,
		results:  []string{"tasks/N/run_it001_classes.mrcs", "tasks/N/run_it001_model.star"},
		evidence: []string{"tasks/N/run_it*_optimiser.star", "tasks/N/run_it001_model.star", "tasks/N/run_it001_data.star"},
		changes: map[string]change{
			"project":        {value: "project", with: []string{"particles=project/inside.star"}, shows: "@inside.mrcs"},
			"particles":      {value: "others.star", shows: "@others.mrcs"},
			"diameter":       {value: "150", shows: `_rlnParticleDiameter +150\.`},
			"classes":        {value: "2", shows: `_rlnNrClasses +2\b`},
			"iterations":     {value: "2", shows: `_rlnCurrentIteration +2\b`},
			"ctf":            {value: "false", shows: `_rlnDoCorrectCtf +0`},
			"use_gpu":        {value: "false", shows: `--ctf *\n`},
			"regularisation": {value: "4", shows: `_rlnTau2FudgeFactor +4\.`},
			"threads":        {value: "2", shows: "--j 2"},
			"setup":          changeSetup,
		},
	}
}

func preprocessPlan() panelPlan {
	fit, gain := []string{"ctffind=ctffind"}, []string{"gain=gain.mrc"}
	rejected := func(keep string, with ...string) change {
		return change{value: keep, with: with, fails: true, shows: "rejected .*keep asks for " + keep}
	}
	return panelPlan{
		prepare: func(t *testing.T, r *rig.Rig) {
			rig.Need(t, "relion_run_motioncorr")
			r.WriteMovie("in/a.mrc", rig.GoodMovie)
			r.WriteMovie("in/b.tif", rig.GoodMovie)
			saveGain(r, "gain.mrc")
			r.Write("bin/ctffind", ctffindStandIn)
			for _, program := range []string{"relion_run_motioncorr", "relion_autopick"} {
				path, _ := exec.LookPath(program)
				r.Write("bin/"+program, "#!/bin/sh\necho \"given $*\"\nexec "+path+` "$@"`)
			}
			putBinOnPath(r)
		},
		required: []string{"movie=in/a.mrc", "pixel_size=4", "dose=1.5"},
		defaults: `<4 tasks>.*--j 1 .*--patch_x 5 .*the CTF is not fitted.*--LoG_diam_min 100 .*lists 1 micrographs`,
		results:  []string{"steps/star/0/micrographs.star", "steps/star/0/steps/motion/0/*_autopick.star"},
		evidence: []string{
			"run.toml", "steps/star/0/micrographs.star", "steps/motion/0/0_*.star", "steps/ctf/0/steps/*/0/extra/*.log",
		},
		changes: map[string]change{
			"movie":         {value: "in/*", shows: "<7 tasks>.*lists 2 micrographs"},
			"watch":         {value: "1s", with: []string{"tasks.movie.settle=0.1s"}, shows: `watch = "1s"`},
			"pixel_size":    {value: "3", shows: `_rlnMicrographOriginalPixelSize +3\.0`},
			"voltage":       {value: "200", shows: `_rlnVoltage +200\.0`},
			"dose":          {value: "2", shows: `_rlnMicrographDoseRate +2\.0`},
			"gain":          {value: "gain.mrc", shows: `_rlnMicrographGainName "/\S+/gain.mrc"`},
			"gain_rotation": {value: "2", with: gain, shows: `--gain_rot 2 .*GainName "steps/motion/0/extra/gain.mrc"`},
			"gain_flip":     {value: "upside down", with: gain, shows: `given [^\n]*--gain_flip 1`},
			"binning":       {value: "2", shows: `_rlnMicrographBinning +2\.0`},
			"patches":       {value: "1", shows: "--patch_x 1 --patch_y 1 "},
			"aberration":    {value: "0.5", shows: `300\.0+ +0\.50+ `},
			"contrast":      {value: "0.2", shows: `2\.70+ +0\.20+ `},
			"ctffind":       {value: "ctffind", shows: "_rlnDefocusU.*given 4 300 2.7 0.1 192 30 5 5000 50000 "},
			"min_defocus":   {value: "2000", with: fit, shows: " 30 5 2000 50000 "},
			"max_defocus":   {value: "30000", with: fit, shows: " 30 5 5000 30000 "},
			"fit_to":        {value: "9", with: fit, shows: " 30 9 5000 50000 "},
			"min_diameter":  {value: "50", shows: "--LoG_diam_min 50 "},
			"max_diameter":  {value: "150", shows: "--LoG_diam_max 150 "},
			"threshold":     {value: "-1", shows: "--LoG_adjust_threshold -1 "},
			"keep_motion":   rejected("motion < 1"),
			"keep_ctf":      rejected("defocus < 9000", fit...),
			"keep_pick":     rejected("particles > 500"),
			"update":        {value: "7", shows: `every = "7"`},
			"threads":       {value: "2", shows: "--j 2 "},
			"setup":         changeSetup,
		},
	}
}

// pythonChanges are those of the fields that the panels for scripts share.
func pythonChanges(own map[string]change) map[string]change {
	maps.Copy(own, map[string]change{
		"script":   {value: "code/other.py", shows: "the other script"},
		"python":   {value: "other_python", shows: "started other_python"},
		"start_in": {value: "script folder", shows: `started in \S*/code\n`},
		"gpus":     changeToCPUs,
		"setup":    changeSetup,
	})
	return own
}

func writeScripts(r *rig.Rig, script string) {
	putBinOnPath(r)
	wrap(r, "other_python", r.Science())
	script += "\nimport os\nprint('started in', os.getcwd())\n"
	r.Write("code/main.py", script)
	r.Write("code/other.py", script+"print('the other script')")
}

func openMMPlan() panelPlan {
	return panelPlan{
		prepare: func(t *testing.T, r *rig.Rig) {
			if err := os.CopyFS(r.Path("code"), os.DirFS("testdata/bars")); err != nil {
				t.Fatal(err)
			}
			writeScripts(r, `import os
from simulate import simulation
simulation.saveCheckpoint(os.environ["DROVER_OUT"] + "/state.chk")
print("threads:", simulation.context.getPlatform().getPropertyValue(simulation.context, "Threads"))`)
		},
		required: []string{"script=code/main.py"},
		defaults: `<1 tasks>.*simulated at 300\nthreads: 1\nstarted in \S*/tasks/0\n`,
		results:  []string{"tasks/N/state.chk"},
		changes: pythonChanges(map[string]change{
			"options":    {value: "--temperature 320", shows: "simulated at 320"},
			"replicas":   {value: "2", shows: "<2 tasks>"},
			"threads":    {value: "2", shows: "threads: 2"},
			"gpu_memory": changeMemory("replicas=2"),
		}),
	}
}

// Only the gang trains with PyTorch, which takes seconds to load.
func pyTorchPlan() panelPlan {
	return panelPlan{
		prepare: func(_ *testing.T, r *rig.Rig) {
			writeScripts(r, "import sys\nprint('given', *sys.argv[1:])")
			r.Write("code/ddp.py", r.Read(torchScript(r, "ddp.py")))
			r.Export("GLOO_SOCKET_IFNAME=lo")
		},
		required: []string{"script=code/main.py"},
		defaults: `<3 tasks>.*given --lr 0.001 --batch-size 64 --seed 1 --epochs 10\nstarted in \S*/tasks/2\n`,
		results:  []string{"tasks/N/stdout.log"},
		changes: pythonChanges(map[string]change{
			"options":    {value: "--wd {0,1}", shows: "<2 tasks>.*given --wd 0\n.*given --wd 1\n"},
			"lr":         {value: "0.5", shows: "<1 tasks>.*given --lr 0.5 --batch-size 64 "},
			"batch_size": {value: "8,16", shows: "<6 tasks>.*--batch-size 8 .*--batch-size 16 "},
			"seed":       {value: "7", shows: "--seed 7 "},
			"epochs":     {value: "3", shows: "--epochs 3\n"},
			"gpu_memory": changeMemory("lr=1,2"),
			"gpus_per_training": {
				value: "2", with: []string{"script=code/ddp.py", "options=--lr 0.1"}, shows: "rank 0 of 2 has 0.40",
			},
		}),
	}
}

func prepareCistem(t *testing.T, r *rig.Rig) {
	rig.Need(t, "python3")
	r.Write("bin/match_template_gpu", r.Read(filepath.Join(rig.Root(t), "app/internal/e2e/testdata/cistem/match_template.py")))
	wrap(r, "other_build", "match_template_gpu")
	putBinOnPath(r)
	for _, prefix := range []string{"", "other_"} {
		saveMRC(r, prefix+"image.mrc", 1, 24, 24)
		saveMRC(r, prefix+"template.mrc", 8, 8, 8)
	}
}

// argument changes a value that the stand-in for cisTEM must get in that place, from 0.
func argument(place int, value string) change {
	return change{value: value, shows: fmt.Sprintf(` %d=(\S*/)?%s(\.0)? `, place, value)}
}

func searchPlan() panelPlan {
	return panelPlan{
		prepare: func(t *testing.T, r *rig.Rig) {
			prepareCistem(t, r)
			r.Write("images.csv", "file,defocus1,defocus2,angle\nother_image.mrc,7000,6000,10\n")
			// Only the defaults' search reaches the gate.
			r.Export("MT_POSITIONS=10000", "MT_TWIN=1", "MT_GATE="+r.Path("never"), "MT_GATE_FROM=500")
		},
		required: []string{"image=image.mrc", "template=template.mrc", "defocus1=9000", "defocus2=8000"},
		quick:    []string{"out_of_plane=20", "in_plane=20", "slices=2"},
		defaults: ` 2=1.0 3=300.0 4=2.7 5=0.07 6=9000.0 7=8000.0 8=0.0 .* 10=3.0 11=2.5 .* 13=1200.0 14=200.0 .* 29=C1 30=1.5 `,
		slow:     true,
		results:  []string{"results/scaled_mip.mrc", "results/histogram.txt", "results/peaks.csv"},
		evidence: []string{"results/peaks.csv"},
		changes: map[string]change{
			"image": argument(0, "other_image.mrc"), "template": argument(1, "other_template.mrc"),
			"pixel_size": argument(2, "1.5"),
			"voltage":    argument(3, "200"), "aberration": argument(4, "0.5"), "contrast": argument(5, "0.1"),
			"defocus1": argument(6, "7000"), "defocus2": argument(7, "6000"), "angle": argument(8, "-30"),
			"resolution": argument(10, "4"), "out_of_plane": argument(11, "30"), "defocus_range": argument(13, "400"),
			"defocus_step": argument(14, "400"), "pixel_size_range": argument(15, "0.1"), "pixel_size_step": argument(16, "0.05"),
			"phase_shift": argument(20, "90"), "symmetry": argument(29, "D2"), "in_plane": argument(30, "30"),
			"radius": {value: "10", with: []string{"out_of_plane=0"}, shows: ` 11=34\.38 `},
			"images": {
				value: "images.csv", with: []string{"image=", "defocus1=", "defocus2="}, within: "steps/finish/0",
				shows: `<3 tasks>.*other_image.mrc .* 6=7000.0 7=6000.0 8=10.0 `,
			},
			"slices":        {value: "3", shows: "<3 tasks>"},
			"peak_distance": {value: "2", shows: "\n7,15,.*\n11,15,"},
			"program":       {value: "other_build", shows: "started other_build"},
			"use_gpus":      {value: "false", shows: changeToCPUs.shows + ".*gpu 0,"},
			"fast_fft":      {value: "Yes", shows: " 41=1 "},
			"threads":       {value: "1", shows: "threads 1,"},
			"setup":         changeSetup,
		},
	}
}

// askingProgram prints the answers that it gets, and writes the files in $MADE under the names among them.
const askingProgram = `#!/bin/bash
mapfile -t answers
for i in "${!answers[@]}"; do printf ' %d=%s ' "$i" "${answers[i]}"; done
i=2
for plane in mip scaled_mip psi theta phi defocus pixel_size avg std; do cp "$MADE/$plane.mrc" "${answers[i++]}"; done
cp "$MADE/histogram.txt" "${answers[i]}"
`

func cistemPlan() panelPlan {
	return panelPlan{
		prepare: func(t *testing.T, r *rig.Rig) {
			prepareCistem(t, r)
			made := cistemRig(t).Finish(cistemSearch, "--set", "slices=1")
			r.Export("MADE=" + made.Output + "/results")
			r.Write("bin/match_template_gpu", askingProgram)
			const header = "file,defocus1,defocus2,angle\n"
			r.Write("one.csv", header+"image.mrc,9000,8000,45\n")
			r.Write("two.csv", header+"image.mrc,9000,8000,45\nother_image.mrc,7000,6000,10\n")
		},
		required: []string{"image=one.csv", "template=template.mrc"},
		defaults: " 12=1.0  13=300  14=2.7  15=0.07  16=9000  17=8000  18=45  19=0  20=3.0  21=2.5  22=1.5  23=1200  24=200 ",
		results:  []string{"tasks/N/scaled_mip.mrc", "tasks/N/peaks.csv"},
		changes: map[string]change{
			"template": argument(1, "other_template.mrc"), "pixel_size": argument(12, "1.5"), "voltage": argument(13, "200"),
			"aberration": argument(14, "0.5"), "contrast": argument(15, "0.1"), "phase_shift": argument(19, "90"),
			"resolution": argument(20, "4"), "out_of_plane": argument(21, "30"), "in_plane": argument(22, "30"),
			"defocus_range": argument(23, "400"), "defocus_step": argument(24, "400"), "radius": argument(28, "80"),
			"symmetry": argument(29, "D2"), "fast_fft": argument(31, "Yes"), "threads": argument(31, "1"),
			"image":   {value: "two.csv", shows: "<2 tasks>.*other_image.mrc .* 16=7000 +17=6000 +18=10 "},
			"program": {value: "other_build", shows: "started other_build"},
			"setup":   changeSetup,
		},
	}
}
