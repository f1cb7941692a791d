package view

import (
	"regexp"
	"strings"

	"drover/engine/runfile"
)

var titleLine = regexp.MustCompile(`(?m)^title\s*=\s*("[^"\n]+"|'[^'\n]+')`)

// Retitle changes the title in a panel's text, if it has one.
func Retitle(text, title string) string {
	at := titleLine.FindStringSubmatchIndex(text)
	if at == nil {
		return text
	}
	return text[:at[2]] + runfile.Quote(title) + text[at[3]:]
}

// Reflow joins the lines of each paragraph, which were broken for an editor's width.
func Reflow(text string) string {
	paragraphs := strings.Split(text, "\n\n")
	for i, p := range paragraphs {
		paragraphs[i] = strings.Join(strings.Fields(p), " ")
	}
	return strings.Join(paragraphs, "\n")
}
