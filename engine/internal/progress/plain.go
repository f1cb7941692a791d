package progress

import "strings"

const (
	// countWords name what programs work through.
	countWords = `progress|processing|processed|completed?|done|finished|step|epoch|iter|iteration|batch|chunk|cycle|round|` +
		`frame|file|image|item|job|task|movie|micrograph|particle|sample|slice|block|trial|fold`
	percentage = `(\d{1,3}(?:\.\d+)?) ?%`
	drawnBar   = `[\[|][#=>*█▏▎▍▌▋▊▉░━ .-]{5,}[\]|]`
	// afterCount keeps out dates with a year, paths and versions.
	afterCount = `(?:$|[\s\]),;]|[.:](?:\D|$))`
)

var (
	plainNamed   = matcher("", `(?i)\b(`+countWords+`)s?[\s:=#]*[\[(]?\s*(\d+)(?: ?/ ?| of )(\d+)`+afterCount)
	plainMarked  = matcher("/", `(?i)^\s*(?:[\[(]\s*(\d+) ?/ ?(\d+)[\])]|(?:`+drawnBar+`\s*)(\d+)/(\d+)`+afterCount+`|(\d+)/(\d+) (?:\w+ )?(?:done|completed?|finished|processed)\b)`)
	plainBare    = matcher("/", `^\s*([A-Za-z][A-Za-z _-]*:?\s+)?(\d+)/(\d+)`+afterCount)
	plainScore   = matcher("", `(?i)acc|correct|score|pass|fail|err|ratio|date`)
	plainPercent = matcher("%", `(?i)^\s*`+percentage+`[\s.]*$|^\s*\[\s*`+percentage+`\]|`+
		`\b(?:progress|processing|completed?|done|finished)[\s:=.]*`+percentage+`|`+
		percentage+` (?:done|completed?|finished)\b|`+drawnBar+`\s*`+percentage+`|`+percentage+`\s*`+drawnBar)
)

// A count is "done/total" with the words before it.
type count struct {
	name        string
	done, total float64
}

// plain reads "n/m" and "n%" where they can hardly be anything but progress.
type plain struct {
	// followed is the count in use. Others are ignored until it is complete,
	// as they are most likely inner loops.
	followed count
	// doubted is the last count that could have been a date or a score.
	doubted count
}

func (p *plain) read(l line) (Status, bool) {
	if c, ok := p.findCount(l.text); ok {
		if c.name != p.followed.name && p.followed.done < p.followed.total {
			return Status{}, false
		}
		p.followed = c
		return ratio(c.done, c.total, "")
	}
	if m := plainPercent(l.text); m != nil && p.followed.done >= p.followed.total {
		return ratio(number(strings.Join(m[1:], "")), 100, "")
	}
	return Status{}, false
}

func (p *plain) findCount(text string) (count, bool) {
	if !hasCount(text) {
		return count{}, false
	}
	if m := plainMarked(text); m != nil {
		return newCount("", m[1]+m[3]+m[5], m[2]+m[4]+m[6])
	}
	if m := plainNamed(text); m != nil {
		return newCount(strings.ToLower(m[1]), m[2], m[3])
	}
	m := plainBare(text)
	if m == nil || plainScore(m[1]) != nil {
		return count{}, false
	}
	c, ok := newCount(m[1], m[2], m[3])
	if !ok {
		return c, false
	}
	alone := m[1] == "" && len(strings.TrimSpace(text)) == len(m[2])+1+len(m[3])
	mayBeDate := c.done >= 1 && c.done <= 12 && (c.total <= 31 || c.total > 1900 && c.total < 2100)
	before := p.doubted
	p.doubted = c
	rising := c.name == before.name && c.total == before.total && c.done > before.done
	known := c.name == p.followed.name && c.total == p.followed.total
	return c, known || rising || alone && !mayBeDate
}

func newCount(name, done, total string) (count, bool) {
	c := count{name, number(done), number(total)}
	return c, c.total > 0 && c.done <= c.total
}

// hasCount is a quick test for two numbers around "/" or " of ".
func hasCount(text string) bool {
	for i := 0; i+2 < len(text); i++ {
		if !isDigit(text[i]) || text[i+1] != '/' && text[i+1] != ' ' {
			continue
		}
		for _, between := range [...]string{"/", " / ", " of "} {
			if rest, ok := strings.CutPrefix(text[i+1:], between); ok && rest != "" && isDigit(rest[0]) {
				return true
			}
		}
	}
	return false
}
