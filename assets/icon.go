package assets

import _ "embed" // for the icon

//go:embed icon.png
var icon string

// Icon returns drover's icon as a PNG file. icon.svg is the same drawing.
func Icon() []byte { return []byte(icon) }
