package leaderboard

import (
	"bufio"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"drover/app/internal/view"
)

// Shown lists the columns for people to read, who have no use for a column of empty notes.
func (t Table) Shown() []Column {
	noted := t.Over != "" && slices.ContainsFunc(t.Rows, func(r *Row) bool { return r.Mean.note() != "" })
	return view.Filter(t.Columns(), func(c Column) bool { return c.Kind != Note || noted })
}

// WriteMarkdown writes the table as GitHub and Pandoc read it.
func (t Table) WriteMarkdown(w io.Writer) error {
	out, columns := bufio.NewWriter(w), t.Shown()
	line := func(cell func(Column) string) {
		fmt.Fprintln(out, "|", strings.Join(view.Map(columns, cell), " | "), "|")
	}
	line(func(c Column) string { return markdown(t.Title(c)) })
	line(func(c Column) string { return aligned(c, ":--", "--:") })
	for _, r := range t.Rows {
		line(func(c Column) string { return markdown(r.Text(c)) })
	}
	return out.Flush()
}

func aligned(c Column, left, right string) string {
	if c.Numeric() {
		return right
	}
	return left
}

func markdown(text string) string {
	var b strings.Builder
	runes := []rune(oneLine(text))
	inWord := func(i int) bool {
		return i >= 0 && i < len(runes) && (unicode.IsLetter(runes[i]) || unicode.IsDigit(runes[i]))
	}
	for i, r := range runes {
		// An underscore within a word, as in val_loss, means nothing.
		if strings.ContainsRune("\\`*[]<>|&~$^@", r) || r == '_' && (!inWord(i-1) || !inWord(i+1)) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}

func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// WriteLaTeX writes the table as a tabular environment that needs no package.
func (t Table) WriteLaTeX(w io.Writer) error {
	out, columns := bufio.NewWriter(w), t.Shown()
	line := func(cell func(Column) string) { fmt.Fprintln(out, strings.Join(view.Map(columns, cell), " & "), `\\`) }
	alignment := strings.Join(view.Map(columns, func(c Column) string { return aligned(c, "l", "r") }), "")
	fmt.Fprintf(out, "\\begin{tabular}{%s}\n\\hline\n", alignment)
	line(func(c Column) string { return latex(t.Title(c)) })
	fmt.Fprintln(out, `\hline`)
	for _, r := range t.Rows {
		line(func(c Column) string {
			if c.Kind == Metric {
				return r.metricText(c.Name, latexNumber, ` $\pm$ `)
			}
			return latex(r.Text(c))
		})
	}
	fmt.Fprint(out, "\\hline\n\\end{tabular}\n")
	return out.Flush()
}

var (
	// After the \\ that ends a row, [ and * would be read as its options.
	latexSigns = strings.NewReplacer(`\`, `\textbackslash{}`, `{`, `\{`, `}`, `\}`, `$`, `\$`, `&`, `\&`, `#`, `\#`,
		`%`, `\%`, `_`, `\_`, `^`, `\textasciicircum{}`, `~`, `\textasciitilde{}`, `<`, `\textless{}`,
		`>`, `\textgreater{}`, `|`, `\textbar{}`, "`", `\textasciigrave{}`, `'`, `\textquotesingle{}`, `"`, `\texttt{"}`,
		`[`, `{[}`, `]`, `{]}`, `*`, `{*}`)
	// Two hyphens would become a dash.
	hyphens = regexp.MustCompile(`--+`)
)

func latex(text string) string {
	apart := func(run string) string { return strings.Repeat("-{}", len(run)-1) + "-" }
	return hyphens.ReplaceAllStringFunc(latexSigns.Replace(oneLine(text)), apart)
}

func latexNumber(number string) string {
	digits, exponent, scientific := strings.Cut(number, "e")
	switch power, _ := strconv.Atoi(exponent); {
	case number == "NaN":
		return number
	case scientific:
		return fmt.Sprintf(`$%s\times10^{%d}$`, digits, power)
	}
	return "$" + strings.Replace(number, "∞", `\infty`, 1) + "$"
}
