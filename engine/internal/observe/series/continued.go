package series

import "slices"

// Continued returns the metrics of a task whose attempt has gone on from the checkpoint of an earlier one.
func Continued(earlier, later []Metric) []Metric {
	if len(earlier) == 0 {
		return later
	}
	all := slices.Clone(earlier)
	for _, m := range later {
		at := slices.IndexFunc(all, func(old Metric) bool { return old.Name == m.Name })
		if at < 0 {
			all = append(all, m)
			continue
		}
		old := all[at]
		m.Reports += old.Reports
		// The later attempt's first value stands for all the rungs below it, and it counts its reports from 1.
		m.AtProgress = slices.Concat(old.AtProgress, m.AtProgress[min(len(old.AtProgress), len(m.AtProgress)):])
		m.AtReports = old.AtReports
		all[at] = m
	}
	return all
}

// ContinuedCurves is like [Continued], for curves.
func ContinuedCurves(earlier, later []Curve) []Curve {
	all := slices.Clone(earlier)
	for _, c := range later {
		at := slices.IndexFunc(all, func(old Curve) bool { return old.Name == c.Name })
		if at < 0 {
			all = append(all, c)
		} else if len(c.Points) > 0 {
			all[at].Points = joined(all[at].Points, c.Points)
		}
	}
	return all
}

func joined(earlier, later []Point) []Point {
	// What came after the checkpoint has been done again.
	from := later[0].Progress
	points := slices.DeleteFunc(slices.Clone(earlier), func(p Point) bool { return from >= 0 && p.Progress > from })
	reports := 0
	if len(points) > 0 {
		reports = points[len(points)-1].Report
	}
	for _, p := range later {
		p.Report += reports
		points = append(points, p)
	}
	if len(points) <= MaxPoints {
		return points
	}
	// Going by the reports keeps the points evenly spaced, however many attempts there were.
	last, thinned := points[len(points)-1], points[:1]
	for _, p := range points[1 : len(points)-1] {
		if p.Report-thinned[len(thinned)-1].Report > last.Report/(MaxPoints-2) {
			thinned = append(thinned, p)
		}
	}
	return append(thinned, last)
}
