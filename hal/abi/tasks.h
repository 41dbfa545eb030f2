/* Task headers of the three chip families. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "hal/abi/kernels.h"

/* Stored in captures. */
enum chip_family {
	CHIP_910B = 0, /* and A3 */
	CHIP_950 = 1,
	CHIP_310P = 2, /* and 910A */
};

enum task_class {
	TASK_KERNEL,
	TASK_COPY,
	TASK_SIGNAL, /* records an event or a notify, or writes a value */
	TASK_WAIT, /* for such a signal */
	TASK_CONTROL,
	TASK_COLLECTIVE, /* never from a header: any task sent inside a communication call */
};

struct task {
	uint64_t address; /* of the kernel's code; 0 where the header has none */
	uint32_t id;
	uint16_t type; /* the family's own number */
	int32_t stream; /* -1 where the header has none */
	enum task_class class;
};

/* `header` is bytes 0 to 7 of the task, `subtype` byte 8, and `address` bytes 32 to 43. */
struct task task_decode(enum chip_family chip, uint64_t header, uint8_t subtype,
			const uint32_t address[3]);
/* Where a kernel runs, as far as the header says. */
enum core_type task_core(enum chip_family chip, const struct task *task, uint8_t subtype);
/* On how many cores; 0 where the header does not say. */
uint16_t task_blocks(enum chip_family chip, uint64_t header);
/* How many unfinished tasks the runtime allows a stream whose ring has this depth. */
unsigned task_slots(enum chip_family chip, unsigned depth);
/* NULL for a number that the vendor's sources do not explain. */
const char *task_type_name(enum chip_family chip, uint16_t type);
const char *chip_family_name(enum chip_family chip);
