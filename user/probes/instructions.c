#include "user/probes/instructions_arch.h"

#include <elf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

int decoder_new(unsigned machine, struct decoder **out)
{
	bool x86 = machine == EM_X86_64;
	struct decoder *decoder;
	cs_err status;

	if (!x86 && machine != EM_AARCH64)
		return -ENOEXEC;
	decoder = calloc(1, sizeof(*decoder));
	if (!decoder)
		return -ENOMEM;
	decoder->decode = x86 ? decode_x86_64 : decode_aarch64;
	status = cs_open(x86 ? CS_ARCH_X86 : CS_ARCH_ARM64, x86 ? CS_MODE_64 : CS_MODE_ARM,
			 &decoder->capstone);
	if (!status)
		status = cs_option(decoder->capstone, CS_OPT_DETAIL, CS_OPT_ON);
	if (!status)
		decoder->decoded = cs_malloc(decoder->capstone);
	if (!decoder->decoded) {
		decoder_free(decoder);
		return status == CS_ERR_ARCH ? -ENOEXEC : -ENOMEM;
	}
	*out = decoder;
	return 0;
}

void decoder_free(struct decoder *decoder)
{
	if (!decoder)
		return;
	if (decoder->decoded)
		cs_free(decoder->decoded, 1);
	cs_close(&decoder->capstone);
	free(decoder);
}

bool decoder_next(struct decoder *decoder, const uint8_t *code, size_t size, uint64_t address,
		  struct instruction *out)
{
	bool straight_on;

	if (address != decoder->next_address)
		memset(decoder->origins, 0, sizeof(decoder->origins));
	*out = (struct instruction){ .address = address };
	if (!size || !decoder->decode(decoder, code, size, out))
		return false;
	straight_on = out->flow == FLOW_NEXT || out->flow == FLOW_NOP || out->flow == FLOW_BRANCH;
	decoder->next_address = straight_on && !out->opaque ? address + out->size : 0;
	return true;
}

bool decoder_disassemble(struct decoder *decoder, const uint8_t *code, size_t size,
			 uint64_t address)
{
	return cs_disasm_iter(decoder->capstone, &code, &size, &address, decoder->decoded);
}

void instruction_jump_through(struct instruction *jump, struct origin origin)
{
	jump->target = origin.address;
	if (origin.kind == ORIGIN_SLOT)
		jump->flow = FLOW_JUMP_SLOT;
	else
		jump->flow = origin.kind == ORIGIN_SUM ? FLOW_JUMP_TABLE : FLOW_JUMP_UNKNOWN;
}
