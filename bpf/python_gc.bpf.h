/*
 * Tells whether the current thread is in CPython's garbage collector. The collector's flag belongs
 * to the whole interpreter, and stays set while a finalizer lets other threads have the GIL, so a
 * thread must also be shown to own the collection.
 */
#pragma once

#include "bpf/common.bpf.h"
#include "bpf/python_state.h"

#define COLLECTOR_FIELD(python, field)                                                             \
	((python)->collector + offsetof(struct python_collector, field))

#define GENERATION_FIELD(python, field)                                                            \
	((python)->generations + offsetof(struct python_generations, field))

INLINE __u32 read_int(__u64 address)
{
	__u32 value;

	read_memory(&value, sizeof(value), address);
	return value;
}

INLINE __u64 finished_collections(const struct python_interpreter *python)
{
	return read_word(COLLECTOR_FIELD(python, statistics[0].collections)) +
	       read_word(COLLECTOR_FIELD(python, statistics[1].collections)) +
	       read_word(COLLECTOR_FIELD(python, statistics[2].collections));
}

INLINE bool is_marking(const struct python_interpreter *python, __u32 generation)
{
	__u64 list = python->generations + generation * sizeof(struct python_generation);
	__u64 first = read_word(list), last = read_word(list + 8) & ~PYTHON_NODE_FLAGS;

	return (read_word(first + 8) | read_word(last + 8)) & PYTHON_NODE_IS_BEING_MARKED;
}

/* Returns the event's `collecting`. */
INLINE __u32 python_collecting(struct python_interpreter *python, __u64 state)
{
	struct python_collection now = { .is_running =
						 read_int(COLLECTOR_FIELD(python, collecting)) };
	struct python_gil gil;

	if (now.is_running)
		now.number = finished_collections(python);
	if (now.is_running && python->generations) {
		now.is_counted = !read_int(GENERATION_FIELD(python, of[0].count));
		now.generation =
			python_counted_generation(read_int(GENERATION_FIELD(python, of[1].count)),
						  read_int(GENERATION_FIELD(python, of[2].count)));
		now.marks = is_marking(python, now.generation);
	}
	/* Last: this thread stands still, so if it holds the GIL now, it held it all along. */
	if (read_memory(&gil, sizeof(gil), python->gil) || gil.last_holder != state)
		return 0;
	return python_holder_collects(python, &now, gil.switches, current_tid());
}
