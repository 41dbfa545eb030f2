#include "user/top/screen.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <termios.h>
#include <unistd.h>

#include "analysis/support/vec.h"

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
	int stderr_copy; /* -1 unless stderr is held back */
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

static void hold_back_stderr(struct screen *screen)
{
	int held = isatty(STDERR_FILENO) ? memfd_create("stderr", MFD_CLOEXEC) : -1;

	screen->stderr_copy = held < 0 ? -1 : fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	if (screen->stderr_copy >= 0)
		dup2(held, STDERR_FILENO);
	if (held >= 0)
		close(held);
}

static void release_stderr(const struct screen *screen)
{
	char bytes[BUFSIZ];
	ssize_t size;

	if (screen->stderr_copy < 0)
		return;
	for (off_t at = 0; (size = pread(STDERR_FILENO, bytes, sizeof(bytes), at)) > 0;
	     at += size) {
		if (write(screen->stderr_copy, bytes, size) < 0)
			break;
	}
	dup2(screen->stderr_copy, STDERR_FILENO);
	close(screen->stderr_copy);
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
	hold_back_stderr(screen);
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
	if (screen->has_keys)
		tcsetattr(STDIN_FILENO, TCSAFLUSH, &screen->modes);
	release_stderr(screen);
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
		 screen->stderr_copy >= 0 && lseek(STDERR_FILENO, 0, SEEK_CUR) > 0
			 ? "; there are warnings, which are shown then"
			 : "");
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
