// Stockbars is the baseline of the window's benchmark: 96 of the toolkit's own
// labels and progress bars, each updated ten times a second. It prints the
// nanoseconds that each update took on the window's thread, and of those the
// ones that it spent computing.
package main

import (
	"fmt"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/app"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/widget"

	"drover/app/internal/window/inspect"
)

func main() {
	window := app.NewWithID("stockbars").NewWindow("stock bars")
	grid := container.NewGridWithColumns(12)
	var bars []*widget.ProgressBar
	for i := range 96 {
		bars = append(bars, widget.NewProgressBar())
		grid.Add(container.NewVBox(widget.NewLabel(fmt.Sprint("GPU ", i)), bars[i]))
	}
	window.SetContent(grid)
	window.Resize(fyne.NewSize(1280, 720))
	go func() {
		step := 0
		for range time.Tick(100 * time.Millisecond) {
			step++
			var took inspect.Timing
			fyne.DoAndWait(func() {
				stop := inspect.Start()
				for i, bar := range bars {
					bar.SetValue(float64((step+7*i)%100) / 100)
				}
				took = stop()
			})
			fmt.Println(took.Wall.Nanoseconds(), took.Work.Nanoseconds())
		}
	}()
	window.ShowAndRun()
}
