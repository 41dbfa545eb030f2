/* Decodes a code object's table of line numbers, whose format changed in 3.10 and in 3.11. */
#pragma once

#include "analysis/support/base.h"

struct line_table {
	uint8_t *bytes;
	size_t size;
	int32_t first_line;
};

/*
 * The line of the instruction that starts `offset` bytes into the code. One that the compiler
 * made up, such as a loop's jump, counts with the line before it. 0 if the table does not tell.
 */
uint32_t python_line(unsigned minor, const struct line_table *table, uint32_t offset);
