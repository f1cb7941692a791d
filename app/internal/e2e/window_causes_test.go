package e2e

import "testing"

func TestWindowShowsADivergenceAndAdvice(t *testing.T) {
	d := newDesk(t)
	d.Finish(`command = '''
printf 'loss=%s\n' 2.3 0.9 0.2 nan nan
echo 'RuntimeError: CUDA error: no kernel image is available for execution on the device' >&2
exit 1'''
plot.pattern = 'loss=(?P<value>[0-9.]+)'`)
	w := d.Open()
	w.Click("Log")
	w.See("not built for this model of GPU")
	w.Click("Leaderboard")
	w.See("1 ended in NaN")
}
