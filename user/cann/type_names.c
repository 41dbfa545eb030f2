#include "user/cann/type_names.h"

#include <stdio.h>

#include "hal/abi/executors.h"
#include "hal/abi/kernels.h"
#include "user/process/library.h"
#include "user/process/proxy.h"

#define LONGEST_NAME 64
#define MOST_NAMES 8192
/* The list grows as the job uses new operators. */
#define MOST_READINGS 8

size_t type_names_read(const struct memory *memory, uint64_t symbol, char *out, size_t room)
{
	uint64_t vector = memory_word(memory, symbol), item = memory_word(memory, vector);
	uint64_t count = (memory_word(memory, vector + sizeof(uint64_t)) - item) / TYPE_NAME_SIZE;
	size_t used = 0;

	for (count = count <= MOST_NAMES ? count : 0; count-- && used + LONGEST_NAME <= room;
	     item += TYPE_NAME_SIZE) {
		uint64_t string = memory_word(memory, item);

		if (!memory_identifier(memory, memory_word(memory, string), out + used,
				       LONGEST_NAME))
			memory_identifier(memory, string, out + used, LONGEST_NAME);
		used += strlen(out + used) + 1;
	}
	return used;
}

static ssize_t inspect(const struct memory *memory, const void *symbol, void *out, size_t room)
{
	return (ssize_t)type_names_read(memory, *(const uint64_t *)symbol, out, room);
}

/* Without memory, the names stay unknown. */
static void read_again(struct type_names *names)
{
	ssize_t size = 0;

	if (!names->readings)
		names->address = library_symbol(names->pid, "libnnopbase.so", TYPE_NAMES_SYMBOL);
	if (names->readings++ >= MOST_READINGS || !names->address)
		return;
	names->by_number.count = 0;
	map_free(&names->by_id);
	names->texts = names->texts ?: malloc(PROXY_OUTPUT_SIZE);
	if (names->texts)
		size = memory_inspect(names->pid, inspect, &names->address, sizeof(names->address),
				      names->texts, PROXY_OUTPUT_SIZE);
	for (ssize_t at = 0; at < size; at += (ssize_t)strlen(names->texts + at) + 1) {
		const char *name = names->texts + at;

		if (VEC_PUSH(names->by_number, name) ||
		    map_set(&names->by_id, profiling_id(name), (uintptr_t)name))
			return;
	}
}

const char *type_name_by_number(struct type_names *names, uint32_t number)
{
	if (number >= names->by_number.count)
		read_again(names);
	return number < names->by_number.count ? names->by_number.items[number] : "";
}

const char *type_name_by_id(struct type_names *names, uint64_t id)
{
	/* Generated operators and MemSet need not be in the list, and these matter most. */
	static const char *const usual[] = {
		"MatMulV2",
		"MatMulV3",
		"BatchMatMulV2",
		"BatchMatMulV3",
		"GroupedMatmul",
		"Conv2D",
		"Conv2DBackpropInput",
		"Conv2DBackpropFilter",
		"FlashAttentionScore",
		"FlashAttentionScoreGrad",
		"Cast",
		"TransData",
		"Transpose",
		"MemSet",
	};

	for (size_t i = 0; i < ARRAY_SIZE(usual); i++) {
		if (profiling_id(usual[i]) == id)
			return usual[i];
	}
	if (id && !map_find(&names->by_id, id))
		read_again(names);
	return map_pointer(&names->by_id, id) ?: "";
}

void type_names_free(struct type_names *names)
{
	free(names->texts);
	names->texts = NULL;
	VEC_FREE(names->by_number);
	map_free(&names->by_id);
}

/* It is the operator's, the level-0 function's and the type's. The second is kept nowhere. */
void kernel_name_find(const char *api, const char *type, uint64_t id, char out[KERNEL_NAME_SIZE])
{
	const char *stems[] = { type, api + MIN(strlen(api), strlen("aclnn")), "MatMul",
				"BatchMatMul" };
	static const char *const endings[] = { "", "AiCore", "Common", "AiCpu", "Nd" };

	for (size_t i = 0; i < ARRAY_SIZE(stems) * ARRAY_SIZE(endings); i++) {
		snprintf(out, KERNEL_NAME_SIZE, "%s_%s%s_%s", api, stems[i / ARRAY_SIZE(endings)],
			 endings[i % ARRAY_SIZE(endings)], type);
		if (profiling_id(out) == id)
			return;
	}
	snprintf(out, KERNEL_NAME_SIZE, "%s", profiling_id(type) == id ? type : "");
}
