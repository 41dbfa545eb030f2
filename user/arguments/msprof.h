/* msprof's own command lines. See docs/coming-from-msprof.md. */
#pragma once

#include <argp.h>

/* The options that only msprof has. Its input is a struct record_arguments. */
extern const struct argp msprof_argp;

/* Turns a line with no command, as msprof takes it, into ours. The new words are never freed. */
void msprof_translate(int *argc, char ***argv);
