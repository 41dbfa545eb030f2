/* What the decoders of the two architectures share. */
#pragma once

#include <capstone.h>

#include "user/probes/instructions.h"

#define DECODER_REGISTERS 32

/* Where a register's value came from, as far as that explains a jump through it. */
struct origin {
	enum {
		ORIGIN_UNKNOWN,
		ORIGIN_PAGE, /* it is `address` */
		ORIGIN_SLOT, /* loaded from `address` */
		ORIGIN_SUM, /* of two registers: a switch's base and offset, never a function */
	} kind;
	uint64_t address;
};

struct decoder {
	bool (*decode)(struct decoder *decoder, const uint8_t *code, size_t size,
		       struct instruction *out);
	csh capstone;
	cs_insn *decoded;
	uint64_t next_address;
	struct origin origins[DECODER_REGISTERS];
};

/* Fills decoder->decoded, or returns false. */
bool decoder_disassemble(struct decoder *decoder, const uint8_t *code, size_t size,
			 uint64_t address);
void instruction_jump_through(struct instruction *jump, struct origin origin);

/* `out` arrives zeroed but for its address. */
bool decode_x86_64(struct decoder *decoder, const uint8_t *code, size_t size,
		   struct instruction *out);
bool decode_aarch64(struct decoder *decoder, const uint8_t *code, size_t size,
		    struct instruction *out);
