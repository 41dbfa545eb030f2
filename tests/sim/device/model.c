#include "tests/sim/device/model.h"

#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* With the task's index, so that a late helper cannot fix a slot that has been used again. */
#define UNFIXED (1ULL << 63)
/* Ends the search where queues wait for each other in a circle. */
#define MAX_WAIT_CHAIN 32

const char *const send_mode_names[] = { "kio", "uio_t", "uio_d" };

struct model *model_map(const char *folder, bool create)
{
	char path[PATH_MAX];
	struct model *model;
	int fd;

	snprintf(path, sizeof(path), "%s/devices", folder);
	fd = open(path, O_RDWR | O_CLOEXEC | (create ? O_CREAT | O_EXCL : 0), 0600);
	if (fd < 0 || (create && (fchmod(fd, 0666) || ftruncate(fd, sizeof(*model)))))
		err(1, "%s", path);
	model = mmap(NULL, sizeof(*model), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (model == MAP_FAILED)
		err(1, "cannot map %s", path);
	close(fd);
	return model;
}

uint32_t model_claim_timeline(struct model *model, uint32_t process)
{
	/* In rotation, as a rank may still refer to the tasks of a peer that has just ended. */
	for (int tries = 0; tries < MAX_TIMELINES; tries++) {
		uint32_t id = model->last_timeline++ % MAX_TIMELINES + 1, nobody = 0;
		struct timeline *timeline = &model->timelines[id];

		if (atomic_compare_exchange_strong(&timeline->process, &nobody, process)) {
			timeline->tail = 0;
			timeline->fixed = 0;
			timeline->device = model->processes[process].device;
			return id;
		}
	}
	return 0;
}

struct slot *model_slot(struct model *model, struct task_ref task)
{
	return &model->timelines[task.timeline].slots[task.index % HISTORY];
}

static uint64_t later(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

/* NOLINTBEGIN(misc-no-recursion): waits form chains, which MAX_WAIT_CHAIN bounds. */
static bool find_end(struct model *model, struct task_ref task, int chain, uint64_t *end_ns);

/* Raises *at to the moment when the task comes to the head of its queue. */
static bool reach(struct model *model, struct task_ref task, int chain, uint64_t *at)
{
	struct task_ref before = { task.timeline, task.index - 1 };
	uint64_t end = 0;

	if (task.index >= model->timelines[task.timeline].tail)
		return false;
	if (task.index && !find_end(model, before, chain, &end))
		return false;
	*at = later(*at, later(end, model_slot(model, task)->ready_ns));
	return true;
}

static bool find_start(struct model *model, struct task_ref task, int chain, uint64_t *start)
{
	const struct work *work = &model_slot(model, task)->work;
	struct group *group = &model->groups[work->group];

	*start = 0;
	if (work->after.timeline && !find_end(model, work->after, chain, start))
		return false;
	for (uint32_t rank = 0; rank < group->size; rank++) {
		struct member *member = &group->members[rank];

		if (member->rounds <= work->round ||
		    !reach(model, member->tasks[work->round % HISTORY], chain, start))
			return false;
	}
	return reach(model, task, chain, start);
}

static bool find_end(struct model *model, struct task_ref task, int chain, uint64_t *end_ns)
{
	struct timeline *timeline = &model->timelines[task.timeline];
	uint64_t next, tail = timeline->tail;

	if (task.index >= tail || chain > MAX_WAIT_CHAIN)
		return false;
	while ((next = timeline->fixed) <= task.index) {
		struct task_ref first = { task.timeline, next };
		struct slot *slot = model_slot(model, first);
		uint64_t end, unfixed = UNFIXED | next;

		if (!find_start(model, first, chain + 1, &end))
			return false;
		end += slot->work.duration_ns;
		atomic_compare_exchange_strong(&slot->end_ns, &unfixed, end < NEVER ? end : NEVER);
		atomic_compare_exchange_strong(&timeline->fixed, &next, next + 1);
	}
	/* What has left the history ended long ago. */
	*end_ns = tail - task.index > HISTORY - 8 ? 0 : model_slot(model, task)->end_ns;
	return true;
}
/* NOLINTEND(misc-no-recursion) */

bool model_end(struct model *model, struct task_ref task, uint64_t *end_ns)
{
	return find_end(model, task, 0, end_ns);
}

void model_stage(struct model *model, uint32_t timeline, const struct work *work, uint32_t count)
{
	struct task_ref task = { timeline, model->timelines[timeline].tail };

	if (work->group) {
		struct member *member = &model->groups[work->group].members[work->rank];

		member->tasks[work->round % HISTORY] = task;
		member->rounds = work->round + 1;
	}
	for (uint32_t i = 0; i < count; i++, task.index++) {
		struct slot *slot = model_slot(model, task);

		slot->work = i ? (struct work){ 0 } : *work;
		slot->truth_index = UINT32_MAX;
		atomic_store_explicit(&slot->end_ns, UNFIXED | task.index, memory_order_relaxed);
	}
}

void model_commit(struct model *model, uint32_t timeline, uint32_t count, uint64_t delay_ns)
{
	struct timeline *line = &model->timelines[timeline];
	uint64_t now = now_ns(), tail = line->tail, ready = now + delay_ns, end;

	/* A forwarder that is already on its way takes this task along. */
	if (tail && line->slots[(tail - 1) % HISTORY].ready_ns > now)
		ready = line->slots[(tail - 1) % HISTORY].ready_ns;
	for (uint32_t i = 0; i < count; i++)
		line->slots[(tail + i) % HISTORY].ready_ns = ready;
	line->tail = tail + count;
	model_end(model, (struct task_ref){ timeline, tail + count - 1 }, &end);
}

static bool has_ended(const struct slot *slot, uint64_t now)
{
	return slot->end_ns <= now;
}

static bool is_forwarded(const struct slot *slot, uint64_t now)
{
	return slot->ready_ns <= now;
}

static uint64_t count_prefix(const struct timeline *line, uint64_t now,
			     bool (*holds)(const struct slot *, uint64_t))
{
	uint64_t high = line->tail, low = high > MAX_DEPTH ? high - MAX_DEPTH : 0;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (holds(&line->slots[middle % HISTORY], now))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

uint64_t model_head(struct model *model, uint32_t timeline, uint64_t now)
{
	const struct timeline *line = &model->timelines[timeline];
	uint64_t end;

	model_end(model, (struct task_ref){ timeline, line->tail - 1 }, &end);
	return count_prefix(line, now, has_ended);
}

uint64_t model_forwarded(struct model *model, uint32_t timeline, uint64_t now)
{
	return count_prefix(&model->timelines[timeline], now, is_forwarded);
}

/* A graph's head runs through its tasks during a replay, and rests at 0 otherwise. */
static uint32_t graph_head(struct model *model, const struct queue *queue, uint32_t sq_id,
			   uint64_t now)
{
	struct task_ref running = { queue->timeline, model_head(model, queue->timeline, now) };
	const struct work *work = &model_slot(model, running)->work;
	uint64_t end, elapsed;
	uint32_t head = 0;

	if (!model_end(model, running, &end) || work->graph != sq_id || end <= now ||
	    end - now > work->duration_ns)
		return 0;
	elapsed = work->duration_ns - (end - now);
	if (!queue->first_graph_end)
		return queue->graph_tasks * elapsed / work->duration_ns;
	while (head + 1 < queue->graph_tasks &&
	       model->graph_ends[queue->first_graph_end + head] <= elapsed)
		head++;
	return head;
}

struct registers model_registers(struct model *model, uint32_t device, uint32_t sq_id)
{
	const struct queue *queue = &model->queues[device][sq_id];
	struct registers registers;
	uint64_t now = now_ns();

	if (queue->is_graph)
		return (struct registers){ graph_head(model, queue, sq_id, now),
					   queue->graph_tasks };
	registers.head = model_head(model, queue->timeline, now) % model->depth;
	registers.tail = model_forwarded(model, queue->timeline, now) % model->depth;
	return registers;
}
