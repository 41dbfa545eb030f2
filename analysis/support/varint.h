/* LEB128, as in captures and in protobuf. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define MAX_VARINT 10

/* Returns how many bytes it took. */
static inline size_t varint_encode(uint8_t *out, uint64_t value)
{
	size_t size = 0;

	for (; value >= 0x80; value >>= 7)
		out[size++] = (uint8_t)value | 0x80;
	out[size] = (uint8_t)value;
	return size + 1;
}
