#include "user/frameworks/parallel.h"

#include <ctype.h>

#include "hal/abi/collectives.h"
#include "hal/abi/frameworks.h"
#include "user/process/memory.h"

#define COMMUNICATOR_WORDS 64
/* An old-style C++ string keeps its length this far before its text. */
#define LENGTH_BEFORE 24
#define MOST_DEVICES (1 << 20)

static bool is_whole_string(const struct memory *memory, uint64_t address, const char *text)
{
	size_t length = 0;

	while (isgraph((unsigned char)text[length]))
		length++;
	return length && !text[length] && memory_word(memory, address - LENGTH_BEFORE) == length;
}

/* The name's place is private. It is the first string, unless a later one has a usual name. */
static ssize_t find_name(const struct memory *memory, const void *input, void *output, size_t room)
{
	char text[GROUP_NAME_SIZE];
	ssize_t found = -ENOENT;

	for (size_t i = 0; i < COMMUNICATOR_WORDS; i++) {
		uint64_t address =
			memory_word(memory, *(const uint64_t *)input + i * sizeof(address));

		memory_text(memory, address, text, sizeof(text));
		if (is_usual_group_name(text) ||
		    (found < 0 && is_whole_string(memory, address, text))) {
			memcpy(output, text, room);
			found = (ssize_t)room;
		}
		if (is_usual_group_name(text))
			break;
	}
	return found;
}

bool communicator_name(pid_t pid, uint64_t communicator, char out[GROUP_NAME_SIZE])
{
	return memory_inspect(pid, find_name, &communicator, sizeof(communicator), out,
			      GROUP_NAME_SIZE) > 0;
}

static bool read_context(const struct memory *memory, uint64_t pointer,
			 struct parallel_context *out)
{
	uint64_t context = memory_word(memory, pointer);
	char class[128];

	memory_class_name(memory, memory_word(memory, pointer + sizeof(pointer)), class,
			  sizeof(class));
	out->devices = (int64_t)memory_word(memory, context + PARALLEL_DEVICES);
	out->rank = (int64_t)memory_word(memory, context + PARALLEL_RANK);
	out->stages = (int64_t)memory_word(memory, context + PARALLEL_STAGES);
	return strstr(class, "15ParallelContext") &&
	       memory_identifier(memory, memory_word(memory, context + PARALLEL_MODE), out->mode,
				 sizeof(out->mode)) &&
	       out->devices > 0 && out->devices <= MOST_DEVICES && out->rank >= 0 &&
	       out->rank <= MOST_DEVICES && out->stages > 0 && out->stages <= MOST_DEVICES;
}

/* On aarch64, the code may refer only to a variable that lies a little before it. */
static ssize_t find_context(const struct memory *memory, const void *input, void *output,
			    size_t room)
{
	const uint64_t *statics = input;

	for (size_t i = 0; i < MAX_STATICS && statics[i]; i++) {
		for (size_t word = 0; word < COMMUNICATOR_WORDS; word++) {
			if (read_context(memory, statics[i] + word * sizeof(uint64_t), output))
				return (ssize_t)room;
		}
	}
	return -ENOENT;
}

bool parallel_context_of(pid_t pid, struct parallel_context *out)
{
	uint64_t statics[MAX_STATICS];

	library_statics(pid, MINDSPORE_COMMON_LIBRARY, MINDSPORE_PARALLEL_CONTEXT, statics);
	return memory_inspect(pid, find_context, statics, sizeof(statics), out, sizeof(*out)) > 0;
}
