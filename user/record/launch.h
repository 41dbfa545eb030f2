/* Starts a job as the invoking user, holding it back until the probes are live. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct launch {
	pid_t pid;
	int gate, failure; /* pipes; -1 once they have served */
	const char *program;
};

int launch_prepare(char *const *argv, struct launch *launch);
/* Lets it call exec. Tells the user if that fails soon. */
int launch_release(struct launch *launch);
/* Tells of an exec that has failed since. Never waits. */
int launch_check(struct launch *launch);
/* Ends one that was never released; leaves a released one running. */
void launch_abandon(struct launch *launch);
bool launch_is_stopped(const struct launch *launch);
/* Its exit status as a shell gives it, or -1 if it still runs. */
int launch_status(struct launch *launch);
