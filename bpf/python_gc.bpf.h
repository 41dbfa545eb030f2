/*
 * Tells whether the current thread is in CPython's garbage collector. The collector's flag belongs
 * to the whole interpreter, and stays set while a finalizer lets other threads have the GIL, so a
 * thread must also be shown to own the collection.
 */
#pragma once

#include "bpf/common.bpf.h"
#include "bpf/python_state.h"

/* In the second word of an object's list node. */
#define NODE_FLAGS 3ULL
#define NODE_IS_BEING_MARKED 2

#define COLLECTOR_FIELD(python, field)                                                             \
	((python)->collector + offsetof(struct python_collector, field))

/* These give 0 for an address that cannot be read. */
INLINE __u64 read_word(__u64 address)
{
	__u64 value;

	read_memory(&value, sizeof(value), address);
	return value;
}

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

/* A collection first zeroes the counts up to its generation, and adds one to the next. */
INLINE __u32 counted_generation(const struct python_interpreter *python)
{
	if (read_int(COLLECTOR_FIELD(python, generations[1].count)))
		return 0;
	return read_int(COLLECTOR_FIELD(python, generations[2].count)) ? 1 : 2;
}

/* Marking flags the objects from first to last, then clears them in the same order. */
INLINE bool is_marking(const struct python_interpreter *python, __u32 generation)
{
	__u64 list = python->collector + generation * sizeof(struct python_generation);
	__u64 first = read_word(list), last = read_word(list + 8) & ~NODE_FLAGS;

	return (read_word(first + 8) | read_word(last + 8)) & NODE_IS_BEING_MARKED;
}

/* Returns the event's `collecting`. */
INLINE __u32 python_collecting(struct python_interpreter *python, __u64 state)
{
	bool is_running = read_int(COLLECTOR_FIELD(python, collecting));
	bool marks = false, is_counted = false;
	__u32 tid = current_tid(), generation = 0;
	struct python_gil gil;
	__u64 collection = 0;

	if (is_running) {
		collection = finished_collections(python);
		/* Otherwise gc.callbacks or finalizers are at work, and the counts may be stale. */
		is_counted = !read_int(COLLECTOR_FIELD(python, generations[0].count));
		generation = counted_generation(python);
		marks = is_marking(python, generation);
	}
	/* Last: this thread stands still, so if it holds the GIL now, it held it all along. */
	if (read_memory(&gil, sizeof(gil), python->gil) || gil.last_holder != state)
		return 0;
	if (!is_running) {
		python->sure_switches = gil.switches;
		python->collecting_tid = 0;
		return 0;
	}
	if (python->collecting_tid != tid || python->collection != collection) {
		/* Marking never lets go of the GIL. */
		if (!marks && python->sure_switches != gil.switches)
			return 0;
		python->collecting_tid = tid;
		python->collection = collection;
		python->generation = PYTHON_ANY_GENERATION;
	}
	python->sure_switches = gil.switches;
	if (is_counted)
		python->generation = 1 + generation;
	return python->generation;
}
