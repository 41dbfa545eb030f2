#include "user/cli/signals.h"

#include <signal.h>
#include <stddef.h>

#include "user/cli/suspension.h"

static volatile sig_atomic_t requested;

static void on_stop(int number)
{
	(void)number;
	requested = 1;
}

void signals_catch(void)
{
	struct sigaction action = { .sa_handler = on_stop, .sa_flags = SA_RESTART }, hangup;

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	/* Unless we run under nohup. */
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaction(SIGHUP, &action, NULL);
	/* A closed terminal or a file size limit must not cost the capture. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

void signals_release(void)
{
	signal(SIGINT, SIG_DFL);
	signal(SIGTERM, SIG_DFL);
}

bool stop_requested(void)
{
	return requested || suspension_expired();
}
