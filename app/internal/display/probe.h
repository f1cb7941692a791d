enum { PROBE_OK, PROBE_NO_X11, PROBE_NO_GL, PROBE_NO_SERVER, PROBE_NO_OPENGL };

// Loads libX11 and libGL for the whole process, and makes an OpenGL context on
// $DISPLAY. Returns one of the values above.
int drover_probe_display(void);
