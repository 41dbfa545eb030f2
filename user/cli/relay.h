/*
 * Keeps stdout and stderr from blocking a command that has probes on a job, as they would on a
 * terminal stopped with Ctrl-S or on a full pipe. Their text goes into a pipe of our own, which a
 * thread empties into the real stream. The streams themselves are shared with the shell and the
 * job, and so cannot be made non-blocking. Children that call no exec use their parent's relay.
 */
#pragma once

#include <stdbool.h>

#include "user/cli/messages.h"

/* Replaces `stdout` and `stderr`. What does not fit while a stream stands still is dropped. */
void relay_start(void);
/* Whether text for stdout still waits to be written. */
bool relay_is_behind(void);
/* From now on stdout waits for its reader, unless a signal has asked us to stop. */
void relay_let_stdout_wait(void);
/* Writes to stderr; safe in a signal handler. */
void relay_say(const char *text);
bool relay_owns(int fd);
/*
 * Waits for results, and for the message of a failure, unless a signal has asked us to stop. Other
 * lines get a second. Takes and returns the exit status, which lost results turn into a failure.
 */
int relay_finish(int status);
