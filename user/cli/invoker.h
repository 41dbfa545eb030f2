/* The user behind sudo, who should own what we make and run what we start. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Call it first, with the arguments of main(). */
void invoker_find_environment(int argc, char *const *argv);
/* Like getenv(), in the environment of what we start. The value is untrusted. */
const char *invoker_variable(const char *name);
/* Warns if `what`, such as "the job", will lack the environment of the shell that ran sudo. */
void invoker_check_environment(const char *what);

/* Whether it is root, that user, or whom we run as. */
bool invoker_trusts(uid_t owner);
/* Gives an open file or folder to that user. */
int invoker_own(int fd);
/* In a child process: becomes that user for good, and then takes on their environment. */
int invoker_become(void);
