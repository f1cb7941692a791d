package runfile

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"drover/engine/internal/form"
)

// An entry of [values] like { arguments = "--wd {0,0.1}" } stands in the command
// for several words, and each list in braces among them becomes an axis. [Job.Text]
// keeps the entry as it was written.

// decodeArguments is called once the other values and the axes are known.
func (l *loader) decodeArguments(entries []*node) {
	l.arguments, l.lists = map[string]string{}, map[string]int{}
	for _, e := range entries {
		l.job.Constants[e.Name] = l.Text(l.Table(e, "arguments", "replaced_by").Get("arguments"))
	}
	for _, e := range entries {
		words, err := form.SplitArguments(l.job.Constants[e.Name])
		if err != nil {
			l.Failf(e, "%v", err)
			return
		}
		l.arguments[e.Name] = l.argumentTemplate(e, words)
		// With its lists written out, the value would change whenever one grows, and set the later tasks apart.
		l.job.Constants[e.Name] = l.arguments[e.Name]
		l.expandArguments(e.Name, l.template(e.NewString(l.arguments[e.Name])))
	}
}

func (l *loader) expandArguments(name, text string) {
	placeholder := regexp.MustCompile(`\{\{[ \t]*` + regexp.QuoteMeta(name) + `[ \t]*\}\}`)
	if slices.ContainsFunc(l.job.Command.Argv, placeholder.MatchString) {
		l.Failf(l.root.Get("command"), "{{%s}} stands for several words, so write the command as a line, not a list", name)
	}
	l.job.Command.Shell = placeholder.ReplaceAllLiteralString(l.job.Command.Shell, text)
}

// argumentTemplate returns the words as shell text with placeholders, and adds their axes.
func (l *loader) argumentTemplate(e *node, words []form.Word) string {
	// Each of these keys is tied to the option of its name, as batch_size to --batch-size.
	keys := l.Texts(e.Get("replaced_by"))
	var texts []string
	lists := 0
	for _, w := range words {
		key := keyFor(w.Option)
		tied := w.Option != "" && slices.Contains(keys, key)
		if tied {
			keys = slices.DeleteFunc(keys, func(other string) bool { return other == key })
		}
		switch {
		case tied && l.hasValue(key):
			texts = append(texts, w.Prefix+l.useKey(key))
		case l.narrowed(w, words):
			l.job.Axes, l.axes[key] = append(l.job.Axes, Axis{Key: key, Values: w.Text}), e
			texts = append(texts, w.Prefix+"{{"+key+"}}")
		case tied && w.Plain():
			l.job.Constants[key] = w.Text[0]
			texts = append(texts, w.Prefix+"{{"+key+"}}")
		default:
			texts = append(texts, l.wordTemplate(e, w, tied, lists))
		}
		lists += len(w.Lists)
	}
	for _, key := range keys {
		if l.hasValue(key) {
			texts = append(texts, "--"+strings.ReplaceAll(key, "_", "-"), l.useKey(key))
		}
	}
	return strings.Join(texts, " ")
}

// narrowed reports whether a word is the one value that is left of a list, in a run that is being changed.
func (l *loader) narrowed(w form.Word, words []form.Word) bool {
	key := keyFor(w.Option)
	listed := func(other form.Word) bool { return len(other.Lists) > 0 && keyFor(other.Option) == key }
	return w.Option != "" && w.Plain() && slices.Contains(l.swept, key) && !l.hasValue(key) &&
		!slices.ContainsFunc(words, listed)
}

func (l *loader) hasValue(key string) bool { return l.axes[key] != nil || l.job.Constants[key] != "" }

// useKey returns a key's placeholder. Its axis goes last, so that tasks are in the order of the options.
func (l *loader) useKey(key string) string {
	axes := l.job.Axes
	at := slices.IndexFunc(axes, func(a Axis) bool { return a.Key == key })
	if at >= 0 {
		l.job.Axes = slices.Concat(axes[:at], axes[at+1:], axes[at:at+1])
	}
	return "{{" + key + "}}"
}

// wordTemplate adds an axis for each list in a word. If the word is tied to a key, the first takes that key's name.
// earlier counts the lists before the word.
func (l *loader) wordTemplate(e *node, w form.Word, tied bool, earlier int) string {
	text := w.Prefix + w.Text[0]
	for i, list := range w.Lists {
		name := w.Option
		first := strings.Join(list.Items[:min(len(list.Items), 2)], "")
		if strings.HasPrefix(first, "--") {
			name = first // a flag that is there or not
		}
		axis := Axis{Key: keyFor(name), Values: list.Items}
		if tied && i == 0 {
			delete(l.job.Constants, axis.Key)
		}
		axis.Key = l.unusedKey(axis.Key)
		if list.Items == nil {
			axis.Range, axis.Step = &Range{First: list.First, Last: list.Last}, list.Step
		}
		l.job.Axes = append(l.job.Axes, axis)
		l.axes[axis.Key], l.lists[axis.Key] = e, earlier+i
		text += "{{" + axis.Key + "}}" + w.Text[i+1]
	}
	alone := len(w.Lists) == 1 && w.Prefix+w.Text[0]+w.Text[1] == ""
	if !alone || !slices.Contains(w.Lists[0].Items, "") {
		return text
	}
	// As in the shell, an empty item gives no word at all.
	if strings.ContainsAny(strings.Join(w.Lists[0].Items, ""), " \t\n*?[") {
		l.Failf(e, "a list with an empty item can have only simple words beside it, as in {,--amp} or {,--clip=1}")
	}
	return "$(printf %s " + text + ")"
}

var notInName = regexp.MustCompile(`[^\pL\d]+`)

// keyFor turns an option like --weight-decay or model.depth into the name of a key.
func keyFor(option string) string {
	option, _, _ = strings.Cut(option, "=")
	key := strings.Trim(notInName.ReplaceAllString(option, "_"), "_")
	if !form.Name.MatchString(key) {
		return "value"
	}
	return key
}

// unusedKey adds a number to a key that is taken.
func (l *loader) unusedKey(key string) string {
	taken := func(name string) bool {
		_, constant := l.job.Constants[name]
		return constant || l.axes[name] != nil || slices.Contains(l.job.builtins(), name)
	}
	name := key
	for n := 2; taken(name); n++ {
		name = key + "_" + strconv.Itoa(n)
	}
	return name
}
