/*
 * The NPUs of one host, in memory shared by the driver and the jobs. The devices have no thread: a
 * task's end is fixed when it is sent or, if it waits for a task that is not sent yet, by whoever
 * looks next. Nothing here takes a lock, so a throttled or killed job holds nobody up.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define MAX_DEVICES 8
#define MAX_PROCESSES 32
#define MAX_QUEUES 4096 /* for each device */
#define MAX_TIMELINES 256
#define MAX_GROUPS 16
#define MAX_RANKS 16
#define MAX_DEPTH 4096
#define MAX_GRAPH_ENDS 16384
#define HISTORY                                                                                    \
	8192U /* more than a ring holds, so that a finished task can still be waited for           \
	       */

#define US 1000ULL
#define MS 1000000ULL
#define SECOND 1000000000ULL
#define NEVER (1ULL << 62) /* as a duration, a hung task */

#define COPY_BYTES_PER_NS 20
#define DEVICE_MEMORY_START 0x100000000000ULL
#define DEVICE_MEMORY_END 0x180000000000ULL

enum chip {
	CHIP_910B,
	CHIP_950,
	CHIP_310P,
};

enum send_mode {
	MODE_KIO,
	MODE_UIO_T,
	MODE_UIO_D,
};

extern const char *const send_mode_names[MODE_UIO_D + 1];

/* Timelines, groups, processes and queues count from 1, so that 0 can mean none. */
struct task_ref {
	uint32_t timeline;
	uint64_t index;
};

#define UNIT_CUBE 1
#define UNIT_VECTOR 2

/* What the device does with a task: real hardware learns this by running it. */
struct work {
	uint64_t duration_ns;
	struct task_ref after; /* an event or notify wait */
	uint32_t graph; /* the queue whose head moves while this runs */
	uint16_t group, rank; /* a collective */
	uint64_t round;
	/* For the counters. A task's further entries have none of this. */
	uint32_t task_id;
	uint16_t stream_id;
	uint8_t units;
	bool is_task;
};

struct slot {
	struct work work;
	uint64_t ready_ns; /* when it reached the hardware queue */
	_Atomic uint64_t end_ns;
	uint32_t truth_index;
};

/* Tasks that run one after another. One thread at a time may add to it. */
struct timeline {
	_Atomic uint32_t process;
	uint32_t device;
	_Atomic uint64_t tail;
	_Atomic uint64_t fixed; /* tasks before this have their end */
	struct slot slots[HISTORY];
};

struct queue {
	uint32_t process;
	uint32_t timeline; /* for a graph's queue, the one that last replayed it */
	bool is_graph;
	uint32_t graph_tasks;
	uint32_t first_graph_end; /* 0 if its tasks all take equally long */
	uint64_t forward_delay_ns;
	uint64_t full_count;
};

struct process {
	int32_t pid; /* in the host's namespace; 0 if the entry is free */
	uint32_t serial, device, group;
	char name[16];
};

struct group {
	uint32_t size;
	struct member {
		_Atomic uint64_t rounds;
		struct task_ref tasks[HISTORY];
	} members[MAX_RANKS];
};

struct model {
	enum chip chip;
	enum send_mode mode;
	uint32_t depth, device_count;
	_Atomic uint32_t last_timeline;
	struct process processes[MAX_PROCESSES + 1];
	struct queue queues[MAX_DEVICES][MAX_QUEUES];
	_Atomic uint32_t used_graph_ends;
	uint32_t graph_ends[MAX_GRAPH_ENDS]; /* in nanoseconds from a replay's start */
	struct group groups[MAX_GROUPS + 1];
	struct timeline timelines[MAX_TIMELINES + 1];
};

/* Ring positions, as the hardware's registers hold them. */
struct registers {
	uint32_t head, tail;
};

static inline uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

/* Maps the model of the host in `folder`, or exits with a message. */
struct model *model_map(const char *folder, bool create);
/* Returns 0 if all are taken. The driver frees them when the process ends. */
uint32_t model_claim_timeline(struct model *model, uint32_t process);
struct slot *model_slot(struct model *model, struct task_ref task);

/* Writes a task of `count` entries past the tail, where the device does not see it yet. */
void model_stage(struct model *model, uint32_t timeline, const struct work *work, uint32_t count);
void model_commit(struct model *model, uint32_t timeline, uint32_t count, uint64_t delay_ns);

/* Returns false while the end depends on a task that has not been sent. */
bool model_end(struct model *model, struct task_ref task, uint64_t *end_ns);
/* How many entries have finished. */
uint64_t model_head(struct model *model, uint32_t timeline, uint64_t now);
/* How many entries have reached the hardware. */
uint64_t model_forwarded(struct model *model, uint32_t timeline, uint64_t now);
struct registers model_registers(struct model *model, uint32_t device, uint32_t sq_id);
