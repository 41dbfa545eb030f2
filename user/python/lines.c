#include "user/python/lines.h"

#define NO_LINE_3_10 (-128)

/* The kinds of entry from 3.11 on. Those below the first stay on the same line. */
enum location {
	LOCATION_ONE_LINE = 10, /* to 12: so many lines further */
	LOCATION_NO_COLUMNS = 13,
	LOCATION_LONG = 14,
};

#define ENTRY_START 0x80
#define VARINT_MORE 0x40
#define VARINT_BITS 6

/* Pairs of steps: in bytes of code, then in lines, which holds from there on. */
static int64_t line_3_9(const struct line_table *table, uint32_t offset)
{
	int64_t line = table->first_line;
	uint64_t start = 0;

	for (size_t at = 0; at + 1 < table->size; at += 2) {
		start += table->bytes[at];
		if (start > offset)
			break;
		line += (int8_t)table->bytes[at + 1];
	}
	return line;
}

/* Pairs of a length in bytes of code, and the step in lines which holds for that stretch. */
static int64_t line_3_10(const struct line_table *table, uint32_t offset)
{
	int64_t line = table->first_line;
	uint64_t end = 0;

	for (size_t at = 0; at + 1 < table->size; at += 2) {
		if ((int8_t)table->bytes[at + 1] != NO_LINE_3_10)
			line += (int8_t)table->bytes[at + 1];
		end += table->bytes[at];
		if (end > offset)
			return line;
	}
	return 0;
}

static int64_t signed_varint(const struct line_table *table, size_t at)
{
	uint64_t value = 0;

	for (unsigned shift = 0; at < table->size && shift < 32; shift += VARINT_BITS, at++) {
		value |= (uint64_t)(table->bytes[at] & (VARINT_MORE - 1)) << shift;
		if (!(table->bytes[at] & VARINT_MORE))
			break;
	}
	return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* Entries of any size. Only their first byte has the top bit, then a kind and a length. */
static int64_t line_3_11(const struct line_table *table, uint32_t offset)
{
	int64_t line = table->first_line;
	uint64_t end = 0;

	for (size_t at = 0; at < table->size; at++) {
		unsigned head = table->bytes[at], kind = head >> 3 & 0xf;

		if (!(head & ENTRY_START))
			continue;
		if (kind == LOCATION_NO_COLUMNS || kind == LOCATION_LONG)
			line += signed_varint(table, at + 1);
		else if (kind >= LOCATION_ONE_LINE && kind < LOCATION_NO_COLUMNS)
			line += kind - LOCATION_ONE_LINE;
		end += ((head & 7) + 1) * sizeof(uint16_t);
		if (end > offset)
			return line;
	}
	return 0;
}

uint32_t python_line(unsigned minor, const struct line_table *table, uint32_t offset)
{
	int64_t line = minor <= 9    ? line_3_9(table, offset)
		       : minor == 10 ? line_3_10(table, offset)
				     : line_3_11(table, offset);

	return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}
