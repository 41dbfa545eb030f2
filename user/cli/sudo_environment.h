/*
 * The environment of the shell that ran sudo. sudo passes little of it on, but /proc shows all of
 * it for sudo's own process: the loader of a setuid program only drops pointers to such variables
 * as LD_LIBRARY_PATH, and leaves their text.
 */
#pragma once

#include "analysis/support/vec.h"

enum environment_origin {
	ENVIRONMENT_OURS, /* there is no sudo, or a shell under it has had its say */
	ENVIRONMENT_RECOVERED,
	ENVIRONMENT_OF_SHELL, /* we were typed after sudo, but behind a shell or a script */
	ENVIRONMENT_LOST, /* we were typed after sudo, whose process is gone or unreadable */
};

typedef VEC(char *) word_list;

/*
 * `argv` is ours, as main() got it. With ENVIRONMENT_RECOVERED, `*out` is like `environ`, and has
 * also what was assigned on sudo's command line. It is untrusted: never use it as root.
 */
enum environment_origin sudo_environment_find(int argc, char *const *argv, word_list *out);
