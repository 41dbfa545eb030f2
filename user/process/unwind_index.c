#include "user/process/unwind_index.h"

#include <errno.h>
#include <string.h>

/* Version 1 with the 32-bit encodings that GNU ld, gold and lld write. */
static const uint8_t usual_format[] = { 0x01, 0x1b, 0x03, 0x3b };

struct index_header {
	uint8_t format[sizeof(usual_format)];
	int32_t frames;
	uint32_t count;
};

struct index_row {
	int32_t start, description; /* relative to the header */
};

struct frame_description {
	uint32_t length, common_part;
	int32_t start; /* relative to this field */
	int32_t size;
};

static int find_row(struct elf_file *elf, uint64_t index, uint64_t address, struct index_row *out)
{
	struct index_header header;
	uint64_t low = 0, high;

	if (elf_file_read(elf, index, &header, sizeof(header)) ||
	    memcmp(header.format, usual_format, sizeof(usual_format)) != 0)
		return -ENOENT;
	for (high = header.count; low < high;) {
		uint64_t middle = (low + high) / 2;
		struct index_row row;

		if (elf_file_read(elf, index + sizeof(header) + middle * sizeof(row), &row,
				  sizeof(row)))
			return -ENOENT;
		if (index + row.start <= address) {
			*out = row;
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	return low ? 0 : -ENOENT;
}

int unwind_index_find(struct elf_file *elf, uint64_t address, struct address_range *out)
{
	uint64_t index = elf_file_unwind_index(elf), start, at;
	struct frame_description description;
	struct index_row row = { 0 };

	if (!index || find_row(elf, index, address, &row))
		return -ENOENT;
	start = index + row.start;
	at = index + row.description;
	if (elf_file_read(elf, at, &description, sizeof(description)))
		return -ENOENT;
	/* Any other encoding of the description fails one of the first two tests. */
	if (at + offsetof(struct frame_description, start) + description.start != start ||
	    description.size <= 0 || address - start >= (uint64_t)description.size)
		return -ENOENT;
	*out = (struct address_range){ start, description.size };
	return 0;
}
