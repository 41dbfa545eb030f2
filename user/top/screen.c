#include "user/top/screen.h"

#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "analysis/support/vec.h"
#include "user/cli/messages.h"

/* The other screen, no cursor, and no wrapping, so that the terminal cuts long lines itself. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
#define LEAVE "\033[?7h\033[?25h\033[?1049l"
#define CLEAR_LINE "\033[2K"
#define REVERSE "\033[7m"
#define NORMAL "\033[m"
#define USUAL_SIZE ((struct winsize){ .ws_row = 24, .ws_col = 80 })

struct screen {
	struct termios modes; /* as they were */
	bool has_keys;
	struct winsize size;
	int first_line;
};

bool screen_is_possible(void)
{
	const char *terminal = getenv("TERM");

	return isatty(STDOUT_FILENO) && terminal && *terminal && strcmp(terminal, "dumb") != 0;
}

static struct winsize terminal_size(void)
{
	struct winsize size;

	return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) || !size.ws_row ? USUAL_SIZE : size;
}

int screen_open(struct screen **out)
{
	struct screen *screen = calloc(1, sizeof(*screen));
	struct termios modes;

	if (!screen)
		return -ENOMEM;
	/* In the background, touching the terminal would stop us with the probes in place. */
	screen->has_keys = tcgetpgrp(STDIN_FILENO) == getpgrp() &&
			   tcgetattr(STDIN_FILENO, &screen->modes) == 0;
	if (screen->has_keys) {
		modes = screen->modes;
		modes.c_lflag &= ~(ICANON | ECHO);
		modes.c_cc[VMIN] = 1;
		modes.c_cc[VSUSP] = modes.c_cc[VQUIT] = _POSIX_VDISABLE;
		tcsetattr(STDIN_FILENO, TCSANOW, &modes);
	}
	if (isatty(STDERR_FILENO))
		messages_hold();
	screen->size = terminal_size();
	fputs(ENTER, stdout);
	*out = screen;
	return 0;
}

void screen_close(struct screen *screen)
{
	if (!screen)
		return;
	fputs(LEAVE, stdout);
	fflush(stdout);
	/* TCSAFLUSH would wait for a terminal that is stopped. */
	if (screen->has_keys && tcgetpgrp(STDIN_FILENO) == getpgrp()) {
		tcflush(STDIN_FILENO, TCIFLUSH);
		tcsetattr(STDIN_FILENO, TCSANOW, &screen->modes);
	}
	messages_release();
	free(screen);
}

/* Cuts by characters; the terminal itself cuts what double-width ones leave over. */
static void draw_line(const struct screen *screen, int row, const char *line, bool is_heading)
{
	int length = 0, columns = 0;

	for (; line[length] && line[length] != '\n'; length++) {
		if ((line[length] & 0xc0) != 0x80 && columns++ == screen->size.ws_col)
			break;
	}
	printf("\033[%d;1H" CLEAR_LINE "%s%.*s%*s" NORMAL, row, is_heading ? REVERSE : "", length,
	       line, is_heading ? MAX(0, screen->size.ws_col - columns) : 0, "");
}

static const char *next_line(const char *line)
{
	line = strchrnul(line, '\n');
	return line + (*line != '\0');
}

void screen_draw(struct screen *screen, const char *text)
{
	int rows = screen->size.ws_row - 1, lines = 0;
	const char *line = text;
	char footer[128];

	for (const char *each = text; *each; each = next_line(each))
		lines++;
	screen->first_line = MAX(0, MIN(screen->first_line, lines - rows));
	for (int skipped = 0; skipped < screen->first_line; skipped++)
		line = next_line(line);
	for (int row = 1; row <= rows; row++, line = next_line(line))
		draw_line(screen, row, line, *line && line - text >= 2 && line[-2] == '\n');
	snprintf(footer, sizeof(footer), "q quits%s%s", lines > rows ? "; j and k scroll" : "",
		 messages_are_waiting() ? "; there are warnings, which are shown then" : "");
	draw_line(screen, rows + 1, footer, false);
}

enum screen_wish screen_poll(struct screen *screen)
{
	struct pollfd input = { STDIN_FILENO, POLLIN, 0 };
	struct winsize size = terminal_size();
	bool has_changed = size.ws_row != screen->size.ws_row || size.ws_col != screen->size.ws_col;
	char key;

	screen->size = size;
	while (screen->has_keys && poll(&input, 1, 0) > 0) {
		if (read(STDIN_FILENO, &key, 1) != 1 || key == 'q' || key == 'Q')
			return WISH_QUIT;
		/* A and B end the sequences of the arrow keys. */
		screen->first_line += (key == 'j' || key == 'B') - (key == 'k' || key == 'A');
		has_changed = true;
	}
	return has_changed ? WISH_REDRAW : WISH_NOTHING;
}
