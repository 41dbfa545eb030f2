#include "user/process/references.h"

#include <elf.h>

#define PIECE_BYTES (240U << 10)
/* On aarch64, the second half of an address comes at most this many instructions later. */
#define REACH 24
#define OVERLAP_BYTES (REACH * sizeof(uint32_t))
#define LARGEST_CODE (1ULL << 30)

struct piece {
	const uint8_t *bytes;
	size_t size, own_size; /* the rest is the next piece's */
	uint64_t address;
	reference_visitor *visit;
	void *context;
};

static uint32_t word_at(const struct piece *piece, size_t at)
{
	uint32_t word;

	memcpy(&word, piece->bytes + at, sizeof(word));
	return word;
}

static void scan_x86_64(const struct piece *piece, enum reference_kind kind)
{
	/* call or jmp; a 64-bit mov or lea that is relative to rip. */
	size_t length = kind == REFERENCE_CALL ? 5 : 7;

	for (size_t at = 0; at < piece->own_size && at + length <= piece->size; at++) {
		const uint8_t *code = piece->bytes + at;

		if (kind == REFERENCE_CALL ? (code[0] & 0xfe) == 0xe8
					   : (code[0] & 0xfb) == 0x48 && (code[2] & 0xc7) == 5 &&
						     (code[1] == 0x8b || code[1] == 0x8d))
			piece->visit(piece->context, piece->address + at,
				     piece->address + at + length +
					     (int32_t)word_at(piece, at + length - 4));
	}
}

static int64_t sign_extended(uint64_t value, unsigned bits)
{
	return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

/* An adrp gives the page, and an add or a load that follows gives the rest. */
static void follow_page(const struct piece *piece, size_t at)
{
	uint32_t adrp = word_at(piece, at);
	uint64_t from = piece->address + at;
	uint64_t page = (from & ~0xfffULL) +
			sign_extended((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), 21) * 0x1000;

	for (size_t next = at + 4; next + 4 <= MIN(piece->size, at + OVERLAP_BYTES); next += 4) {
		uint32_t word = word_at(piece, next), opcode = word & 0xffc00000;
		uint64_t offset = word >> 10 & 0xfff;
		bool adds = opcode == 0x91000000, loads = opcode == 0xf9400000;

		if ((adds || loads) && (word >> 5 & 31) == (adrp & 31))
			piece->visit(piece->context, from, page + (loads ? 8 * offset : offset));
		if ((adds || loads || (word & 0x9f000000) == 0x90000000) &&
		    (word & 31) == (adrp & 31))
			return;
	}
}

static void scan_aarch64(const struct piece *piece, enum reference_kind kind)
{
	for (size_t at = 0; at + 4 <= piece->own_size; at += 4) {
		uint32_t word = word_at(piece, at);

		if (kind == REFERENCE_CALL && (word & 0x7c000000) == 0x14000000)
			piece->visit(piece->context, piece->address + at,
				     piece->address + at + 4 * sign_extended(word & 0x3ffffff, 26));
		else if (kind == REFERENCE_DATA && (word & 0x9f000000) == 0x90000000)
			follow_page(piece, at);
	}
}

int references_visit(struct elf_file *elf, struct address_range code, enum reference_kind kind,
		     reference_visitor *visit, void *context)
{
	uint8_t *bytes = malloc(PIECE_BYTES + OVERLAP_BYTES);
	int err = !bytes ? -ENOMEM : code.size > LARGEST_CODE ? -E2BIG : 0;

	for (uint64_t done = 0; !err && done < code.size; done += PIECE_BYTES) {
		struct piece piece = { bytes,
				       MIN(code.size - done, PIECE_BYTES + OVERLAP_BYTES),
				       MIN(code.size - done, PIECE_BYTES),
				       code.start + done,
				       visit,
				       context };

		err = elf_file_read(elf, piece.address, bytes, piece.size);
		if (!err && elf_file_machine(elf) == EM_AARCH64)
			scan_aarch64(&piece, kind);
		else if (!err)
			scan_x86_64(&piece, kind);
	}
	free(bytes);
	return err;
}
