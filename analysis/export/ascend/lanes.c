#include "analysis/export/ascend/lanes.h"

#include "analysis/support/sentence.h"

/* The vendor packs the job's pid, the process's place and the device into each other pid. */
#define PID_SHIFT 10
#define PLACE_SHIFT 5
#define HOST_DEVICE 31U
/* A thread id has 22 bits. */
#define ROW_SHIFT 22
#define MOST_ROWS 511
#define MOST_OUTER_RANGES 16384

static const char *const process_names[PROCESSES] = {
	[PROCESS_PYTHON] = "Python",
	[PROCESS_MSTX] = "MSTX",
	[PROCESS_STARVATION] = "NPU Starvation",
	[PROCESS_STATES] = "Thread States",
	[PROCESS_GC] = "Python GC",
	[PROCESS_GIL] = "Python GIL",
	[PROCESS_RIVALS] = "Who Had the Job's CPUs",
	[PROCESS_CANN] = "CANN",
	[PROCESS_DRIVER] = "Driver ioctls",
	[PROCESS_QUEUES] = "Queue Depth",
	[PROCESS_HARDWARE] = "Ascend Hardware",
	[PROCESS_OVERLAP] = "Overlap Analysis",
	[PROCESS_FREQUENCY] = "AI Core Freq",
	[PROCESS_HBM] = "HBM",
	[PROCESS_MEMORY] = "NPU MEM",
	[PROCESS_COUNTERS] = "Device Counters",
};

static bool is_on_device(enum process_lane process)
{
	return process >= PROCESS_QUEUES || process == PROCESS_STARVATION;
}

static void describe(struct chrome *out, struct lane lane, const char *what, const char *key,
		     const char *text)
{
	chrome_begin(out, 'M', "", what, lane);
	chrome_args(out);
	chrome_text(out, key, text);
	chrome_end(out);
}

static void place(struct chrome *out, struct lane lane, const char *what, uint32_t index)
{
	chrome_begin(out, 'M', "", what, lane);
	chrome_args(out);
	chrome_integer(out, "sort_index", index);
	chrome_end(out);
}

static void name_process(struct lanes *lanes, enum process_lane process, struct lane lane)
{
	const struct job *job = lanes->job;
	char label[16] = "CPU";

	if (is_on_device(process) && job->host_devices.count)
		snprintf(label, sizeof(label), "NPU %u", job->host_devices.items[0]);
	else if (is_on_device(process))
		snprintf(label, sizeof(label), "NPU");
	describe(lanes->out, lane, "process_name", "name", process_names[process]);
	describe(lanes->out, lane, "process_labels", "labels", label);
	place(lanes->out, lane, "process_sort_index", process);
	lanes->named_processes |= 1U << process;
}

struct lane lane_of_process(struct lanes *lanes, enum process_lane process)
{
	const struct job *job = lanes->job;
	uint32_t device = job->host_devices.count ? job->host_devices.items[0] % HOST_DEVICE : 0;
	struct lane lane = { job->pid, 0 };

	if (process != PROCESS_PYTHON)
		lane.pid = lane.pid << PID_SHIFT | (uint32_t)process << PLACE_SHIFT |
			   (is_on_device(process) ? device : HOST_DEVICE);
	if (!(lanes->named_processes & 1U << process))
		name_process(lanes, process, lane);
	return lane;
}

/* Out of memory, a lane is only named once more. */
static bool is_new(struct lanes *lanes, enum process_lane process, uint32_t number,
		   struct lane *lane)
{
	uint64_t key = key_pair(1 + process, number), *uses;

	*lane = (struct lane){ lane_of_process(lanes, process).pid, number };
	if (key == lanes->recent_key)
		return false;
	lanes->recent_key = key;
	uses = map_insert(&lanes->named, key);
	return !uses || !(*uses)++;
}

static void name_lane(struct lanes *lanes, struct lane lane, const char *name)
{
	describe(lanes->out, lane, "thread_name", "name", name);
	place(lanes->out, lane, "thread_sort_index", lane.tid);
}

struct lane lane_called(struct lanes *lanes, enum process_lane process, uint32_t number,
			const char *name)
{
	struct lane lane;

	if (is_new(lanes, process, number, &lane))
		name_lane(lanes, lane, name);
	return lane;
}

struct lane lane_numbered(struct lanes *lanes, enum process_lane process, const char *noun,
			  uint32_t number)
{
	struct lane lane;
	char name[32];

	if (is_new(lanes, process, number, &lane)) {
		snprintf(name, sizeof(name), "%s %u", noun, number);
		name_lane(lanes, lane, name);
	}
	return lane;
}

struct lane lane_of_thread(struct lanes *lanes, enum process_lane process,
			   const struct thread *thread)
{
	struct sentence name;
	struct lane lane;

	if (!is_new(lanes, process, thread->tid, &lane))
		return lane;
	name = (struct sentence){ 0 };
	say(&name, "Thread %u", thread->tid);
	/* The vendor's own lanes keep their exact names. */
	if (process != PROCESS_PYTHON && process != PROCESS_CANN)
		say(&name, " %s", thread_name(lanes->job->trace, thread->index));
	if (thread->pid && thread->pid != lanes->job->pid)
		say(&name, " (pid %u)", thread->pid);
	name_lane(lanes, lane, name.text);
	return lane;
}

static bool take_if_nested(struct lanes *lanes, uint32_t number, struct interval range)
{
	interval_list *outer = map_pointer(&lanes->nests, number);
	size_t kept;

	if (!outer) {
		outer = calloc(1, sizeof(*outer));
		if (!outer || map_set(&lanes->nests, number, (uintptr_t)outer)) {
			free(outer);
			lanes->out->err = -ENOMEM;
			return true;
		}
	}
	for (kept = outer->count; kept && outer->items[kept - 1].start_ns >= range.start_ns;)
		kept--;
	if ((kept && outer->items[kept - 1].end_ns > range.start_ns) ||
	    (outer->count && VEC_BACK(*outer).end_ns > range.end_ns))
		return false;
	outer->count = kept;
	/* Joined, the oldest may send a long range to another lane, but never let it overlap. */
	if (outer->count == MOST_OUTER_RANGES) {
		outer->items[MOST_OUTER_RANGES / 2].start_ns = outer->items[0].start_ns;
		VEC_DROP_FRONT(*outer, MOST_OUTER_RANGES / 2);
	}
	lanes->out->err = lanes->out->err ?: VEC_PUSH(*outer, range);
	return true;
}

struct lane lane_of_range(struct lanes *lanes, const struct thread *thread, struct interval range)
{
	struct sentence name;
	uint32_t row = 0;

	while (range.start_ns < range.end_ns && row < MOST_ROWS &&
	       !take_if_nested(lanes, row << ROW_SHIFT | thread->tid, range))
		row++;
	if (!row)
		return lane_of_thread(lanes, PROCESS_MSTX, thread);
	name = (struct sentence){ 0 };
	say(&name, "Thread %u %s, row %u", thread->tid,
	    thread_name(lanes->job->trace, thread->index), row + 1);
	return lane_called(lanes, PROCESS_MSTX, row << ROW_SHIFT | thread->tid, name.text);
}

void lanes_free(struct lanes *lanes)
{
	MAP_FOR(slot, lanes->nests) {
		interval_list *outer = map_pointer(&lanes->nests, slot->key);

		VEC_FREE(*outer);
		free(outer);
	}
	map_free(&lanes->nests);
	map_free(&lanes->named);
}
