/* Machine instructions, reduced to what the placing of a uprobe depends on. */
#pragma once

#include "analysis/support/base.h"

enum flow {
	FLOW_NEXT,
	FLOW_NOP, /* may be padding that never runs */
	FLOW_CALL,
	FLOW_BRANCH, /* to `target`, or on to the next instruction */
	FLOW_JUMP, /* to `target` */
	FLOW_JUMP_SLOT, /* to the address stored at `target` */
	FLOW_JUMP_TABLE, /* to a case of a switch */
	FLOW_JUMP_UNKNOWN,
	FLOW_RETURN,
	FLOW_TRAP,
};

/* What the kernel does with an instruction that a uprobe has displaced. */
enum probing {
	PROBING_REFUSED, /* or unsafe on some kernels */
	PROBING_STEPPED,
	PROBING_EMULATED,
};

enum stack_effect {
	STACK_KEPT,
	STACK_GROWN,
	STACK_MOVED, /* perhaps back to where it began */
};

struct instruction {
	uint64_t address, target;
	unsigned size;
	enum flow flow;
	enum probing probing;
	unsigned clobbers; /* bit N: it may change integer argument N, or where that is found */
	enum stack_effect stack;
	bool opaque; /* what it writes is unknown */
};

struct decoder;

/* `machine` is an ELF EM_* value. Returns 0, -ENOEXEC for an unknown one, or -ENOMEM. */
int decoder_new(unsigned machine, struct decoder **out);
void decoder_free(struct decoder *decoder); /* accepts NULL */
/*
 * Decodes one instruction, or returns false if not even its length is certain. An indirect jump is
 * told apart by the instructions before it, so decode in address order.
 */
bool decoder_next(struct decoder *decoder, const uint8_t *code, size_t size, uint64_t address,
		  struct instruction *out);
