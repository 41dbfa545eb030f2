/*
 * Branches and system instructions are matched by their bits, as in the kernel's
 * arch/arm64/kernel/probes/decode-insn.c: Capstone 4 knows neither PAC nor BTI.
 */
#include "user/probes/instructions_arch.h"

#include <string.h>

#define INSTRUCTION_BYTES 4
#define REGISTER_ARGUMENTS 8
#define STACK_ARGUMENTS (~0U << REGISTER_ARGUMENTS)
#define REGISTER_FIELD 0x1f
#define PAGE_BITS 12

struct pattern {
	uint32_t mask, value;
	enum flow flow;
	enum probing probing;
	uint8_t offset_shift, offset_bits; /* of a relative target */
	bool opaque;
};

/* The first match holds. */
static const struct pattern patterns[] = {
	{ 0xfc000000, 0x14000000, FLOW_JUMP, PROBING_EMULATED, 0, 26, false }, /* b */
	{ 0xfc000000, 0x94000000, FLOW_CALL, PROBING_EMULATED, 0, 0, false }, /* bl */
	{ 0xff000010, 0x54000000, FLOW_BRANCH, PROBING_EMULATED, 5, 19, false }, /* b.cond */
	{ 0xff000010, 0x54000010, FLOW_BRANCH, PROBING_REFUSED, 5, 19, false }, /* bc.cond */
	{ 0x7e000000, 0x34000000, FLOW_BRANCH, PROBING_EMULATED, 5, 19, false }, /* cbz, cbnz */
	{ 0x7e000000, 0x36000000, FLOW_BRANCH, PROBING_EMULATED, 5, 14, false }, /* tbz, tbnz */
	{ 0xfffffc1f, 0xd65f0000, FLOW_RETURN, PROBING_EMULATED, 0, 0, false }, /* ret */
	{ 0xfffffbff, 0xd65f0bff, FLOW_RETURN, PROBING_REFUSED, 0, 0, false }, /* retaa, retab */
	{ 0xfffffc1f, 0xd61f0000, FLOW_JUMP_UNKNOWN, PROBING_EMULATED, 0, 0, false }, /* br */
	{ 0xfffffc1f, 0xd63f0000, FLOW_CALL, PROBING_EMULATED, 0, 0, false }, /* blr */
	{ 0xfefff800, 0xd63f0800, FLOW_CALL, PROBING_REFUSED, 0, 0, false }, /* blraa, blrab */
	{ 0xffffffff, 0xd503201f, FLOW_NOP, PROBING_STEPPED, 0, 0, false }, /* nop */
	{ 0xffffff3f, 0xd503241f, FLOW_NEXT, PROBING_STEPPED, 0, 0, false }, /* bti */
	{ 0xffffff9f, 0xd503231f, FLOW_NEXT, PROBING_STEPPED, 0, 0, false }, /* paciasp, pacibsp */
	{ 0xfffff01f, 0xd503201f, FLOW_NEXT, PROBING_REFUSED, 0, 0, false }, /* other hints */
	{ 0xfffff01f, 0xd503301f, FLOW_NEXT, PROBING_STEPPED, 0, 0, false }, /* barriers */
	{ 0xffe0001f, 0xd4000001, FLOW_NEXT, PROBING_REFUSED, 0, 0, true }, /* svc */
	{ 0xff000000, 0xd4000000, FLOW_TRAP, PROBING_REFUSED, 0, 0, false }, /* brk, hlt */
	{ 0xffff0000, 0x00000000, FLOW_TRAP, PROBING_REFUSED, 0, 0, false }, /* udf */
	{ 0xff000000, 0xd5000000, FLOW_NEXT, PROBING_REFUSED, 0, 0, true }, /* system */
	{ 0x1c000000, 0x14000000, FLOW_JUMP_UNKNOWN, PROBING_REFUSED, 0, 0, true }, /* any branch */
	{ 0x3f000000, 0x08000000, FLOW_NEXT, PROBING_REFUSED, 0, 0, true }, /* exclusive, ordered */
};

static bool is_thread_pointer_read(uint32_t word)
{
	return (word & ~REGISTER_FIELD) == 0xd53bd040;
}

static bool is_address_of(uint32_t word) /* adr, adrp */
{
	return (word & 0x1f000000) == 0x10000000;
}

static bool is_literal_load(uint32_t word)
{
	return (word & 0x3b000000) == 0x18000000;
}

static int64_t signed_field(uint32_t word, unsigned shift, unsigned bits)
{
	int64_t sign = INT64_C(1) << (bits - 1);

	return (((word >> shift) & (2 * sign - 1)) ^ sign) - sign;
}

static void write_register(struct decoder *decoder, unsigned number, struct origin origin,
			   struct instruction *out)
{
	decoder->origins[number] = origin;
	if (number < REGISTER_ARGUMENTS)
		out->clobbers |= 1U << number;
}

static void describe_address_of(struct decoder *decoder, uint32_t word, struct instruction *out)
{
	uint64_t pages = signed_field(word, 5, 19) * 4 + ((word >> 29) & 3);
	struct origin page = { ORIGIN_PAGE, ((out->address >> PAGE_BITS) + pages) << PAGE_BITS };

	write_register(decoder, word & REGISTER_FIELD, word >> 31 ? page : (struct origin){ 0 },
		       out);
	out->probing = PROBING_EMULATED;
}

static bool describe_by_pattern(const struct decoder *decoder, uint32_t word,
				struct instruction *out)
{
	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++) {
		const struct pattern *pattern = &patterns[i];

		if ((word & pattern->mask) != pattern->value)
			continue;
		out->flow = pattern->flow;
		out->probing = pattern->probing;
		out->opaque = pattern->opaque;
		if (pattern->offset_bits)
			out->target = out->address + signed_field(word, pattern->offset_shift,
								  pattern->offset_bits) *
							     INSTRUCTION_BYTES;
		if (out->flow == FLOW_JUMP_UNKNOWN && !out->opaque)
			instruction_jump_through(out,
						 decoder->origins[(word >> 5) & REGISTER_FIELD]);
		return true;
	}
	return false;
}

/* -1 for the stack pointer, the zero register and vector registers. */
static int register_number(unsigned name)
{
	if (name >= ARM64_REG_X0 && name <= ARM64_REG_X28)
		return (int)name - ARM64_REG_X0;
	if (name >= ARM64_REG_W0 && name <= ARM64_REG_W30)
		return (int)name - ARM64_REG_W0;
	if (name == ARM64_REG_X29 || name == ARM64_REG_X30)
		return name == ARM64_REG_X29 ? 29 : 30;
	return -1;
}

/* How many leading operands it writes, or -1. Capstone's own lists of them have gaps. */
static int written_operands(unsigned id)
{
	static const arm64_insn readers[] = {
		ARM64_INS_STP,	ARM64_INS_STR, ARM64_INS_STRB, ARM64_INS_STRH,
		ARM64_INS_STUR, ARM64_INS_CMP, ARM64_INS_CMN,  ARM64_INS_TST,
	};
	static const arm64_insn writers[] = {
		ARM64_INS_MOV,	ARM64_INS_MOVZ, ARM64_INS_MOVN,	 ARM64_INS_MOVK, ARM64_INS_MOVI,
		ARM64_INS_FMOV, ARM64_INS_ADD,	ARM64_INS_SUB,	 ARM64_INS_AND,	 ARM64_INS_ORR,
		ARM64_INS_EOR,	ARM64_INS_LSL,	ARM64_INS_LSR,	 ARM64_INS_SXTW, ARM64_INS_LDR,
		ARM64_INS_LDRB, ARM64_INS_LDRH, ARM64_INS_LDRSW, ARM64_INS_LDUR,
	};

	for (size_t i = 0; i < ARRAY_SIZE(readers); i++) {
		if (readers[i] == id)
			return 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(writers); i++) {
		if (writers[i] == id)
			return 1;
	}
	return id == ARM64_INS_LDP ? 2 : -1;
}

static struct origin origin_in(const struct decoder *decoder, unsigned name)
{
	int number = register_number(name);

	return number < 0 ? (struct origin){ 0 } : decoder->origins[number];
}

static struct origin origin_of_result(const struct decoder *decoder)
{
	const cs_arm64 *detail = &decoder->decoded->detail->arm64;
	const cs_arm64_op *source = &detail->operands[detail->op_count - 1];
	unsigned id = decoder->decoded->id;

	if (id == ARM64_INS_ADD && source->type == ARM64_OP_REG)
		return (struct origin){ .kind = ORIGIN_SUM };
	if (id == ARM64_INS_MOV && source->type == ARM64_OP_REG)
		return origin_in(decoder, source->reg);
	if (id == ARM64_INS_LDR && source->type == ARM64_OP_MEM && !source->mem.index) {
		struct origin base = origin_in(decoder, source->mem.base);

		if (base.kind == ORIGIN_PAGE)
			return (struct origin){ ORIGIN_SLOT, base.address + source->mem.disp };
	}
	return (struct origin){ 0 };
}

static void write_named(struct decoder *decoder, unsigned name, struct origin origin,
			struct instruction *out)
{
	int number = register_number(name);

	if (number >= 0)
		write_register(decoder, number, origin, out);
	if (name == ARM64_REG_SP) {
		unsigned id = decoder->decoded->id;

		out->clobbers |= STACK_ARGUMENTS;
		out->stack =
			id == ARM64_INS_SUB || !written_operands(id) ? STACK_GROWN : STACK_MOVED;
	}
}

static void describe_writes(struct decoder *decoder, struct instruction *out)
{
	const cs_arm64 *detail = &decoder->decoded->detail->arm64;
	int written = written_operands(decoder->decoded->id);
	struct origin origin;

	out->opaque = written < 0 || !detail->op_count;
	if (out->opaque)
		return;
	origin = origin_of_result(decoder);
	for (int i = 0; i < detail->op_count; i++) {
		const cs_arm64_op *operand = &detail->operands[i];
		/* An operand after the address is a post-index, which Capstone may not flag. */
		bool writeback = detail->writeback || i + 1 < detail->op_count;

		if (operand->type == ARM64_OP_REG && i < written)
			write_named(decoder, operand->reg, origin, out);
		else if (operand->type == ARM64_OP_MEM && writeback)
			write_named(decoder, operand->mem.base, (struct origin){ 0 }, out);
	}
}

bool decode_aarch64(struct decoder *decoder, const uint8_t *code, size_t size,
		    struct instruction *out)
{
	uint32_t word;

	if (size < INSTRUCTION_BYTES || out->address % INSTRUCTION_BYTES)
		return false;
	memcpy(&word, code, sizeof(word));
	out->size = INSTRUCTION_BYTES;
	out->probing = PROBING_STEPPED;
	if (is_address_of(word)) {
		describe_address_of(decoder, word, out);
	} else if (is_thread_pointer_read(word)) {
		write_register(decoder, word & REGISTER_FIELD, (struct origin){ 0 }, out);
	} else if (is_literal_load(word)) {
		/* Older kernels emulate it with a plain load, and oops (CVE-2024-50099). */
		out->probing = PROBING_REFUSED;
		write_register(decoder, word & REGISTER_FIELD, (struct origin){ 0 }, out);
	} else if (!describe_by_pattern(decoder, word, out)) {
		/* What Capstone lacks (atomics, SVE) is no branch, so it is safe to pass. */
		if (decoder_disassemble(decoder, code, size, out->address))
			describe_writes(decoder, out);
		else
			out->opaque = true;
	}
	return true;
}
