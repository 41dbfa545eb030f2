#include "user/record/state.h"

#define POLL_NS (10 * NS_PER_MS)
#define GAUGE_NS (100 * NS_PER_MS)
#define STILL_NS NS_PER_S
#define MOST_TREES 256

void datasets_store(struct recorder *recorder, struct process *process)
{
	struct datasets *datasets = &process->datasets;
	uint32_t tree = map_get(&datasets->numbers, datasets->shape) << STAGE_TREE_SHIFT;

	VEC_FOR(stage, datasets->stages) {
		struct event event = { .pid = process->pid, .gauge.kind = GAUGE_STAGE };

		if (!stage->values[STAGE_POLLS])
			continue;
		event.gauge.subject = tree | (1 + stage->last.id);
		event.gauge.parent = tree | (1 + stage->last.parent);
		event.gauge.name = journal_lasting_text(&recorder->journal, stage->last.name);
		stage->values[STAGE_WINDOW_NS] = datasets->polled_ns - datasets->since_ns;
		stage->values[STAGE_CAPACITY] = stage->last.capacity;
		recorder_post_gauge(recorder, event, stage->values, STAGE_ROWS + 1);
		memset(stage->values, 0, sizeof(stage->values));
	}
	datasets->since_ns = datasets->polled_ns;
}

/* Returns how many stages it has, or 0. */
static size_t read_tree(pid_t pid, uint64_t op, struct dataset_stage out[MAX_STAGES],
			uint64_t *shape)
{
	ssize_t size = memory_inspect(pid, dataset_tree_read, &op, sizeof(op), out,
				      MAX_STAGES * sizeof(*out));
	size_t count = MAX(size, 0) / sizeof(*out);

	*shape = 0;
	for (size_t i = 0; i < count; i++)
		*shape = hash_mix(*shape, hash_bytes(out[i].name, strlen(out[i].name)));
	return count;
}

void datasets_saw(struct recorder *recorder, struct process *process, uint64_t op)
{
	struct datasets *datasets = &process->datasets;
	struct dataset_stage stages[MAX_STAGES];
	uint64_t shape;
	size_t count;

	if (!process->is_job || process->placement.removed[GROUP_DATASET])
		return;
	placement_remove(&process->placement, GROUP_DATASET);
	datasets_store(recorder, process);
	count = read_tree(process->pid, op, stages, &shape);
	datasets->since_ns = datasets->polled_ns = datasets->moved_ns = monotonic_ns();
	datasets->stages.count = 0;
	datasets->op = count && datasets->numbers.count < MOST_TREES ? op : 0;
	datasets->shape = shape;
	for (size_t i = 0; datasets->op && i < count; i++)
		journal_check(
			&recorder->journal,
			VEC_PUSH(datasets->stages, (struct polled_stage){ .last = stages[i] }));
	if (datasets->op && !map_find(&datasets->numbers, shape))
		journal_check(&recorder->journal,
			      map_set(&datasets->numbers, shape, datasets->numbers.count));
}

static bool take_sample(struct datasets *datasets, pid_t pid)
{
	struct dataset_stage stages[MAX_STAGES];
	uint64_t shape;

	if (read_tree(pid, datasets->op, stages, &shape) != datasets->stages.count ||
	    shape != datasets->shape)
		return false;
	datasets->polled_ns = monotonic_ns();
	VEC_FOR(stage, datasets->stages) {
		const struct dataset_stage *now = &stages[stage - datasets->stages.items];

		stage->values[STAGE_POLLS]++;
		stage->values[STAGE_DEPTH_SUM] += now->tail - now->head;
		stage->values[STAGE_EMPTY_POLLS] += now->tail == now->head;
		stage->values[STAGE_ROWS] += now->tail - MIN(stage->last.tail, now->tail);
		datasets->moved_ns =
			now->tail != stage->last.tail ? datasets->polled_ns : datasets->moved_ns;
		stage->last = *now;
	}
	return true;
}

void datasets_poll(struct recorder *recorder, struct process *process)
{
	struct datasets *datasets = &process->datasets;
	uint64_t now_ns;
	bool has_gone;

	if (!datasets->moved_ns || (now_ns = monotonic_ns()) < datasets->polled_ns + POLL_NS)
		return;
	has_gone = datasets->op && !take_sample(datasets, process->pid);
	if (has_gone || now_ns >= datasets->since_ns + GAUGE_NS)
		datasets_store(recorder, process);
	datasets->op = has_gone ? 0 : datasets->op;
	if (process->placement.removed[GROUP_DATASET] &&
	    (has_gone || now_ns > datasets->moved_ns + STILL_NS))
		journal_check(&recorder->journal,
			      placement_restore(&process->placement, recorder->programs,
						&recorder->options->plan, 1U << GROUP_DATASET));
}

void datasets_free(struct datasets *datasets)
{
	VEC_FREE(datasets->stages);
	map_free(&datasets->numbers);
}
