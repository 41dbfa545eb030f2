/* Colour for the lines that give the answer. */
#pragma once

#include <stdio.h>

#include "analysis/verdict/findings.h"

/* A terminal's codes. */
enum colour {
	PLAIN,
	RED = 31,
	GREEN = 32,
	YELLOW = 33,
};

static inline enum colour verdict_colour(enum verdict verdict)
{
	if (verdict == VERDICT_HOST_BOUND || verdict == VERDICT_STUCK)
		return RED;
	return verdict == VERDICT_DEVICE_BOUND ? GREEN : YELLOW;
}

/* Ends the line. */
static inline void print_coloured(FILE *out, enum colour colour, const char *text)
{
	if (colour)
		fprintf(out, "\033[1;%dm%s\033[0m\n", (int)colour, text);
	else
		fprintf(out, "%s\n", text);
}
