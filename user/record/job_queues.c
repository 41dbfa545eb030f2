#include "user/record/job_queues.h"

#include "analysis/support/map.h"
#include "hal/live/queue_files.h"
#include "user/process/proc_files.h"

#define QUIET_NS (500 * NS_PER_MS)
#define DISCOVERY_REST_NS (200 * NS_PER_MS)
#define URGENT_REST_NS (10 * NS_PER_MS)
/* Discovery may take a fiftieth of the time; when a queue is missing, a fifth. */
#define DISCOVERY_REST_FACTOR 50
#define URGENT_REST_FACTOR 5
/* For a monitor, which must afford the long lists of a whole host. */
#define THRIFTY_REST_FACTOR 250
/* Between bursts, a queue that was used this lately is read all the time. */
#define LIGHT_QUIET_NS (60 * NS_PER_S)
#define FEW_QUEUES 4
#define MAX_UNFED_ACTIVE 8
#define MAX_MISSES 8

struct queue {
	struct queue_state state;
	struct queue_file *file;
	int host_device;
	uint16_t device; /* as the job numbers it; DEVICE_UNKNOWN until it sends */
	bool active, fed, listed, is_fresh, has_run;
	bool is_posted; /* since it was last listed anew */
	uint64_t moved_ns, active_ns;
};

struct job_queues {
	const char *procfs;
	pid_t pid;
	uint64_t start_time;
	struct merge *merge;
	VEC(struct queue) queues;
	struct map by_id; /* (host device, id) -> index */
	VEC(int) devices; /* the host's numbers, rising */
	VEC(uint16_t) job_devices; /* the job's, rising */
	VEC(size_t) active;
	VEC(uint32_t) missing; /* (device, id) of sends that fit no known queue */
	unsigned misses; /* discoveries in a row that left some */
	uint64_t send_ns, discovery_ns, discovery_cost_ns;
	int listed_device;
	bool is_light, replays;
	bool lacks_files; /* so each sweep needs the list */
	/* What the last discovery lacked: a device's list, or the state of some queue. */
	bool lacks_list, has_unread;
	bool has_failed_read; /* since then */
};

struct job_queues *job_queues_new(const char *procfs, pid_t pid, struct merge *merge)
{
	struct job_queues *job = calloc(1, sizeof(*job));

	if (job)
		*job = (struct job_queues){ .procfs = procfs,
					    .pid = pid,
					    .start_time = process_start_time(pid),
					    .merge = merge };
	return job;
}

void job_queues_free(struct job_queues *job)
{
	VEC_FOR(queue, job->queues)
		queue_file_free(queue->file);
	VEC_FREE(job->queues);
	VEC_FREE(job->devices);
	VEC_FREE(job->job_devices);
	VEC_FREE(job->active);
	VEC_FREE(job->missing);
	map_free(&job->by_id);
	free(job);
}

pid_t job_queues_pid(const struct job_queues *job)
{
	return job->pid;
}

static void activate(struct job_queues *job, struct queue *queue)
{
	queue->moved_ns = monotonic_ns();
	if (queue->active || VEC_PUSH(job->active, queue - job->queues.items))
		return;
	queue->active = true;
	queue->active_ns = queue->moved_ns;
	if (!queue->file && !queue->state.is_cut_off &&
	    queue_file_open(job->procfs, queue->host_device, queue->state.channel, &queue->file))
		job->lacks_files = true;
}

/* Adds a number to a sorted list unless it is there, and gives its position. */
#define POSITION_IN(list, number)                                                                  \
	({                                                                                         \
		size_t at = 0;                                                                     \
		while (at < (list).count && (list).items[at] < (number))                           \
			at++;                                                                      \
		if ((at == (list).count || (list).items[at] != (number)) && !VEC_PUSH(list, 0)) {  \
			memmove((list).items + at + 1, (list).items + at,                          \
				((list).count - 1 - at) * sizeof(*(list).items));                  \
			(list).items[at] = (number);                                               \
		}                                                                                  \
		at;                                                                                \
	})

/* A container renumbers devices, but keeps their order. */
static struct queue *find_queue(struct job_queues *job, uint16_t device, uint16_t id)
{
	size_t position = device == DEVICE_UNKNOWN ? 0 : POSITION_IN(job->job_devices, device);

	for (size_t tried = 0; tried < job->devices.count; tried++) {
		int host_device = job->devices.items[(position + tried) % job->devices.count];
		const uint64_t *index = map_find(&job->by_id, key_pair(host_device, id));

		if (index && job->queues.items[*index].listed)
			return &job->queues.items[*index];
	}
	return NULL;
}

void job_queues_saw_send(struct job_queues *job, uint16_t device, uint16_t id)
{
	struct queue *queue = find_queue(job, device, id);

	job->send_ns = monotonic_ns();
	if (!queue || queue->state.is_cut_off)
		(void)POSITION_IN(job->missing, (uint32_t)device << 16 | id);
	if (!queue)
		return;
	queue->device = device;
	queue->fed = true;
	activate(job, queue);
}

void job_queues_saw_replay(struct job_queues *job)
{
	job->replays = true;
}

void job_queues_set_light(struct job_queues *job, bool is_light)
{
	job->is_light = is_light;
	VEC_FOR(queue, job->queues) {
		if (is_light && queue->fed && queue->listed && !queue->active &&
		    queue->moved_ns + LIGHT_QUIET_NS > monotonic_ns())
			activate(job, queue);
	}
}

bool job_queues_are_light(const struct job_queues *job)
{
	return job->is_light;
}

static bool has_moved(const struct queue_state *before, const struct queue_state *now)
{
	return before->head != now->head || before->tail != now->tail;
}

/* While the job sends elsewhere, a queue that is pending and never moves is no part of its work. */
static bool is_parked(const struct job_queues *job, const struct queue *queue)
{
	/* A graph is launched from another queue, so a job's only one is no graph. */
	return !queue->fed && job->queues.count > 1 &&
	       (queue_looks_parked(&queue->state) ||
		(job->send_ns && !queue->has_run && queue->state.head != queue->state.tail));
}

/* A server has more graphs than can be read at once, so they take turns. */
static void make_room(struct job_queues *job)
{
	VEC_FOR(index, job->active) {
		struct queue *queue = &job->queues.items[*index];

		if (is_parked(job, queue) && queue->active_ns + QUIET_NS < monotonic_ns()) {
			queue->active = false;
			*index = job->active.items[--job->active.count];
			return;
		}
	}
}

static int take_queue(void *context, const struct queue_state *state)
{
	struct job_queues *job = context;
	uint64_t key = key_pair(job->listed_device, state->id);
	const uint64_t *index = map_find(&job->by_id, key);
	struct queue *queue;
	bool moved, works;

	if (!index && (VEC_PUSH(job->queues, (struct queue){ .state = *state,
							     .host_device = job->listed_device,
							     .device = DEVICE_UNKNOWN }) ||
		       map_set(&job->by_id, key, job->queues.count - 1)))
		return -ENOMEM;
	queue = &job->queues.items[index ? *index : job->queues.count - 1];
	if (queue->state.channel != state->channel && !state->is_cut_off) {
		queue_file_free(queue->file);
		queue->file = NULL;
		if (queue->active)
			queue_file_open(job->procfs, queue->host_device, state->channel,
					&queue->file);
	}
	moved = queue_state_readable(&queue->state) && queue_state_readable(state) &&
		has_moved(&queue->state, state);
	queue->has_run |= moved;
	queue->state = *state;
	queue->listed = true;
	job->has_unread |= state->is_cut_off ||
			   (!queue_state_readable(state) && state->channel >= 0 && state->sent);
	works = moved || (state->head != state->tail && !is_parked(job, queue));
	if (moved && job->replays && !queue->active && job->active.count >= MAX_UNFED_ACTIVE)
		make_room(job);
	if (works && queue_state_readable(state) &&
	    (job->active.count < MAX_UNFED_ACTIVE || (moved && (!job->send_ns || job->is_light))))
		activate(job, queue);
	return 0;
}

static int take_device(void *context, int pid, int device)
{
	struct job_queues *job = context;
	struct event event = { .kind = EVENT_JOB_DEVICE,
			       .pid = pid,
			       .job_device.host_device = device };
	size_t known = job->devices.count;

	/* The pid may be another's before the recorder has seen the job end. */
	if (process_start_time(pid) != job->start_time)
		return 0;
	(void)POSITION_IN(job->devices, device);
	if (job->devices.count > known)
		merge_post(job->merge, &event, NULL, NULL, 0);
	job->listed_device = device;
	job->lacks_list |= queue_list_read(job->procfs, pid, device, take_queue, job) != 0;
	return 0;
}

static void post(struct job_queues *job, struct queue *queue, uint16_t flags, uint64_t start_ns)
{
	struct event event = { .kind = EVENT_QUEUE, .pid = job->pid };

	event.queue.device = queue->device;
	event.queue.queue = queue->state.id;
	event.queue.head = queue->state.head;
	event.queue.tail = queue->state.tail;
	event.queue.depth = queue->state.depth;
	event.queue.flags = flags | (queue->state.forwarded ? QUEUE_FORWARDED : 0) |
			    (is_parked(job, queue) ? QUEUE_PARKED : 0);
	queue->is_posted = true;
	merge_post(job->merge, &event, NULL, &event.queue.read_ns, start_ns);
}

static void read_lists(struct job_queues *job)
{
	VEC_FOR(queue, job->queues)
		queue->listed = false;
	job->lacks_list = job->has_unread = job->has_failed_read = false;
	if (queue_owners_list(job->procfs, job->pid, take_device, job))
		job->lacks_list = true;
	VEC_FOR(queue, job->queues) {
		/* Or the analysis would wait for ever to see it empty. */
		if (queue->is_posted && !queue->listed && !job->lacks_list) {
			queue->state.head = queue->state.tail;
			post(job, queue, QUEUE_FREED, monotonic_ns());
			queue->is_posted = false;
		}
	}
}

/*
 * So that a job which has yet to send is sampled from its first task, or seen to be idle. One of
 * its graphs shows whether a long silence may be a graph that runs many steps.
 */
static void activate_likely(struct job_queues *job)
{
	bool is_first = !job->active.count, has_graph = job->missing.count;

	VEC_FOR(queue, job->queues) {
		if (!queue->listed)
			continue;
		if (is_parked(job, queue) ? !has_graph : is_first && job->active.count < FEW_QUEUES)
			activate(job, queue);
		has_graph |= is_parked(job, queue);
	}
}

static bool needs_discovery(const struct job_queues *job, uint64_t now_ns, unsigned slowness)
{
	uint64_t rested_ns = (now_ns - job->discovery_ns) / slowness;
	bool misses_any = job->missing.count || job->has_failed_read;

	if (misses_any && job->misses < MAX_MISSES)
		return rested_ns >=
		       MAX(URGENT_REST_NS, URGENT_REST_FACTOR * job->discovery_cost_ns);
	return (misses_any || job->lacks_list || job->replays ||
		now_ns - job->send_ns > QUIET_NS) &&
	       rested_ns >= MAX(DISCOVERY_REST_NS,
				(slowness > 1 || job->is_light ? THRIFTY_REST_FACTOR
							       : DISCOVERY_REST_FACTOR) *
					job->discovery_cost_ns);
}

void job_queues_discover(struct job_queues *job, unsigned slowness)
{
	__typeof__(job->missing) missing = job->missing;
	uint64_t start_ns = monotonic_ns(), send_ns = job->send_ns;
	bool had_failed_read = job->has_failed_read;

	if (!needs_discovery(job, start_ns, slowness))
		return;
	read_lists(job);
	job->discovery_ns = monotonic_ns();
	job->discovery_cost_ns = job->discovery_ns - start_ns;
	memset(&job->missing, 0, sizeof(job->missing));
	VEC_FOR(send, missing)
		job_queues_saw_send(job, *send >> 16, (uint16_t)*send);
	VEC_FREE(missing);
	job->send_ns = send_ns;
	job->misses = job->missing.count || had_failed_read ? job->misses + 1 : 0;
	activate_likely(job);
}

static void drop_quiet(struct job_queues *job, uint64_t now_ns)
{
	for (size_t i = job->active.count; i-- && job->active.count > 1;) {
		struct queue *queue = &job->queues.items[job->active.items[i]];
		bool rests = queue->state.head == queue->state.tail || is_parked(job, queue);
		/* Waking a queue again leaves a hole in the samples, so a few stay on. */
		bool spare = queue->fed ? job->active.count > FEW_QUEUES
					: job->send_ns > 0 || job->active.count > FEW_QUEUES;
		uint64_t quiet_ns = job->is_light && queue->has_run ? LIGHT_QUIET_NS : QUIET_NS;

		if (queue->listed && !(rests && spare && queue->moved_ns + quiet_ns < now_ns))
			continue;
		queue->active = false;
		job->active.items[i] = job->active.items[--job->active.count];
	}
}

static bool refresh(struct job_queues *job, struct queue *queue)
{
	struct queue_state state;

	if (job->lacks_files || !queue->file)
		return job->lacks_files && queue->listed && queue_state_readable(&queue->state);
	if (queue_file_read(queue->file, &state) ||
	    (state.id != QUEUE_FIELD_MISSING && state.id != queue->state.id)) {
		/* The job has freed it, or the read failed: only the list can tell which. */
		queue->listed = false;
		job->has_failed_read = true;
		return false;
	}
	if (!queue_state_readable(&state))
		return false;
	if (has_moved(&queue->state, &state)) {
		queue->moved_ns = monotonic_ns();
		queue->has_run = true;
	}
	queue->state.head = state.head;
	queue->state.tail = state.tail;
	queue->state.depth = state.depth;
	return true;
}

void job_queues_sweep(struct job_queues *job)
{
	uint64_t start_ns = monotonic_ns();
	struct queue *last = NULL;
	bool is_partial = false;

	drop_quiet(job, start_ns);
	if (job->lacks_files)
		read_lists(job);
	/* All are read before any is posted, which keeps the readings close in time. */
	VEC_FOR(index, job->active) {
		struct queue *queue = &job->queues.items[*index];
		bool is_read = refresh(job, queue);

		is_partial |= !is_read && queue->listed;
		queue->is_fresh =
			is_read && (job->devices.count == 1 || queue->fed || !job->send_ns);
		if (queue->is_fresh)
			last = queue;
	}
	/* Sends show the analysis which queues matter. Without them, any of them may. */
	is_partial |= (job->lacks_list || job->has_unread || job->has_failed_read) &&
		      start_ns > job->send_ns + QUIET_NS;
	VEC_FOR(index, job->active) {
		struct queue *queue = &job->queues.items[*index];

		if (queue->is_fresh)
			post(job, queue,
			     (queue == last ? QUEUE_ENDS_SWEEP : 0) |
				     (is_partial ? QUEUE_SWEEP_PARTIAL : 0),
			     start_ns);
	}
}
