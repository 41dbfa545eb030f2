/*
 * What happened on one host, indexed by job and thread. It takes events one by one, from a
 * capture or from a live recorder, and interprets none of them beyond decoding.
 *
 * Its directory (jobs, threads, operators, texts, stacks, properties, coverage and device events)
 * lasts. Its history, which is all the rest, may be forgotten or, in windows.h, exchanged.
 *
 * Every array is sorted by time; stretches of time by their end. Threads are named by their
 * index in `trace.threads`, where 0 is nobody. Texts are ids for trace_text(), and
 * stacks are indexes in `trace.stacks`.
 */
#pragma once

#include "analysis/capture/sink.h"
#include "analysis/support/intervals.h"
#include "analysis/support/map.h"
#include "analysis/support/vec.h"
#include "analysis/trace/properties.h"
#include "analysis/trace/stacks.h"
#include "hal/abi/gauges.h"
#include "hal/abi/tasks.h"

struct submission {
	uint64_t time_ns;
	uint32_t op; /* in job.ops */
	uint32_t thread;
	uint32_t task_id;
	uint16_t queue; /* in job.queues */
	uint8_t entries;
	uint8_t class; /* enum task_class */
};

#define UNKNOWN_TASK_TYPE "task"

/* A kind of task: one kernel, or all tasks of a type that has no address. */
struct op {
	uint64_t key; /* the same in every trace of one recording */
	uint64_t address;
	const char *type; /* always there */
	uint32_t name;
	uint32_t other_name; /* set if several operators run this kernel */
	uint16_t blocks; /* 0 if they vary or are not known */
	uint8_t core; /* enum core_type */
	bool was_sent;
};

/* A kernel with the tensors that it was launched on. */
struct kernel {
	uint32_t name, type, attributes;
	uint32_t blocks; /* 0: unknown */
	uint8_t core, mix_ratio;
	bool is_hf32;
	struct tensors tensors;
};

/* A kernel's launch in a step that was probed deeply. */
struct deep_launch {
	uint64_t address;
	uint32_t name; /* of its operator */
	uint32_t kernel; /* for job_kernel() */
	uint32_t stack, module;
	uint32_t queued_us;
	uint8_t phase, step;
};

struct graph_kernel {
	uint32_t model, stream, task, kernel;
	uint32_t name; /* of its operator */
};

struct queue {
	uint16_t id;
	uint16_t device; /* as the job numbers it; DEVICE_UNKNOWN unless it is fed */
	uint16_t head, tail; /* when last sampled */
	int32_t stream; /* -1: unknown */
	uint64_t entries, kernels; /* sent to it */
	bool fed; /* the host sent to it during the recording */
	bool is_sampled; /* ever */
};

struct queue_sample {
	uint64_t time_ns; /* when the read returned */
	uint32_t read_ns;
	uint16_t queue, head, tail, depth, flags;
};

static inline uint32_t ring_distance(uint32_t from, uint32_t to, uint32_t depth)
{
	return (to + depth - from % depth) % depth;
}

static inline uint16_t queue_sample_pending(const struct queue_sample *sample)
{
	return ring_distance(sample->head, sample->tail, sample->depth);
}

/* A library call, ioctl, system call, interrupt or streak of retries or yields. */
struct span {
	uint64_t start_ns, end_ns;
	uint64_t arguments[2]; /* a call's; an ioctl's bytes and address; an interrupt's number */
	uint32_t code; /* the call id, ioctl command, syscall class, interrupt type or SPIN_* */
	uint32_t name; /* of the file or the interrupt */
	uint32_t python_stack;
	uint32_t thread;
	int32_t result;
	int8_t direction; /* of an ioctl's copy, or -1 */
	uint8_t file_type, socket_role;
	uint8_t element_type; /* of a collective, for hccl_type_name() */
	bool open; /* cut off by the end of the recording */
};

typedef VEC(struct span) span_list;

enum span_type {
	SPAN_IOCTL,
	SPAN_SYSCALL,
	SPAN_INTERRUPT,
	SPAN_YIELDS,
	SPAN_RING_FULL,
	SPAN_TYPES
};

/* Blocked from `start_ns`, runnable from `ready_ns`, and back on `cpu` at `end_ns`. */
struct absence {
	uint64_t start_ns, ready_ns, end_ns;
	uint64_t object; /* as in struct event */
	uint32_t waker, rival;
	uint32_t python_stack;
	uint16_t cpu;
	uint8_t class, file_type, flags, socket_role;
};

struct sample {
	uint64_t time_ns;
	uint32_t function, kernel_stack, python_stack;
	uint32_t file; /* of a system call that no tracepoint saw */
	uint16_t cpu;
	uint8_t collecting, flags; /* as in struct event */
};

#define MAX_SPIN_PEERS 8

struct thread {
	uint32_t index, tid, pid;
	uint32_t name, process_name, python_name;
	bool watched; /* else only its name is known */
	bool syncs, calls;
	uint8_t flags; /* THREAD_* */
	uint32_t parent_pid; /* of its process; 0: unknown */
	uint64_t watched_ns; /* 0: all along */
	uint32_t spin_peers[MAX_SPIN_PEERS]; /* of a first thread: the pids of EVENT_PEER, then 0 */
	uint64_t submits; /* how often */
	uint32_t successor; /* the next thread with its tid */
	uint64_t born_ns, exit_ns; /* 0: outside the recording */
	VEC(struct absence) absences;
	VEC(struct sample) samples;
	span_list spans[SPAN_TYPES];
};

struct mark {
	uint64_t time_ns;
	uint32_t text; /* for the end of a range, that of its start */
	uint32_t range, thread;
	uint32_t domain; /* 0: the default one */
	uint64_t start_ns; /* for the end of a range; 0 if that was not seen */
	uint8_t type; /* enum mark_type */
};

/* See hal/abi/gauges.h. */
struct gauge {
	uint64_t time_ns;
	uint32_t kind, subject, parent, name;
	uint64_t values[GAUGE_VALUES];
};

typedef VEC(struct gauge) gauge_list;

/* One that the allocator handed out or took back in the deep steps. */
struct allocation {
	uint64_t bytes;
	struct tensor_life life;
	uint32_t name, stack, module;
	uint8_t phase, steps, born_step, freed_step;
};

struct communicator {
	uint64_t address;
	uint32_t name;
};

struct throttle {
	uint64_t start_ns, end_ns; /* between two polls */
	uint64_t throttled_ns;
	uint32_t cgroup;
};

struct kept_step {
	uint64_t start_ns, end_ns;
	int64_t index;
	uint32_t source; /* enum step_source */
};

/* The tasks of a step. All are 0 where they are not known. */
struct step_counts {
	uint32_t submissions, launches, copies;
};

struct followed_step {
	uint64_t start_ns, end_ns;
	struct step_counts counts;
	uint32_t source; /* enum step_source */
};

/* One source was off. */
struct coverage_gap {
	uint64_t start_ns, end_ns; /* UINT64_MAX while it lasts */
	uint32_t reason;
};

typedef VEC(struct coverage_gap) coverage_gap_list;

struct property {
	uint32_t name, text;
};

typedef VEC(struct property) property_list;

struct job {
	struct trace *trace;
	uint32_t pid;
	uint64_t attached_ns;
	uint64_t probed_ns; /* before this, some of its calls may have been missed */
	uint64_t exit_ns; /* 0 while any of its threads lives */
	enum chip_family chip;
	uint16_t first_device; /* as the job numbers it */
	property_list properties;
	VEC(uint32_t) notes;
	VEC(uint16_t) host_devices;
	coverage_gap_list coverage_gaps[EVENT_SOURCES]; /* by the source's bit */
	/* These speak of the whole recording, forgotten history included. */
	uint64_t sent, first_send_ns, last_send_ns;
	struct interval activity; /* from its first send, call or moving queue to its last */
	uint64_t first_sample_ns, last_sample_ns, moved_ns; /* of its queues */
	uint64_t longest_task_ns; /* for so long no queue moved, until a task finished */
	uint64_t call_ids; /* a bit for each kind of call that it made */
	bool had_sent; /* before the recording, as its queues show */
	VEC(struct submission) submissions;
	VEC(struct op) ops;
	VEC(struct queue) queues;
	VEC(struct queue_sample) queue_samples;
	span_list calls; /* of all threads */
	VEC(struct mark) marks;
	VEC(struct throttle) throttles;
	VEC(struct kept_step) kept_steps;
	VEC(struct followed_step) followed_steps;
	VEC(struct event) idle_odds;
	VEC(struct event) device_times;
	VEC(struct kernel) kernels;
	VEC(struct deep_launch) launches;
	VEC(struct graph_kernel) graph_kernels;
	VEC(struct allocation) allocations;
	VEC(struct communicator) communicators;
	gauge_list gauges;
	struct map model_by_graph;
	uint64_t python_runtime, python_runtime_size;
	/* What trace_forget() dropped, so that a live reader can keep its place. */
	size_t forgotten_submissions, forgotten_calls, forgotten_marks, forgotten_steps;
	struct map op_by_key, queue_by_key, device_time_by_key;
};

struct cpu_run {
	uint64_t start_ns, end_ns;
	uint32_t thread;
	uint16_t cpu;
};

struct device_event {
	struct event event;
	void *data;
};

struct trace {
	VEC(struct job *) jobs;
	VEC(struct thread *) threads;
	VEC(struct cpu_run) cpu_runs;
	interval_list losses; /* disjoint */
	VEC(struct device_event) device_events;
	gauge_list gauges;
	property_list properties;
	VEC(uint32_t) notes;
	struct map texts; /* by id, of which a long-lived recorder leaves most behind */
	struct stacks stacks;
	uint64_t first_ns, last_ns;
	struct interval refilled; /* the time whose history it was given again; else empty */
	uint64_t events, lost_events;
	struct map job_by_pid, thread_by_tid;
	struct job *recent_job;
	struct thread *recent_thread;
};

struct trace *trace_new(void);
void trace_free(struct trace *trace); /* accepts NULL */
struct event_sink trace_sink(struct trace *trace);
/* Bounds the memory of a live trace. */
void trace_forget(struct trace *trace, uint64_t before_ns);
/* Forgets history only. With UINT64_MAX, its memory is given back too. */
void trace_forget_history(struct trace *trace, uint64_t before_ns);
/* Empties the history, and returns a sink that takes that of `held` again, and nothing else. */
struct event_sink trace_refill_sink(struct trace *trace, struct interval held);

/* The time whose history is there. */
static inline struct interval trace_held(const struct trace *trace)
{
	return trace->refilled.end_ns ? trace->refilled
				      : (struct interval){ trace->first_ns, trace->last_ns };
}

/* Printable UTF-8; "" for 0 or an unknown id. */
const char *trace_text(const struct trace *trace, uint32_t id);
/* The latest value, or NULL. */
const char *trace_property(const struct trace *trace, const char *name);
const char *job_property(const struct job *job, const char *name);
/* `fallback` if the text is NULL or no whole number. */
int64_t property_number(const char *text, int64_t fallback);
/* Both from its environment, or -1. */
int job_rank(const struct job *job);
int64_t job_world_size(const struct job *job);

struct job *trace_job(const struct trace *trace, uint32_t pid);
/* As the kernel has it. */
const char *thread_name(const struct trace *trace, uint32_t thread);
/* For a reader: its name in Python, unless the kernel's says more. */
const char *thread_label(const struct trace *trace, uint32_t thread);

/* It is observed, and belongs to the job, to a process under it, or to one that was waited for. */
bool thread_works_for(const struct thread *thread, const struct job *job);

/* NULL for 0 or an unknown id. */
static inline const struct kernel *job_kernel(const struct job *job, uint32_t id)
{
	return id && id <= job->kernels.count ? &job->kernels.items[id - 1] : NULL;
}

#define OP_NAME_SIZE 48
/* The operator's name or, using `buffer`, the task's type and address. */
const char *op_name(const struct job *job, uint32_t op, char buffer[OP_NAME_SIZE]);
/* The vendor's function, or what was given to --probe. */
const char *call_name(const struct trace *trace, uint32_t call_id);

static inline bool job_called(const struct job *job, enum call_id id)
{
	return job->call_ids >> id & 1;
}

static inline bool call_is_sync(uint32_t id)
{
	return id == CALL_STREAM_SYNC || id == CALL_EVENT_SYNC || id == CALL_DEVICE_SYNC;
}

static inline bool call_is_collective(uint32_t id)
{
	return id >= CALL_ALL_REDUCE && id <= CALL_LAST_COLLECTIVE;
}

static inline bool call_is_point_to_point(uint32_t id)
{
	return id == CALL_SEND || id == CALL_RECEIVE || id == CALL_SEND_RECEIVE;
}

/* NULL where its name could not be read. */
const char *job_group_name(const struct job *job, uint64_t communicator);
/* Of that kind; or NULL. */
const struct gauge *job_last_gauge(const struct job *job, enum gauge_kind kind);

static inline bool job_calls_collectives(const struct job *job)
{
	return job->call_ids & ((2ULL << CALL_LAST_COLLECTIVE) - (1ULL << CALL_ALL_REDUCE));
}
