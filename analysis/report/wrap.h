/* Breaks a paragraph into the report's lines. */
#pragma once

#include <stdio.h>

/* `first` stands in the first line's indent. */
void print_wrapped(FILE *out, const char *first, int indent, const char *text);
