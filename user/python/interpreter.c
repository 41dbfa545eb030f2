#include "user/python/interpreter.h"

#include <errno.h>

#define TYPE_IS_READY (1 << 12)
/* glibc has 32 keys of two words each, six words after the list's head. */
#define SLOT_SEARCH_WORDS 80

/* The collector points to its own first generation, which nothing else does by chance. */
static bool read_collector(const struct memory *memory, const struct python_layout *layout,
			   uint64_t interpreter, struct python_collector *out)
{
	uint64_t address = interpreter + layout->interpreter_collector;

	if (memory_read(memory, address, out, sizeof(*out)) || !out->permanent.first ||
	    out->permanent.threshold || (uint32_t)out->collecting > 1)
		return false;
	/* The incremental one does not, but its list of frozen objects leads back to it. */
	if (!layout->interpreter_generations)
		return (memory_word(memory, out->permanent.first + 8) & ~PYTHON_NODE_FLAGS) ==
		       address;
	return memory_word(memory, interpreter + layout->interpreter_youngest) ==
	       interpreter + layout->interpreter_generations;
}

static bool read_gil(const struct memory *memory, const struct python_build *build,
		     uint64_t address, struct python_gil *out)
{
	return address - build->runtime < build->runtime_size &&
	       memory_read(memory, address, out, sizeof(*out)) == 0 && out->last_holder &&
	       out->last_holder % sizeof(uint64_t) == 0 && (uint32_t)out->locked <= 1 &&
	       out->switches;
}

static bool is_code_type(const struct memory *memory, const struct python_build *build)
{
	return memory_word(memory, build->code_type + PYTHON_TYPE_FLAGS) & TYPE_IS_READY &&
	       memory_word(memory, build->code_type + PYTHON_TYPE_BASIC_SIZE) ==
		       build->layout->code_size;
}

int python_interpreter_find(const struct memory *memory, const struct python_build *build,
			    struct python_interpreter *out)
{
	const struct python_layout *layout = build->layout;
	struct python_collector collector;
	struct python_gil gil;
	uint64_t interpreter;
	int err = memory_read(memory, build->runtime + layout->runtime_interpreter, &interpreter,
			      sizeof(interpreter));

	if (err || !interpreter)
		return err ? err : -EAGAIN;
	*out = (struct python_interpreter){
		.gil = layout->runtime_gil
			       ? build->runtime + layout->runtime_gil
			       : memory_word(memory, interpreter + layout->interpreter_gil),
		.collector = interpreter + layout->interpreter_collector,
		.generations = layout->interpreter_generations
				       ? interpreter + layout->interpreter_generations
				       : 0,
		.offsets = layout->offsets,
	};
	if (memory_word(memory, interpreter + layout->interpreter_runtime) != build->runtime ||
	    !read_gil(memory, build, out->gil, &gil) ||
	    !read_collector(memory, layout, interpreter, &collector) ||
	    !is_code_type(memory, build))
		return -EPROTO;
	/* The GIL was read first. Its first holder owns any collection until a second has had it.
	 */
	out->sure_switches = collector.collecting ? 1 : gil.switches;
	return 0;
}

uint64_t python_state_slot_find(const struct memory *memory, const struct python_build *build,
				uint64_t robust_list)
{
	const struct python_layout *layout = build->layout;
	uint64_t interpreter = memory_word(memory, build->runtime + layout->runtime_interpreter);
	uint64_t words[SLOT_SEARCH_WORDS];

	if (!interpreter || memory_read(memory, robust_list, words, sizeof(words)))
		return 0;
	for (size_t i = 1; i < ARRAY_SIZE(words); i++) {
		if (words[i] &&
		    memory_word(memory, words[i] + PYTHON_THREAD_INTERPRETER) == interpreter &&
		    robust_list - memory_word(memory, words[i] + layout->offsets.thread_id) <
			    PTHREAD_HEAD_SIZE)
			return i * sizeof(words[0]);
	}
	return 0;
}
