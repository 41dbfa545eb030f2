/* Any bytes as the code of each architecture, starting again after what cannot be decoded. */
#include <elf.h>

#include "tests/fuzz/fuzz.h"
#include "user/probes/instructions.h"

#define CODE_ADDRESS 0x10000

static void sweep(unsigned machine, size_t least, size_t most, const uint8_t *code, size_t size)
{
	struct instruction instruction;
	struct decoder *decoder;

	REQUIRE(decoder_new(machine, &decoder) == 0);
	for (size_t at = 0; at < size;) {
		if (!decoder_next(decoder, code + at, size - at, CODE_ADDRESS + at, &instruction)) {
			at += least;
			continue;
		}
		REQUIRE(instruction.address == CODE_ADDRESS + at);
		REQUIRE(instruction.size >= least && instruction.size <= MIN(most, size - at));
		at += instruction.size;
	}
	decoder_free(decoder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	sweep(EM_X86_64, 1, 15, data, size);
	sweep(EM_AARCH64, 4, 4, data, size);
	return 0;
}
