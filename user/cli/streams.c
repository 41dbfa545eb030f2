#include "user/cli/streams.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "user/cli/messages.h"
#include "user/cli/relay.h"
#include "user/process/proc_files.h"

#define RESERVED_DESCRIPTORS 4096

void streams_fill_closed(void)
{
	int fd;

	/* Only for reading, so that a write to a closed stream still fails. */
	while ((fd = open("/dev/null", O_RDONLY)) >= 0 && fd <= STDERR_FILENO)
		;
	if (fd >= 0)
		close(fd);
}

void reserve_descriptors(void)
{
	int fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC,
		       (int)MIN(sysconf(_SC_OPEN_MAX), RESERVED_DESCRIPTORS) - 1);

	if (fd >= 0)
		close(fd);
}

int stdout_finish(const char *what)
{
	if (fflush(stdout) || ferror(stdout))
		return fail("cannot write %s: %s; send it elsewhere", what, strerror(errno));
	return 0;
}

void close_inherited(int kept)
{
	pid_list fds = { 0 };

	list_numbers(&fds, "/proc/self/fd");
	VEC_FOR(fd, fds) {
		if (*fd > STDERR_FILENO && *fd != kept && !relay_owns(*fd))
			close(*fd);
	}
	VEC_FREE(fds);
}

bool stdout_shows_colours(void)
{
	const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");

	return isatty(STDOUT_FILENO) && !(refusal && *refusal) && terminal &&
	       strcmp(terminal, "dumb") != 0;
}
