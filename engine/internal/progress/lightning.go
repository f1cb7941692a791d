package progress

var lightningEpoch = matcher("Epoch ", `^Epoch \d+: `)

// lightning follows the training bar, which does not say how many epochs are
// to come. The validation bars have other titles.
type lightning struct{}

func (lightning) read(l line) (Status, bool) {
	// Under an outer bar, the epoch's bar is not the best there is.
	if l.inner || lightningEpoch(l.text) == nil {
		return Status{}, false
	}
	b, ok := readBar(l.text)
	return Status{Fraction: b.fraction, Known: true, OfPhase: true, Phase: b.title}, ok
}
