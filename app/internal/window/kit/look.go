package kit

import (
	"image/color"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"
	"golang.org/x/image/font/gofont/gomono"

	"drover/app/internal/view/plot"
)

// Measures that all views share, in points.
const (
	// Control is the height of a button or an input.
	Control = 30
	Radius  = 6
	Gap     = 8
)

// Colors is a palette. Each colour meant for text has a contrast of at least 4.5 on Page and Card.
type Colors struct {
	Page, Side, Card, Border, Track Color
	Text, Muted                     Color
	Accent, OnAccent                Color
	// Busy, Good, Warn and Bad mark states. Stopped and Rejected are neither good nor bad.
	// Others marks other people's use of a GPU.
	Busy, Good, Warn, Bad, Stopped, Rejected, Others Color
	// Series tells curves apart.
	Series [plot.Colors]Color
}

func rgb(hex uint32) Color {
	return Color{R: uint8(hex >> 16), G: uint8(hex >> 8), B: uint8(hex), A: 255}
}

func light() Colors {
	return Colors{
		Page: rgb(0xf5f7f8), Side: rgb(0xe9eef0), Card: rgb(0xffffff), Border: rgb(0xd5dce1), Track: rgb(0xe2e8eb),
		Text: rgb(0x18222a), Muted: rgb(0x586671), Accent: rgb(0x0f766e), OnAccent: rgb(0xffffff),
		Busy: rgb(0x1f66d0), Good: rgb(0x177d48), Warn: rgb(0x965f00), Bad: rgb(0xc22b2b), Others: rgb(0x8455c4),
		Stopped: rgb(0x5d6890), Rejected: rgb(0x9e3596),
		Series: [...]Color{
			rgb(0x1f66d0), rgb(0xc25e00), rgb(0x0f8a7e), rgb(0x8455c4), rgb(0xc4337f), rgb(0x6b7a00),
		},
	}
}

func dark() Colors {
	return Colors{
		Page: rgb(0x14191d), Side: rgb(0x0e1215), Card: rgb(0x1c2329), Border: rgb(0x313b44), Track: rgb(0x2c353d),
		Text: rgb(0xe6ebef), Muted: rgb(0x98a6b1), Accent: rgb(0x3cc4b2), OnAccent: rgb(0x06211e),
		Busy: rgb(0x62a4fa), Good: rgb(0x52c588), Warn: rgb(0xe8b14a), Bad: rgb(0xf58080), Others: rgb(0xb797f0),
		Stopped: rgb(0xa5aed3), Rejected: rgb(0xe09be0),
		Series: [...]Color{
			rgb(0x62a4fa), rgb(0xf5a04a), rgb(0x3cc4b2), rgb(0xb797f0), rgb(0xf283ba), rgb(0xc0cf52),
		},
	}
}

// Mix returns the opaque colour that lies the given share of the way from base to tint.
func Mix(base, tint Color, share float32) Color {
	mix := func(a, b uint8) uint8 { return uint8(float32(a) + (float32(b)-float32(a))*share + 0.5) }
	return Color{R: mix(base.R, tint.R), G: mix(base.G, tint.G), B: mix(base.B, tint.B), A: 255}
}

// Wash is a faint background in the given colour.
func (c *Colors) Wash(tint Color) Color { return Mix(c.Card, tint, 0.11) }

// SetTheme picks "light" or "dark". Any other name follows the desktop.
func (s *Stage) SetTheme(name string) {
	s.look = look{Theme: theme.DefaultTheme(), name: name}
	fyne.CurrentApp().Settings().SetTheme(s.look)
}

// A look is the theme that gives Fyne's own widgets the palette.
type look struct {
	fyne.Theme
	name string
}

// Font gives code in text fields the Go Mono font. At most sizes, Fyne cuts the underscores off its own.
func (l look) Font(style fyne.TextStyle) fyne.Resource {
	if style.Monospace {
		return fyne.NewStaticResource("Go-Mono.ttf", gomono.TTF)
	}
	return l.Theme.Font(style)
}

func (l look) colors() Colors {
	if l.name == "dark" || l.name != "light" && fyne.CurrentApp().Settings().ThemeVariant() == theme.VariantDark {
		return dark()
	}
	return light()
}

func (l look) Color(name fyne.ThemeColorName, variant fyne.ThemeVariant) color.Color {
	c := l.colors()
	switch name {
	case theme.ColorNameBackground:
		return c.Page
	case theme.ColorNameInputBackground, theme.ColorNameMenuBackground:
		return c.Card
	case theme.ColorNameInputBorder:
		// Fyne draws this border darker than it is given.
		if c == dark() {
			return Mix(c.Border, c.Muted, 0.4)
		}
		return Mix(c.Border, c.Muted, 0.06)
	case theme.ColorNameScrollBar:
		return Mix(c.Border, c.Muted, 0.25)
	case theme.ColorNameForeground:
		return c.Text
	case theme.ColorNamePlaceHolder, theme.ColorNameDisabled:
		return Mix(c.Muted, c.Card, 0.2)
	case theme.ColorNamePrimary:
		return c.Accent
	case theme.ColorNameSeparator:
		return c.Border
	case theme.ColorNameFocus, theme.ColorNameHover:
		return c.Wash(c.Accent)
	case theme.ColorNameSelection:
		return Mix(c.Card, c.Accent, 0.3)
	case theme.ColorNameShadow:
		return Color{A: 80}
	case theme.ColorNameOverlayBackground, theme.ColorNameScrollBarBackground:
		return color.Transparent
	}
	return l.Theme.Color(name, variant)
}

func (l look) Size(name fyne.ThemeSizeName) float32 {
	switch name {
	case theme.SizeNameText:
		return 13
	case theme.SizeNameInnerPadding:
		return 6
	case theme.SizeNameInlineIcon:
		return iconSide
	case theme.SizeNameInputRadius:
		return Radius
	}
	return l.Theme.Size(name)
}

// Still wraps an app so that its widgets do not animate: a blinking cursor
// would repaint the whole window all day.
func Still(app fyne.App) fyne.App { return stillApp{app} }

type stillApp struct{ fyne.App }

func (a stillApp) Settings() fyne.Settings { return stillSettings{a.App.Settings()} }

type stillSettings struct{ fyne.Settings }

func (stillSettings) ShowAnimations() bool { return false }
