/* Lines on stderr. Whatever text they hold is made printable. */
#pragma once

#include <errno.h>

#include "analysis/support/base.h"

enum exit_status {
	EXIT_DONE = 0,
	EXIT_FAILED = 1,
	EXIT_USAGE = 2
};

/* The error of a failure that the user has been told about, so that nobody tells it twice. */
#define ALREADY_TOLD (-ECANCELED)

/* Says the cause and the remedy. Returns ALREADY_TOLD. */
int fail(const char *format, ...) PRINTF_LIKE(1, 2);
/* Until it is called with NULL, fail() writes there and not to stderr. */
void failures_to(char *buffer, size_t size);
/* Says what is wrong with the command line, and ends the program with EXIT_USAGE. */
_Noreturn void usage_error(const char *format, ...) PRINTF_LIKE(1, 2);
void warn_user(const char *format, ...) PRINTF_LIKE(1, 2);
void progress(const char *format, ...) PRINTF_LIKE(1, 2);
/* Keeps all lines back until messages_release(), while something else has the terminal. */
void messages_hold(void);
bool messages_are_waiting(void);
void messages_release(void);
/* Tells an error that is still untold, and turns it into an exit status. */
enum exit_status exit_status_of(int err);
