package progress

var colabFoldQuery = matcher("Query ", `Query (\d+)/(\d+): (.*) \(length \d+\)`)

// colabFold counts queries. Its line marks a query's start, so that one is not
// done yet.
type colabFold struct{}

func (colabFold) read(l line) (Status, bool) {
	if m := colabFoldQuery(l.text); m != nil {
		return ratio(number(m[1])-1, number(m[2]), m[3])
	}
	return Status{}, false
}
