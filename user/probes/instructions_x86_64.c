/* What is emulated or refused follows the kernel's arch/x86/kernel/uprobes.c. */
#include "user/probes/instructions_arch.h"

#include <string.h>

#define MAX_INSTRUCTION_BYTES 15
#define REGISTER_ARGUMENTS 6
#define STACK_ARGUMENTS (~0U << REGISTER_ARGUMENTS)
#define STACK_POINTER 6

#define PREFIX_OPERAND_SIZE 0x66
#define PREFIX_NOTRACK 0x3e
#define PREFIX_VEX3 0xc4
#define PREFIX_VEX2 0xc5
#define PREFIX_EVEX 0x62

/* The argument registers in their order, the stack pointer, then the rest. */
static const x86_reg registers[][5] = {
	{ X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL },
	{ X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL },
	{ X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH },
	{ X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH },
	{ X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B },
	{ X86_REG_R9, X86_REG_R9D, X86_REG_R9W, X86_REG_R9B },
	{ X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL },
	{ X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH },
	{ X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH },
	{ X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL },
	{ X86_REG_R10, X86_REG_R10D, X86_REG_R10W, X86_REG_R10B },
	{ X86_REG_R11, X86_REG_R11D, X86_REG_R11W, X86_REG_R11B },
	{ X86_REG_R12, X86_REG_R12D, X86_REG_R12W, X86_REG_R12B },
	{ X86_REG_R13, X86_REG_R13D, X86_REG_R13W, X86_REG_R13B },
	{ X86_REG_R14, X86_REG_R14D, X86_REG_R14W, X86_REG_R14B },
	{ X86_REG_R15, X86_REG_R15D, X86_REG_R15W, X86_REG_R15B },
};

/* Capstone's own lists of written registers have gaps, so only these are trusted. */
static const x86_insn first_operand_writers[] = {
	X86_INS_MOV,	X86_INS_MOVABS, X86_INS_MOVZX,	X86_INS_MOVSX,	X86_INS_MOVSXD,
	X86_INS_LEA,	X86_INS_ADD,	X86_INS_SUB,	X86_INS_AND,	X86_INS_OR,
	X86_INS_XOR,	X86_INS_SHL,	X86_INS_SHR,	X86_INS_SAR,	X86_INS_INC,
	X86_INS_DEC,	X86_INS_NEG,	X86_INS_NOT,	X86_INS_MOVD,	X86_INS_MOVQ,
	X86_INS_MOVAPS, X86_INS_MOVUPS, X86_INS_MOVDQA, X86_INS_MOVDQU, X86_INS_PXOR,
	X86_INS_XORPS,	X86_INS_POP,
};

/* Bytes, as strings for memchr. */
#define LEGACY_PREFIXES "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3"
#define REFUSED_PREFIXES "\x26\x2e\x36\x3e\xf0"
/* Port I/O, loads of a segment register, interrupts and their flag. */
#define REFUSED_OPCODES                                                                            \
	"\x6c\x6d\x6e\x6f\x8e\xcc\xcd\xcf\xe4\xe5\xe6\xe7\xec\xed\xee\xef\xf1\xf4\xfa\xfb"
/* Of the vector opcodes in map 1: those with an immediate; moves and xors of vector registers. */
#define VECTOR_WITH_IMMEDIATE "\x70\x71\x72\x73\xc2\xc4\xc5\xc6"
#define VECTOR_HARMLESS "\x10\x11\x28\x29\x57\x6e\x6f\x77\x7f\xd6\xef"
#define IS_AMONG(byte, set) (memchr(set, byte, sizeof(set) - 1) != NULL)

struct encoding {
	uint8_t bytes[2 *
		      MAX_INSTRUCTION_BYTES]; /* padded, so that looking ahead needs no checks */
	const uint8_t *opcode; /* past the prefixes */
	size_t prefix_count; /* without REX */
	bool refused;
};

static void split_prefixes(const uint8_t *code, size_t size, struct encoding *out)
{
	const uint8_t *at = out->bytes;

	memcpy(out->bytes, code, MIN(size, MAX_INSTRUCTION_BYTES));
	for (; IS_AMONG(*at, LEGACY_PREFIXES); at++)
		out->refused |= IS_AMONG(*at, REFUSED_PREFIXES);
	out->prefix_count = at - out->bytes;
	out->opcode = (*at & 0xf0) == 0x40 ? at + 1 : at;
	out->refused |= IS_AMONG(*out->opcode, REFUSED_OPCODES);
}

static bool has_prefix(const struct encoding *encoding, uint8_t prefix)
{
	return memchr(encoding->bytes, prefix, encoding->prefix_count) != NULL;
}

/* The ModRM byte with its index byte and displacement. */
static unsigned operand_bytes(const uint8_t *modrm)
{
	unsigned mode = *modrm >> 6, base = *modrm & 7, size = 1;

	if (mode == 3)
		return size;
	if (base == 4) {
		base = modrm[1] & 7;
		size++;
	}
	if (mode == 1)
		return size + 1;
	return mode == 2 || base == 5 ? size + 4 : size;
}

/* Capstone 4 lacks much of AVX-512 and gets some lengths wrong, but the encoding is regular. */
static bool decode_vector(const struct encoding *encoding, struct instruction *out)
{
	const uint8_t *prefix = encoding->opcode, *opcode = prefix + 2;
	unsigned map = 1;

	if (*prefix == PREFIX_VEX3) {
		map = prefix[1] & 0x1f;
		opcode = prefix + 3;
	} else if (*prefix == PREFIX_EVEX) {
		map = prefix[1] & 0x07;
		opcode = prefix + 4;
	}
	if (map == 0 || map == 4 || map > 6)
		return false;
	out->size = opcode + 1 - encoding->bytes;
	if (map != 1 || *opcode != 0x77) /* vzeroupper has no operands */
		out->size += operand_bytes(opcode + 1);
	if (map == 3 || (map == 1 && IS_AMONG(*opcode, VECTOR_WITH_IMMEDIATE)))
		out->size++;
	out->opaque = map != 1 || !IS_AMONG(*opcode, VECTOR_HARMLESS);
	out->clobbers = STACK_ARGUMENTS;
	return true;
}

/* The row in `registers`, or -1 for any other operand. */
static int register_number(const cs_x86_op *operand)
{
	for (size_t i = 0; operand->type == X86_OP_REG && i < ARRAY_SIZE(registers); i++) {
		for (size_t width = 0; width < ARRAY_SIZE(registers[i]); width++) {
			if (registers[i][width] == operand->reg)
				return (int)i;
		}
	}
	return -1;
}

static struct origin origin_of(const struct decoder *decoder, const cs_x86_op *operand)
{
	const cs_insn *decoded = decoder->decoded;
	int number = register_number(operand);

	if (number >= 0)
		return decoder->origins[number];
	if (operand->type == X86_OP_MEM && operand->mem.base == X86_REG_RIP)
		return (struct origin){ ORIGIN_SLOT,
					decoded->address + decoded->size + operand->mem.disp };
	return (struct origin){ 0 };
}

static bool writes_only_first_operand(unsigned id)
{
	for (size_t i = 0; i < ARRAY_SIZE(first_operand_writers); i++) {
		if (first_operand_writers[i] == id)
			return true;
	}
	return false;
}

static void describe_write(struct decoder *decoder, struct instruction *out)
{
	const cs_x86_op *operands = decoder->decoded->detail->x86.operands;
	int number = register_number(&operands[0]);
	unsigned id = decoder->decoded->id;
	struct origin origin = { 0 };

	if (number == STACK_POINTER || id == X86_INS_POP) {
		bool lowered =
			id == X86_INS_SUB && operands[1].type == X86_OP_IMM && operands[1].imm > 0;

		out->stack = lowered ? STACK_GROWN : STACK_MOVED;
	}
	if (out->stack != STACK_KEPT || operands[0].type == X86_OP_MEM)
		out->clobbers = STACK_ARGUMENTS;
	if (number < 0)
		return;
	if (number < REGISTER_ARGUMENTS)
		out->clobbers |= 1U << number;
	if (id == X86_INS_ADD && operands[1].type == X86_OP_REG)
		origin.kind = ORIGIN_SUM;
	else if (id == X86_INS_MOV)
		origin = origin_of(decoder, &operands[1]);
	decoder->origins[number] = origin;
}

static void describe_jump(const struct decoder *decoder, const struct encoding *encoding,
			  struct instruction *out)
{
	const cs_x86_op *operand = &decoder->decoded->detail->x86.operands[0];
	unsigned id = decoder->decoded->id;
	/* loop, jrcxz and xbegin */
	bool stepped = (*encoding->opcode & 0xfc) == 0xe0 || id == X86_INS_XBEGIN;

	if (operand->type == X86_OP_IMM) {
		out->flow = id == X86_INS_JMP ? FLOW_JUMP : FLOW_BRANCH;
		out->target = operand->imm;
		out->opaque = stepped;
		if (!stepped)
			out->probing = PROBING_EMULATED;
	} else if (has_prefix(encoding, PREFIX_NOTRACK)) {
		out->flow = FLOW_JUMP_TABLE;
	} else {
		instruction_jump_through(out, origin_of(decoder, operand));
	}
}

static bool is_jump(const struct decoder *decoder, const struct encoding *encoding)
{
	return (*encoding->opcode & 0xfc) == 0xe0 || decoder->decoded->id == X86_INS_XBEGIN ||
	       cs_insn_group(decoder->capstone, decoder->decoded, CS_GRP_JUMP);
}

static void describe(struct decoder *decoder, const struct encoding *encoding,
		     struct instruction *out)
{
	uint8_t opcode = *encoding->opcode;
	bool emulated = false;

	switch (decoder->decoded->id) {
	case X86_INS_PUSH:
		emulated =
			(opcode & 0xf8) == 0x50 && (out->size == 1 || encoding->bytes[0] == 0x41);
		out->clobbers = STACK_ARGUMENTS;
		out->stack = STACK_GROWN;
		break;
	case X86_INS_NOP:
		emulated = out->size == 1;
		out->flow = FLOW_NOP;
		break;
	case X86_INS_CALL:
		emulated = opcode == 0xe8;
		out->flow = FLOW_CALL;
		break;
	case X86_INS_RET:
		out->flow = FLOW_RETURN;
		break;
	case X86_INS_UD2:
	case X86_INS_INT3:
	case X86_INS_HLT:
		out->flow = FLOW_TRAP;
		out->probing = PROBING_REFUSED;
		break;
	case X86_INS_CMP:
	case X86_INS_TEST:
		break;
	default:
		if (is_jump(decoder, encoding))
			describe_jump(decoder, encoding, out);
		else if (writes_only_first_operand(decoder->decoded->id))
			describe_write(decoder, out);
		else
			out->opaque = true;
	}
	if (emulated)
		out->probing = PROBING_EMULATED;
}

/* Capstone 4 drops the operands of ud0 and ud1. */
static bool has_doubtful_length(const uint8_t *opcode)
{
	return opcode[0] == 0x0f && (opcode[1] == 0xb9 || opcode[1] == 0xff);
}

/* Intel and AMD differ on 16-bit branches; REX.W overrides the prefix, as in a TLS call. */
static bool is_16_bit_branch(const struct encoding *encoding, enum flow flow)
{
	bool wide = (encoding->bytes[encoding->prefix_count] & 0xf8) == 0x48;

	return flow != FLOW_NEXT && flow != FLOW_NOP && !wide &&
	       has_prefix(encoding, PREFIX_OPERAND_SIZE);
}

bool decode_x86_64(struct decoder *decoder, const uint8_t *code, size_t size,
		   struct instruction *out)
{
	static const uint8_t endbr64[] = { 0xf3, 0x0f, 0x1e, 0xfa };
	struct encoding encoding = { 0 };
	uint8_t opcode;

	split_prefixes(code, size, &encoding);
	opcode = *encoding.opcode;
	if (opcode == PREFIX_VEX2 || opcode == PREFIX_VEX3 || opcode == PREFIX_EVEX)
		return decode_vector(&encoding, out) &&
		       out->size <= MIN(size, MAX_INSTRUCTION_BYTES);
	out->probing = PROBING_STEPPED;
	if (memcmp(encoding.bytes, endbr64, sizeof(endbr64)) == 0) {
		out->size = sizeof(endbr64);
		return true;
	}
	if (has_doubtful_length(encoding.opcode) ||
	    !decoder_disassemble(decoder, code, size, out->address))
		return false;
	out->size = decoder->decoded->size;
	describe(decoder, &encoding, out);
	if (encoding.refused || (out->flow == FLOW_CALL && encoding.prefix_count))
		out->probing = PROBING_REFUSED;
	return !is_16_bit_branch(&encoding, out->flow);
}
