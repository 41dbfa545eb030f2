/* Shows lines of text on the whole terminal, and leaves the terminal as it was. */
#pragma once

#include <stdbool.h>

struct screen;

/* Whether stdout is a terminal that can move its cursor. */
bool screen_is_possible(void);
/* Until it is closed, messages for the same terminal are held back. Returns 0 or -errno. */
int screen_open(struct screen **out);
void screen_close(struct screen *screen); /* accepts NULL */
/* A line that follows an empty one is a heading. The caller flushes stdout. */
void screen_draw(struct screen *screen, const char *text);

enum screen_wish {
	WISH_NOTHING,
	WISH_REDRAW,
	WISH_QUIT
};

/* Takes in keys and changes of size, without waiting. */
enum screen_wish screen_poll(struct screen *screen);
