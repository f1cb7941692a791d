package model

import (
	"strings"
	"testing"

	"drover/app/internal/view/prefs"
	"drover/engine/api"
	"drover/engine/runfile"
)

func (b *harness) greet() *Form {
	b.Library.OpenForm("greet")
	b.settle()
	return b.Page.(*Form)
}

func TestAnEmptyFieldIsAMistakeOnlyAfterRun(t *testing.T) {
	withModels(t, func(b *harness) {
		form := b.greet()
		b.want(form.Obstacle, notice(Info, "Fill in “Name”."))
		b.want(form.Fields[0].Problem, "")
		form.Run()
		b.settle()
		b.want(form.Obstacle.Mark, Bad)
		b.want(form.Fields[0].Problem, "this needs a value")
		b.want(b.master.submitted.Text, "")
	})
}

func TestAMistakeGoesToItsField(t *testing.T) {
	withModels(t, func(b *harness) {
		form := b.greet()
		form.Fields[0].Text = "wrong"
		b.settle()
		b.want(form.Obstacle.Text, "Name: that is wrong")
		b.want(form.Fields[0].Problem, "that is wrong")
		b.want(form.More, false)

		form.Fields[1].Text = "0"
		b.settle()
		b.want(form.More, true)
	})
}

func TestAFieldThatDoesNotApplyKeepsItsTextAndIsLeftOut(t *testing.T) {
	withModels(t, func(b *harness) {
		text := greetPanel +
			"[[field]]\nname = 'tries'\nkey = 'retries'\nunless = 'name'\noptional = true\n" +
			"[[field]]\nname = 'limit'\nkey = 'max_running'\nwhen = 'name'\noptional = true\n"
		b.want(b.master.SaveDocument(t.Context(), api.Document{Kind: api.PanelKind, Name: "greet", Text: text}), nil)
		b.refresh()
		b.settle()
		form := b.greet()
		if form.Unusable != "" {
			b.Fatal(form.Unusable)
		}
		name, tries, limit := form.Fields[0], form.Fields[2], form.Fields[3]
		b.want([]string{tries.Unused, limit.Unused}, []string{"", "Not used until “Name” is filled in."})
		name.Text, tries.Text, limit.Text = "Ada", "2", "3"
		b.settle()
		b.want([]string{tries.Unused, limit.Unused}, []string{"Not used, since “Name” is filled in.", ""})
		form.Run()
		b.settle()
		b.want(b.master.submitted.Set, []string{"name=Ada", "times=1", "tries=", "limit=3"})
		b.want(tries.Text, "2")
	})
}

func TestAFormIsSubmittedAndRemembered(t *testing.T) {
	withModels(t, func(b *harness) {
		form := b.greet()
		form.Fields[0].Text = "Ada"
		b.settle()
		b.pick("Use 5.5 GiB", form.MemoryAdvice().Actions...)
		b.pick("even", form.Strategy(runfile.Even))
		form.Run()
		b.settle()
		set := b.master.submitted.Set
		b.want(set[len(set)-2:], []string{`strategy="even"`, `resources.gpu_memory="5.5 GiB"`})
		b.want(b.Monitor.Open.Run.ID, 7)
		stored, err := prefs.Load(prefs.Path(b.dir))
		b.want(err, nil)
		b.want(stored.Forms["greet"].Values, map[string]string{"name": "Ada"})
	})
}

func TestEditAndRunFallsBackToTheRunFile(t *testing.T) {
	withModels(t, func(b *harness) {
		b.pick("Edit and run", b.Runs.Menu(api.Run{ID: 4, Name: "fit", Panel: "greet"})...)
		file := b.Page.(*RunFile)
		b.want(file.Title, "Edit fit #4")
		file.Text = "wrong"
		b.settle()
		b.want(file.Fault.Line, 2)
	})
}

func TestTheEditorKeepsItsPreviewAndItsDraft(t *testing.T) {
	withModels(t, func(b *harness) {
		b.greet().Edit()
		editor := b.Page.(*Editor)
		b.pick("One number", editor.FieldMenu()...)
		b.want(len(editor.Fields), 3)
		valid := editor.Text
		editor.Text += "= ="
		b.settle()
		b.want(editor.Line, strings.Count(valid, "\n")+1)
		b.want(len(editor.Fields), 3)

		b.greet().Edit()
		b.want(b.Page == editor, true)
		editor.Text = valid
		editor.Save()
		b.settle()
		b.want(len(b.Page.(*Form).Fields), 3)
	})
}

func TestTheEditorsTabsAgree(t *testing.T) {
	withModels(t, func(b *harness) {
		b.greet().Edit()
		editor := b.Page.(*Editor)
		editor.Text = "# mine\n" + strings.Replace(editor.Text, `"Times"`, `"Rounds" # why`, 1)
		b.settle()
		b.want(editor.Rows[1].Label.Text, "Rounds")
		editor.Rows[1].Label.Text = "Turns"
		b.settle()
		b.want(editor.Text, "# mine\n"+strings.Replace(greetPanel, `"Times"`, `"Turns" # why`, 1))
		editor.Move(1, -1)()
		b.settle()
		b.want(editor.Fields[0].Label, "Turns")
		editor.Remove(editor.Rows[0])
		b.settle()
		b.want(editor.Command.Text, "echo {{name}} 1")
	})
}

func TestTheEditorAddsAFieldOfEachKind(t *testing.T) {
	withModels(t, func(b *harness) {
		for i := range len(kindNames()) {
			b.greet().Edit()
			editor := b.Page.(*Editor)
			choice := editor.FieldMenu()[i]
			b.pick(choice.Label, choice)
			b.want(editor.Mistake.Text, "")
			added := editor.Fields[2]
			b.want(KindName(added.Kind), choice.Label)
			b.want(editor.Rows[2].Unused, true)
			editor.Discard()
		}
	})
}

func TestANewPanelDoesNotReplaceAnotherUnasked(t *testing.T) {
	withModels(t, func(b *harness) {
		b.Library.NewPanel()
		editor := b.Page.(*Editor)
		b.settle()
		editor.Title.Text, editor.Command.Text = "Greet", "true"
		editor.Save()
		b.settle()
		b.want(b.desk.question, "Replace greet?")
		b.want(b.Library.Panels[0].Title, "Greet")
	})
}
