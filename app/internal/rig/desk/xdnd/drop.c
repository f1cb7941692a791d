// drop WINDOW X Y URI-LIST plays the source's part of the XDND protocol.
#include <X11/Xlib.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static Display *display;
static Window source, target;

static Atom atom(const char *name) { return XInternAtom(display, name, False); }

static void tell(const char *type, long a, long b, long c, long d) {
	XEvent e = {.xclient = {.type = ClientMessage, .window = target, .message_type = atom(type), .format = 32,
	                        .data.l = {source, a, b, c, d}}};
	XSendEvent(display, target, False, NoEventMask, &e);
}

int main(int argc, char **argv) {
	alarm(180);
	if (argc != 5 || !(display = XOpenDisplay(NULL))) return 2;
	Window root = DefaultRootWindow(display), child;
	source = XCreateSimpleWindow(display, root, 0, 0, 1, 1, 0, 0, 0);
	target = strtoul(argv[1], NULL, 10);
	int x, y;
	XTranslateCoordinates(display, target, root, atoi(argv[2]), atoi(argv[3]), &x, &y, &child);
	XWarpPointer(display, None, root, 0, 0, 0, 0, x, y);
	XSetSelectionOwner(display, atom("XdndSelection"), source, CurrentTime);
	tell("XdndEnter", 5L << 24, atom("text/uri-list"), None, None);
	tell("XdndPosition", 0, x << 16 | y, CurrentTime, atom("XdndActionCopy"));

	for (XEvent e; !XNextEvent(display, &e);) {
		if (e.type == SelectionRequest) {
			XSelectionRequestEvent *r = &e.xselectionrequest;
			XChangeProperty(display, r->requestor, r->property, r->target, 8, PropModeReplace, (unsigned char *)argv[4], strlen(argv[4]));
			XEvent reply = {.xselection = {.type = SelectionNotify, .requestor = r->requestor, .selection = r->selection,
			                               .target = r->target, .property = r->property, .time = r->time}};
			XSendEvent(display, r->requestor, False, NoEventMask, &reply);
		} else if (e.type == ClientMessage && e.xclient.message_type == atom("XdndStatus")) {
			usleep(100000); // a hand rests before it lets go
			tell("XdndDrop", 0, CurrentTime, 0, 0);
		} else if (e.type == ClientMessage && e.xclient.message_type == atom("XdndFinished")) {
			return 0;
		}
	}
	return 1;
}
