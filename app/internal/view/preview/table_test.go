package preview

import (
	"fmt"
	"strings"
	"testing"

	"drover/engine/api"
)

func indexed(t *testing.T, name, text string) (table Table, err error) {
	table.File.Path = name
	for !table.Done && err == nil {
		table, err = table.Extend(t.Context(), blob(text))
	}
	return table, err
}

func tables() map[string][2]string {
	return map[string][2]string{
		"a.star": {
			"# version 30001\n\ndata_general\n_rlnSize 5\n_rlnName 'a b'\n\ndata_movies\nloop_\n_rlnName #1\n_rlnX #2\n" +
				"data_1/a.tif 1\n# note\n\"it's b\" 2\r\n\ndata_none\n",
			`general ["Name" "Value"] [["_rlnSize" "5"] ["_rlnName" "a b"]]` +
				`movies ["rlnName" "rlnX"] [["data_1/a.tif" "1"] ["it's b" "2"]]none [] []`,
		},
		"a.csv": {"\ufeff#,b\r\n5\",\"x\n\"\"y\"\r\n\r\n3,4", ` ["#" "b"] [["5\"" "x\n\"y"] ["3" "4"]]`},
		"a.tsv": {"a\tb,c\td\n\t1,5\t2\n", ` ["a" "b,c" "d"] [["" "1,5" "2"]]`},
	}
}

func TestTablesShowEveryBlock(t *testing.T) {
	for name, c := range tables() {
		table, err := indexed(t, name, c[0])
		got := ""
		for i, b := range table.Blocks {
			rows, _ := table.Rows(t.Context(), blob(c[0]), i, 0, 9)
			got += fmt.Sprintf("%s %q %q", b.Name, b.Columns, rows)
		}
		if err != nil || got != c[1] {
			t.Errorf("%s: %s, %v", name, got, err)
		}
	}
}

func TestALongTableIsReadInSteps(t *testing.T) {
	var text strings.Builder
	text.WriteString("data_\nloop_\n_n\n_name\n")
	for i := range 150_000 {
		fmt.Fprintf(&text, "%d Movies/%d.tif\n", i, i)
	}
	file := blob(text.String())
	first, _ := Table{File: api.RunPath{Path: "a.star"}}.Extend(t.Context(), file)
	table, _ := indexed(t, "a.star", text.String())
	rows, err := table.Rows(t.Context(), file, 0, 149_998, 5)
	if first.Done || first.Blocks[0].Rows == 0 || err != nil ||
		fmt.Sprint(rows) != "[[149998 Movies/149998.tif] [149999 Movies/149999.tif]]" {
		t.Error(first.Read, rows, err)
	}
	if _, err := indexed(t, "b.csv", "a\n\""+text.String()); err == nil || !strings.Contains(err.Error(), "b.csv") {
		t.Error("a quote that is never closed:", err)
	}
}

func FuzzTables(f *testing.F) {
	for name, c := range tables() {
		f.Add(name, c[0])
	}
	f.Fuzz(func(t *testing.T, name, text string) {
		table, _ := indexed(t, name, text)
		for i, b := range table.Blocks {
			if rows, err := table.Rows(t.Context(), blob(text), i, 0, b.Rows); err != nil || len(rows) != b.Rows {
				t.Errorf("%d of %d rows: %v", len(rows), b.Rows, err)
			}
		}
	})
}
