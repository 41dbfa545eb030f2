/* The user behind sudo, who should own what we make and run what we start. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Whether it is root, that user, or whom we run as. */
bool invoker_trusts(uid_t owner);
/* Gives an open file or folder to that user. */
int invoker_own(int fd);
/* In a child process: becomes that user for good. */
int invoker_become(void);
