package progress

import "strings"

// The columns and their separator vary, but only progress has a percent sign.
var openMMRow = matcher("%", `^(?:[\d\s,;|:.eE+-]*[\s,;|])?(\d+(?:\.\d+)?)%(?:[\s,;|]|$)`)

// openMM follows a StateDataReporter with progress=True.
type openMM struct{ headed bool }

func (o *openMM) read(l line) (Status, bool) {
	if !o.headed {
		o.headed = strings.HasPrefix(l.text, `#"`) && strings.Contains(l.text, `"Progress (%)"`)
		return Status{}, false
	}
	if m := openMMRow(l.text); m != nil {
		return ratio(number(m[1]), 100, "")
	}
	return Status{}, false
}
