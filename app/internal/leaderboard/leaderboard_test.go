package leaderboard

import (
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"

	"drover/app/internal/view"
	"drover/engine/api"
)

// sweep makes a table of tasks, each written as "STATE LR SEED LOSS". A loss of - is not reported.
func sweep(tasks ...string) Table {
	var rows []*Row
	for i, task := range tasks {
		words := strings.Fields(task)
		row := &Row{Index: i, State: api.State(words[0]), Values: map[string]string{"lr": words[1], "seed": words[2], "data": "x"}}
		if loss := new(api.Number); loss.UnmarshalJSON([]byte(words[3])) == nil {
			row.Metrics = map[string]api.Number{"loss": *loss}
		}
		rows = append(rows, row)
	}
	keys := []string{"lr", "seed"}
	return New(api.Steering{Keys: keys, Axes: keys, Metric: "loss", Goal: "min"}, rows)
}

func want(t *testing.T, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got:\n%v\nwant:\n%v", got, want)
	}
}

func written(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var b strings.Builder
	if err := write(&b); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestNaNAndEmptyCellsSortLastInBothDirections(t *testing.T) {
	table := sweep("waiting 10 a10 -", "failed 9 a9 NaN", "succeeded 1e-3 b 2", "succeeded auto b -1", "running -1 b Infinity")
	for _, c := range []struct {
		name       string
		descending bool
		order      []int
	}{
		{"loss", false, []int{3, 2, 4, 1, 0}}, {"loss", true, []int{4, 2, 3, 1, 0}},
		{"lr", false, []int{4, 2, 1, 0, 3}}, {"values.lr", true, []int{0, 1, 2, 4, 3}},
		{"seed", false, []int{1, 0, 2, 3, 4}}, {"index", true, []int{4, 3, 2, 1, 0}},
	} {
		by, err := table.Column(c.name)
		want(t, err, nil)
		want(t, view.Map(table.Sorted(Order{by, c.descending}).Rows, func(r *Row) int { return r.Index }), c.order)
	}
	want(t, table.Verdict((*Row).Text), "lowest loss: -1 with #3 lr=auto seed=b")
}

func TestUnknownNamesGetASuggestion(t *testing.T) {
	table := sweep("succeeded 1 1 1")
	_, err := table.Column("los")
	want(t, err, `the table has no column "los" (did you mean "loss"?)`)
	_, err = table.MeanOver("sed")
	want(t, err, `a mean is over a key of [tasks], and "sed" is none (did you mean "seed"?)`)
}

func TestAMeanTakesOnlyTasksThatSucceededIfThereAreAny(t *testing.T) {
	means, err := sweep(
		"succeeded a 1 1", "succeeded a 2 2", "succeeded a 3 3",
		"succeeded b 1 0.5", "failed b 2 90", "stopped b 3 80",
		"stopped c 1 0.1", "stopped c 2 0.3", "waiting c 3 -",
		"succeeded d 1 1", "succeeded d 2 NaN", "succeeded d 3 -",
		"waiting e 1 -").MeanOver("seed")
	want(t, err, nil)
	want(t, written(t, means.WriteMarkdown), `| lr | n | loss | note |
| :-- | --: | --: | :-- |
| a | 3 | 2.0 ± 1.0 |  |
| b | 1 | 0.5 | without 1 stopped, 1 failed |
| c | 2 | 0.20 ± 0.14 | not final: 1 waiting, 2 stopped |
| d | 2 | NaN | without 1 with no metric |
| e | 0 |  | 1 waiting |
`)
	want(t, means.Verdict((*Row).Text), "lowest mean loss: 0.5 with lr=b")
	means.Rows = means.Rows[:2]
	want(t, written(t, means.WriteJSON), `[
 {"values":{"data":"x","lr":"a"},"n":3,"metrics":{"loss":2},"sd":{"loss":1},"states":{"succeeded":3},"partial":false}
,{"values":{"data":"x","lr":"b"},"n":1,"metrics":{"loss":0.5},"sd":{},"states":{"failed":1,"stopped":1,"succeeded":1},"partial":false}
]
`)
}

func TestAMetricThatFewerTasksReportedHasItsOwnCount(t *testing.T) {
	table := sweep("succeeded a 1 1", "succeeded a 2 3")
	table.Rows[0].Metrics["lr"] = 0.25
	means, _ := New(table.Steering, table.Rows).MeanOver("seed")
	want(t, written(t, means.WriteCSV), "lr,n,loss,loss_sd,metrics.lr,metrics.lr_sd,metrics.lr_n,note\n"+
		fmt.Sprintf("a,2,2,%v,0.25,,1,\n", math.Sqrt2))
	want(t, means.Rows[0].Text(Column{Metric, "lr"}), "0.25 (n=1)")
}

func TestUsersTextStaysText(t *testing.T) {
	table := sweep("succeeded =1+1 -0.5 -1.5e-7", `succeeded [a]_b|*c* --x_y\%& -Infinity`)
	want(t, written(t, table.WriteCSV), `index,state,lr,seed,loss
0,succeeded,'=1+1,-0.5,-1.5e-7
1,succeeded,[a]_b|*c*,'--x_y\%&,-Infinity
`)
	want(t, strings.Split(written(t, table.WriteMarkdown), "\n")[3], `| 1 | succeeded | \[a\]\_b\|\*c\* | --x_y\\%\& | -∞ |`)
	want(t, written(t, table.WriteLaTeX), `\begin{tabular}{rlllr}
\hline
index & state & lr & seed & loss \\
\hline
0 & succeeded & =1+1 & -0.5 & $-1.5\times10^{-7}$ \\
1 & succeeded & {[}a{]}\_b\textbar{}{*}c{*} & -{}-x\_y\textbackslash{}\%\& & $-\infty$ \\
\hline
\end{tabular}
`)
}

func FuzzAValueStaysInItsCell(f *testing.F) {
	for _, seed := range []string{"a|b", "\\|", "a\n&b", "\t=x", `"`, "-1e5"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		table := sweep("succeeded 1 1 1")
		table.Rows[0].Values["lr"] = text
		records, err := csv.NewReader(strings.NewReader(written(t, table.WriteCSV))).ReadAll()
		if err != nil || len(records) != 2 || strings.HasPrefix(strings.TrimLeft(records[1][2], " \t\r\n"), "=") {
			t.Errorf("CSV: %q, %v", records, err)
		}
		unescaped := strings.NewReplacer(`\\`, "", `\|`, "", `\&`, "")
		page := unescaped.Replace(written(t, table.WriteMarkdown))
		want(t, []int{strings.Count(page, "|"), strings.Count(page, "\n")}, []int{18, 3})
		page = unescaped.Replace(written(t, table.WriteLaTeX))
		want(t, []int{strings.Count(page, "&"), strings.Count(page, "\n")}, []int{8, 7})
	})
}
