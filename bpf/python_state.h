/* What the Python probes and the recorder share. None of it is stored. */
#pragma once

#include <stdbool.h>

#include "bpf/events.h"

#define PYTHON_FRAMES_A_PROGRAM 32
#define PYTHON_MAX_FRAMES (6 * PYTHON_FRAMES_A_PROGRAM)

/* Offsets that are the same in every known version. */
#define PYTHON_OBJECT_TYPE 8
#define PYTHON_TEXT_HASH 24
#define PYTHON_REFERENCE_TAG                                                                       \
	1ULL /* from 3.14 on, it may be set in a frame's pointer to its code                       \
	      */
#define PYTHON_CODE_HEAD 144 /* the bytes of a code object that hold all that is read of it */

/* In the second word of an object's list node. Marking sets it first to last, then clears it so. */
#define PYTHON_NODE_FLAGS 3ULL
#define PYTHON_NODE_IS_BEING_MARKED 2

/* A thread's pthread_t points this far, at most, below its list of robust futexes. */
#define PTHREAD_HEAD_SIZE 2048

struct python_offsets {
	__u8 thread_id, thread_frame; /* in a thread state */
	__u8 has_cframe, cframe_frame; /* `thread_frame` may lead to the frame by way of this */
	__u8 frame_size, frame_previous, frame_code, frame_instruction;
	__u8 code_first_line, code_file, code_name, code_lines;
	__u8 argument_size; /* 0 unless the first local is wanted */
	__u16 frame_locals;
};

/* The start of struct _gil_runtime_state. */
struct python_gil {
	__u64 interval_us, last_holder;
	__s32 locked;
	__u64 switches;
};

/* Two parts of struct _gc_runtime_state. Before 3.14, a pointer lies between them. */
struct python_generation {
	__u64 first, last;
	__s32 threshold, count;
};

struct python_generations {
	struct python_generation of[3];
};

struct python_collector {
	struct python_generation permanent;
	struct {
		__u64 collections, collected, uncollectable;
	} statistics[3];
	__s32 collecting;
};

/* By pid. */
struct python_interpreter {
	__u64 gil, collector;
	__u64 generations; /* 0 where the collector is incremental, and its counts tell nothing */
	struct python_offsets offsets;
	/* The rest is the probe's own, and changes only on behalf of the GIL's holder. */
	__u32 collecting_tid;
	__u64 collection; /* the number of the one that `collecting_tid` runs */
	/* While the GIL has had just so many switches, its holder owns any collection. */
	__u64 sure_switches;
	__u32 generation;
};

/* What one look at the collector shows. */
struct python_collection {
	__u64 number;
	__u32 generation;
	bool is_running, marks;
	bool is_counted; /* else gc.callbacks or finalizers are at work, and the counts may be stale
			  */
};

/* A collection first zeroes the counts up to its generation, and adds one to the next. */
static inline __attribute__((always_inline)) __u32 python_counted_generation(__u32 middle_count,
									     __u32 oldest_count)
{
	return middle_count ? 0 : oldest_count ? 1 : 2;
}

/* The event's `collecting` for `tid`, which held the GIL throughout the look. */
static inline __attribute__((always_inline)) __u32
python_holder_collects(struct python_interpreter *python, const struct python_collection *now,
		       __u64 gil_switches, __u32 tid)
{
	if (!now->is_running) {
		python->sure_switches = gil_switches;
		python->collecting_tid = 0;
		return 0;
	}
	if (python->collecting_tid != tid || python->collection != now->number) {
		/* Marking never lets go of the GIL. */
		if (!now->marks && python->sure_switches != gil_switches)
			return 0;
		python->collecting_tid = tid;
		python->collection = now->number;
		python->generation = PYTHON_ANY_GENERATION;
	}
	python->sure_switches = gil_switches;
	if (now->is_counted)
		python->generation = 1 + now->generation;
	return python->generation;
}

/* By tid. */
struct python_thread {
	__u64 robust_list;
	__u64 state_slot; /* where the C library keeps the thread's own PyThreadState, or NULL */
};

/* The data of EVENT_STACK as the probes emit it, innermost first. */
struct python_frame {
	__u64 code;
	__u32 instruction; /* an index, or the low half of an address */
	__u32 fingerprint;
	__u64 first_argument;
};

/* Each type of program has its own walk, as one may interrupt another. */
enum python_walker {
	WALKER_SAMPLE,
	WALKER_SYSCALL,
	WALKER_CALL,
	WALKER_SWITCH,
	WALKERS
};

struct python_walk {
	__u64 frame;
	struct event event;
	/* Without stacks, the map's values end here. */
	struct python_frame frames[PYTHON_MAX_FRAMES];
	__u8 copy[256 + 8]; /* the verifier allows for a word at any offset */
};

static inline __attribute__((always_inline)) __u64 python_word(const __u8 *object, __u8 offset)
{
	return *(const __u64 *)(object + offset);
}

/* Takes all but the fingerprint from a copy of a frame, and returns the frame's caller. */
static inline __attribute__((always_inline)) __u64
python_frame_take(const struct python_offsets *offsets, const __u8 *frame, struct python_frame *out)
{
	out->instruction = python_word(frame, offsets->frame_instruction);
	out->code = python_word(frame, offsets->frame_code) & ~PYTHON_REFERENCE_TAG;
	return python_word(frame, offsets->frame_previous);
}

/*
 * Tells a code object from a later one at the same address. The parts of a freed one are often
 * reused along with it, so their addresses are not enough: `name_hash` depends on the name's text.
 */
static inline __attribute__((always_inline)) __u32
python_fingerprint(const struct python_offsets *offsets, const __u8 *code, __u64 name_hash)
{
	const __u64 odd = 0x5bd1e995;
	__u64 hash = name_hash * odd + python_word(code, PYTHON_OBJECT_TYPE);

	hash = hash * odd + *(const __u32 *)(code + offsets->code_first_line);
	hash = hash * odd + python_word(code, offsets->code_file);
	hash = hash * odd + python_word(code, offsets->code_name);
	hash = hash * odd + python_word(code, offsets->code_lines);
	return hash ^ hash >> 32;
}
