/* Reads the state of a CPython interpreter from inside its own thread. See docs/python.md. */
#pragma once

#include "bpf/python_gc.bpf.h"

#define PYTHON_MAP(name, map_type, entries, value_type)                                            \
	struct {                                                                                   \
		__uint(type, map_type);                                                            \
		__uint(max_entries, entries);                                                      \
		__uint(key_size, sizeof(__u32));                                                   \
		__uint(value_size, sizeof(value_type));                                            \
	} name SEC(".maps")

PYTHON_MAP(pythons, BPF_MAP_TYPE_HASH, 2048, struct python_interpreter);
PYTHON_MAP(python_threads, BPF_MAP_TYPE_HASH, 16384, struct python_thread);
PYTHON_MAP(python_walks, BPF_MAP_TYPE_PERCPU_ARRAY, WALKERS, struct python_walk);

INLINE struct python_interpreter *current_python(void)
{
	__u32 pid = bpf_get_current_pid_tgid() >> 32;

	return bpf_map_lookup_elem(&pythons, &pid);
}

/* Returns the frame's caller. */
INLINE __u64 copy_frame(const struct python_offsets *offsets, __u64 frame, __u8 *copy,
			struct python_frame *out)
{
	__u64 caller;

	read_memory(copy, offsets->frame_size, frame);
	caller = python_frame_take(offsets, copy, out);
	/* Only the deep probes need it, and a size of 0 reads nothing. */
	read_memory(&out->first_argument, offsets->argument_size & sizeof(__u64),
		    frame + offsets->frame_locals);
	read_memory(copy, PYTHON_CODE_HEAD, out->code);
	out->fingerprint = python_fingerprint(
		offsets, copy, read_word(python_word(copy, offsets->code_name) + PYTHON_TEXT_HASH));
	return caller;
}

/* Copies as many frames as fit in one program, and calls itself for the rest. */
INLINE int walk_frames(void *ctx, __u32 walker, void *self)
{
	struct python_walk *walk = bpf_map_lookup_elem(&python_walks, &walker);
	struct python_interpreter *python = current_python();
	struct python_frame *frames;
	__u64 frame, size;

	if (!walk || !python)
		return 0;
	size = walk->event.data_size;
	if (size > sizeof(walk->frames) - PYTHON_FRAMES_A_PROGRAM * sizeof(*frames))
		return 0;
	frames = (void *)walk->frames + size;
	frame = walk->frame;
#pragma unroll
	for (int i = 0; i < PYTHON_FRAMES_A_PROGRAM; i++) {
		if (frame) {
			frame = copy_frame(&python->offsets, frame, walk->copy, &frames[i]);
			walk->event.data_size += sizeof(*frames);
		}
	}
	/* Newer kernels may preempt a program: two walks that met here are both spoilt. */
	if (walk->event.tid != current_tid()) {
		walk->event.tid = 0;
		return 0;
	}
	walk->frame = frame;
	if (frame && walk->event.data_size < sizeof(walk->frames))
		bpf_tail_call(ctx, self, 0);
	size = *(volatile __u32 *)&walk->event.data_size;
	if (size <= sizeof(walk->frames))
		emit(ctx, &walk->event, sizeof(walk->event) + size);
	return 0;
}

/* A program can call only its own type. The recorder puts each in its map. */
#define PYTHON_WALKER(program, section, walker, result)                                            \
	PYTHON_MAP(to_##program, BPF_MAP_TYPE_PROG_ARRAY, 1, __u32);                               \
	SEC(section)                                                                               \
	int program(void *ctx)                                                                     \
	{                                                                                          \
		walk_frames(ctx, walker, &to_##program);                                           \
		return result;                                                                     \
	}

PYTHON_WALKER(walk_sample, "perf_event", WALKER_SAMPLE, 0)
PYTHON_WALKER(walk_syscall, "raw_tp", WALKER_SYSCALL, 0)
PYTHON_WALKER(walk_call, "uprobe", WALKER_CALL, 0)
PYTHON_WALKER(walk_switch, "tracepoint", WALKER_SWITCH, PASS_ON)

INLINE __u64 innermost_frame(const struct python_offsets *offsets, __u64 state)
{
	__u64 frame = read_word(state + offsets->thread_frame);

	return offsets->has_cframe ? read_word(frame + offsets->cframe_frame) : frame;
}

INLINE void observe(void *ctx, __u32 walker, enum python_moment moment, void *walker_program,
		    __u64 since_ns, __u64 now)
{
	__u32 tid = current_tid(), collecting;
	struct python_thread *thread = bpf_map_lookup_elem(&python_threads, &tid);
	__u64 state = thread ? read_word(thread->state_slot) : 0;
	struct python_interpreter *python;
	struct probe_config *settings;
	struct python_walk *walk;
	bool wants_frames;

	if (!state)
		return;
	python = current_python();
	settings = single_value(&config);
	walk = bpf_map_lookup_elem(&python_walks, &walker);
	if (!python || !settings || !walk ||
	    thread->robust_list - read_word(state + python->offsets.thread_id) >= PTHREAD_HEAD_SIZE)
		return;
	collecting = walker == WALKER_SAMPLE ? python_collecting(python, state) : 0;
	wants_frames = settings->python_stacks;
	if (!collecting && !wants_frames)
		return;
	event_begin(&walk->event, EVENT_STACK, now);
	walk->event.stack.duration_ns = now - since_ns;
	walk->event.stack.moment = moment;
	walk->event.stack.collecting = collecting;
	walk->frame = wants_frames ? innermost_frame(&python->offsets, state) : 0;
	if (walk->frame)
		bpf_tail_call(ctx, walker_program, 0);
	if (collecting)
		emit(ctx, &walk->event, sizeof(walk->event));
}

/*
 * Emits EVENT_STACK for this span, if the current thread is running Python. It may not return,
 * so it must be the last thing that a program does.
 */
#define python_observe(ctx, moment, since_ns, now)                                                 \
	((moment) == PYTHON_AT_SAMPLE                                                              \
		 ? observe(ctx, WALKER_SAMPLE, moment, &to_walk_sample, since_ns, now)             \
	 : __builtin_types_compatible_p(__typeof__(ctx), struct registers *)                       \
		 ? observe(ctx, WALKER_CALL, moment, &to_walk_call, since_ns, now)                 \
		 : observe(ctx, WALKER_SYSCALL, moment, &to_walk_syscall, since_ns, now))
