package display

/*
#define GL_GLEXT_PROTOTYPES
#include <GL/gl.h>
*/
import "C"

import (
	"image"
	"unsafe"
)

// Blits reports whether a [Picture] works and pays. In software a shader takes
// many times as long for a pixel as a copy does; a graphics card needs no help.
func (gl OpenGL) Blits() bool { return gl.Software && gl.Major >= 3 }

// A Picture is an opaque image that OpenGL copies to a window without a shader.
// Its methods need that window's context to be current, and it lasts as long
// as that. They change which texture is bound. The zero Picture is empty.
type Picture struct {
	texture, framebuffer C.GLuint
	size                 image.Point
}

// Resize sets the size in pixels. After a change, every part must be loaded anew.
func (p *Picture) Resize(size image.Point) {
	if size == p.size {
		return
	}
	if p.size = size; p.texture == 0 {
		C.glGenTextures(1, &p.texture)
		C.glGenFramebuffers(1, &p.framebuffer)
	}
	C.glBindTexture(C.GL_TEXTURE_2D, p.texture)
	// Mesa stores the order of colours that is named here. Only the window's own is copied as it is.
	C.glTexImage2D(C.GL_TEXTURE_2D, 0, C.GL_RGBA, C.GLsizei(size.X), C.GLsizei(size.Y), 0, C.GL_BGRA, C.GL_UNSIGNED_BYTE, nil)
	C.glBindFramebuffer(C.GL_READ_FRAMEBUFFER, p.framebuffer)
	C.glFramebufferTexture2D(C.GL_READ_FRAMEBUFFER, C.GL_COLOR_ATTACHMENT0, C.GL_TEXTURE_2D, p.texture, 0)
	C.glBindFramebuffer(C.GL_READ_FRAMEBUFFER, 0)
}

// Load replaces the pixels within the bounds of part, whose rows must follow each other without a gap.
func (p *Picture) Load(part *image.RGBA) {
	r := part.Rect
	C.glBindTexture(C.GL_TEXTURE_2D, p.texture)
	C.glTexSubImage2D(C.GL_TEXTURE_2D, 0, C.GLint(r.Min.X), C.GLint(r.Min.Y), C.GLsizei(r.Dx()), C.GLsizei(r.Dy()),
		C.GL_RGBA, C.GL_UNSIGNED_BYTE, unsafe.Pointer(&part.Pix[0]))
}

// Blit copies the picture over a window of the same size.
func (p *Picture) Blit() {
	width, height := C.GLint(p.size.X), C.GLint(p.size.Y)
	C.glBindFramebuffer(C.GL_READ_FRAMEBUFFER, p.framebuffer)
	// OpenGL counts a window's rows from the bottom.
	C.glBlitFramebuffer(0, 0, width, height, 0, height, width, 0, C.GL_COLOR_BUFFER_BIT, C.GL_NEAREST)
	C.glBindFramebuffer(C.GL_READ_FRAMEBUFFER, 0)
}
