package progress

var (
	kerasEpoch = matcher("Epoch ", `^(Epoch (\d+)/(\d+))\s*$`)
	kerasStep  = matcher("/", `^\s*(\d+)/(\d+) (?:━|\[[=>.]{10}|- \d+m?s )`)
)

// keras places the step bar within "Epoch 2/10". Training loops that people
// write themselves often print that heading above a tqdm bar.
type keras struct{ epochs rounds }

func (k *keras) read(l line) (Status, bool) {
	if m := kerasEpoch(l.text); m != nil {
		k.epochs.begin(number(m[2]), number(m[3]), m[1])
		return k.epochs.advance(0)
	}
	if m := kerasStep(l.text); m != nil {
		return k.epochs.advance(number(m[1]) / number(m[2]))
	}
	if k.epochs.total > 0 && !l.inner {
		if b, ok := readBar(l.text); ok {
			return k.epochs.advance(b.fraction)
		}
	}
	return Status{}, false
}
