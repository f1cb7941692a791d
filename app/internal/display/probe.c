#include <GL/glx.h>
#include <X11/Xlib.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "probe.h"

// Xlib's own handler would end the process.
static int ignore_error(Display *display, XErrorEvent *event) { return 0; }

static void try_opengl(Display *display, drover_opengl *found) {
	int wanted[] = {GLX_RGBA, GLX_DOUBLEBUFFER, None};
	if (!glXQueryExtension(display, NULL, NULL)) return;
	XVisualInfo *visual = glXChooseVisual(display, DefaultScreen(display), wanted);
	if (!visual) return;

	GLXContext context = glXCreateContext(display, visual, NULL, True);
	if (context) {
		Window root = DefaultRootWindow(display);
		XSetWindowAttributes attributes = {.colormap = XCreateColormap(display, root, visual->visual, AllocNone)};
		Window unmapped = XCreateWindow(display, root, 0, 0, 1, 1, 0, visual->depth, InputOutput, visual->visual,
		                                CWColormap | CWBorderPixel, &attributes);
		if (glXMakeCurrent(display, unmapped, context)) {
			const char *version = (const char *)glGetString(GL_VERSION);
			const char *renderer = (const char *)glGetString(GL_RENDERER);
			found->major = version ? atoi(version) : 0;
			found->llvmpipe = renderer && strstr(renderer, "llvmpipe");
			glXMakeCurrent(display, None, NULL);
		}
		glXDestroyContext(display, context);
		XDestroyWindow(display, unmapped);
	}
	XFree(visual);
}

int drover_probe_display(drover_opengl *found) {
	if (!dlopen("libX11.so.6", RTLD_LAZY | RTLD_GLOBAL)) return PROBE_NO_X11;
	if (!dlopen("libGL.so.1", RTLD_LAZY | RTLD_GLOBAL)) return PROBE_NO_GL;

	// The window uses Xlib from another thread, and this must be its first call.
	XInitThreads();
	Display *display = XOpenDisplay(NULL);
	if (!display) return PROBE_NO_SERVER;
	XErrorHandler previous = XSetErrorHandler(ignore_error);
	try_opengl(display, found);
	XCloseDisplay(display);
	XSetErrorHandler(previous);
	return found->major >= 2 ? PROBE_OK : PROBE_NO_OPENGL;
}
