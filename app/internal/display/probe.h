enum { PROBE_OK, PROBE_NO_X11, PROBE_NO_GL, PROBE_NO_SERVER, PROBE_NO_OPENGL };

typedef struct {
	int major, llvmpipe;
} drover_opengl;

// Loads libX11 and libGL for the whole process, and makes an OpenGL context on
// $DISPLAY. Describes that in found, and returns one of the values above.
int drover_probe_display(drover_opengl *found);
