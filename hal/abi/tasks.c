#include "hal/abi/tasks.h"

#include <string.h>

#include "bpf/events.h"

#define STARS_TYPE_MASK 0x3f
#define FFTS_TYPE_MASK 0x7
#define FFTS_PLUS 4
#define FFTS_MIXED 5
#define TYPES 67
#define SLOTS_310P 1024

struct task_type {
	const char *name;
	enum task_class class;
};

static const struct task_type types_910b[TYPES] = {
	[0] = { "kernel", TASK_KERNEL },       [1] = { "ai_cpu", TASK_KERNEL },
	[3] = { "placeholder", TASK_CONTROL }, [4] = { "event_record", TASK_SIGNAL },
	[5] = { "event_wait", TASK_WAIT },     [6] = { "notify_record", TASK_SIGNAL },
	[7] = { "notify_wait", TASK_WAIT },    [8] = { "write_value", TASK_SIGNAL },
	[11] = { "sdma_copy", TASK_COPY },     [12] = { "dvpp", TASK_KERNEL },
	[13] = { "dvpp", TASK_KERNEL },	       [14] = { "dvpp", TASK_KERNEL },
	[15] = { "dsa", TASK_KERNEL },	       [16] = { "roce", TASK_COPY },
	[17] = { "pcie_copy", TASK_COPY },     [20] = { "condition", TASK_CONTROL },
};

static const struct task_type types_950[TYPES] = {
	[0] = { "cube_kernel", TASK_KERNEL },	[1] = { "vector_kernel", TASK_KERNEL },
	[2] = { "fusion_kernel", TASK_KERNEL }, [3] = { "placeholder", TASK_CONTROL },
	[4] = { "ai_cpu", TASK_KERNEL },	[5] = { "ai_cpu", TASK_KERNEL },
	[6] = { "notify_record", TASK_SIGNAL }, [7] = { "notify_wait", TASK_WAIT },
	[8] = { "write_value", TASK_SIGNAL },	[9] = { "ub_copy", TASK_COPY },
	[10] = { "async_copy", TASK_COPY },	[11] = { "sdma_copy", TASK_COPY },
	[15] = { "cache", TASK_CONTROL },	[16] = { "ccu", TASK_CONTROL },
	[20] = { "condition", TASK_CONTROL },
};

static const struct task_type types_310p[TYPES] = {
	[0] = { "kernel", TASK_KERNEL },
	[1] = { "ai_cpu", TASK_KERNEL },
	[2] = { "event_record", TASK_SIGNAL },
	[3] = { "event_wait", TASK_WAIT },
	[5] = { "copy", TASK_COPY },
	[13] = { "model_execute", TASK_CONTROL },
	[66] = { "vector_kernel", TASK_KERNEL },
};

static const struct task_type *type_of(enum chip_family chip, uint16_t type)
{
	const struct task_type *types = chip == CHIP_950    ? types_950
					: chip == CHIP_310P ? types_310p
							    : types_910b;

	return type < TYPES && types[type].name ? &types[type] : NULL;
}

static uint64_t address_from(uint32_t low, uint32_t high)
{
	return (uint64_t)(high & 0xffff) << 32 | low;
}

struct task task_decode(enum chip_family chip, uint64_t header, uint8_t subtype,
			const uint32_t address[3])
{
	struct task task = { .type = header & STARS_TYPE_MASK, .stream = -1 };
	const struct task_type *type;

	/* Most tasks are kernels. */
	if (header == TASK_HEADER_UNREAD)
		return (struct task){ .type = TYPES, .stream = -1, .class = TASK_KERNEL };
	if (chip == CHIP_310P) {
		task.type = header >> 48;
		task.stream = (uint16_t)header;
		task.id = (uint16_t)(header >> 16);
	} else if (chip == CHIP_950) {
		task.id = header >> 32;
		if (task.type == 0)
			task.address = address_from(address[0], address[2]);
		else if (task.type == 1)
			task.address = address_from(address[1], address[2] >> 16);
	} else {
		task.stream = (uint16_t)(header >> 32);
		task.id = header >> 48;
		if (task.type == 0 && (subtype & FFTS_TYPE_MASK) != FFTS_PLUS)
			task.address = address_from(address[0], address[1]);
	}
	type = type_of(chip, task.type);
	task.class = type ? type->class : TASK_CONTROL;
	return task;
}

enum core_type task_core(enum chip_family chip, const struct task *task, uint8_t subtype)
{
	static const struct {
		const char *type;
		enum core_type core;
	} cores[] = {
		{ "cube_kernel", CORE_CUBE },
		{ "vector_kernel", CORE_VECTOR },
		{ "ai_cpu", CORE_AI_CPU },
		{ "dsa", CORE_DSA },
	};
	const char *type = task_type_name(chip, task->type);

	if (chip == CHIP_910B && !task->type) {
		subtype &= FFTS_TYPE_MASK;
		return subtype <= 1	       ? (subtype ? CORE_VECTOR : CORE_CUBE)
		       : subtype == FFTS_MIXED ? CORE_MIX
					       : CORE_UNKNOWN;
	}
	for (size_t i = 0; type && i < sizeof(cores) / sizeof(cores[0]); i++) {
		if (strcmp(type, cores[i].type) == 0)
			return cores[i].core;
	}
	return CORE_UNKNOWN;
}

uint16_t task_blocks(enum chip_family chip, uint64_t header)
{
	return chip == CHIP_310P || header == TASK_HEADER_UNREAD ? 0 : (uint16_t)(header >> 16);
}

unsigned task_slots(enum chip_family chip, unsigned depth)
{
	return (chip == CHIP_310P && depth > SLOTS_310P ? SLOTS_310P : depth) - 1;
}

const char *task_type_name(enum chip_family chip, uint16_t type)
{
	const struct task_type *found = type_of(chip, type);

	return found ? found->name : NULL;
}

const char *chip_family_name(enum chip_family chip)
{
	return chip == CHIP_950 ? "950" : chip == CHIP_310P ? "310P/910A" : "910B/A3";
}
