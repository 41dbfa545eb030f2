#include "analysis/device/heads.h"

#include "analysis/device/align.h"

/* One late sample would give all of its cell to whichever task it met. */
#define FAIR_CELLS 6
#define FIRST_CELL_NS (2.0 * NS_PER_MS)
#define CELL_MEMORY 16
/* A replay sends a few control tasks, and then the wait for its graph. */
#define REPLAY_TASKS 6

/* A kernel's address changes with its shapes, so its operator's name tells its place better. */
static uint32_t token_of(const struct op *op)
{
	return op->name ?: (uint32_t)hash_mix(0, op->address) | 1U << 31;
}

static int make_model(const struct job *job, struct reference *model)
{
	uint8_t steps = VEC_BACK(job->launches).step;
	int err = 0;

	model->is_cyclic = steps;
	model->step_length = steps ? job->launches.count / steps : 0;
	model->period = reference_period(job->launches.count, steps);
	VEC_FOR(launch, job->launches) {
		const uint64_t *op =
			launch->address ? map_find(&job->op_by_key, launch->address) : NULL;

		err = err
			      ?: VEC_PUSH(model->tokens,
					  token_of(op ? &job->ops.items[*op]
						      : &(struct op){ .name = launch->name }));
	}
	return err;
}

static int place_kernels(struct heads *heads, uint64_t step_start_ns)
{
	const struct job *job = heads->job;
	uint32_t *places = calloc(job->submissions.count + 1, sizeof(*places));
	struct reference model = { 0 };
	token_list tokens = { 0 };
	uint64_t marked_ns = trace_held(job->trace).start_ns;
	int err = places ? make_model(job, &model) : -ENOMEM;

	VEC_FOR(sent, job->submissions) {
		size_t kept = VEC_COUNT_UNTIL(job->kept_steps, start_ns, sent->time_ns - 1);
		uint64_t start_ns = kept ? job->kept_steps.items[kept - 1].start_ns : step_start_ns;

		if (err || sent->class != TASK_KERNEL)
			continue;
		if (start_ns < sent->time_ns && start_ns > marked_ns) {
			err = VEC_PUSH(model.starts, tokens.count);
			marked_ns = start_ns;
		}
		err = err ?: VEC_PUSH(tokens, token_of(&job->ops.items[sent->op]));
	}
	err = err ?: align(&model, &tokens, places);
	for (size_t i = 0, kernels = 0; !err && i < job->submissions.count; i++) {
		if (job->submissions.items[i].class == TASK_KERNEL)
			heads->tasks[i].place = places[kernels++];
	}
	VEC_FREE(model.tokens);
	VEC_FREE(model.starts);
	VEC_FREE(tokens);
	free(places);
	return err;
}

/* Where a chip's wait has no type that we know, it is the last of the replay's tasks. */
static void place_replay(struct heads *heads, const struct span *call, uint64_t next_ns)
{
	const struct job *job = heads->job;
	const struct submission *holder = NULL;
	size_t seen = 0;

	VEC_FOR_WITHIN(sent, job->submissions, time_ns,
		       ((struct interval){ call->end_ns - 1, next_ns })) {
		if (seen++ == REPLAY_TASKS || (holder && holder->class == TASK_WAIT))
			break;
		if (sent->thread != call->thread)
			continue;
		if (sent->class == TASK_KERNEL || sent->class == TASK_COPY ||
		    sent->class == TASK_COLLECTIVE)
			break;
		holder = sent->class == TASK_SIGNAL ? holder : sent;
	}
	if (holder)
		heads->tasks[holder - job->submissions.items].place = 1 + (call - job->calls.items);
}

int heads_prepare(struct heads *heads, const struct job *job, const interval_list *covered,
		  struct interval extent, uint64_t step_start_ns)
{
	uint64_t next_ns = UINT64_MAX;

	*heads = (struct heads){ job,
				 covered,
				 extent,
				 calloc(job->submissions.count + 1, sizeof(struct head_visit)),
				 .usual_cell_ns = FIRST_CELL_NS,
				 .replay = NO_SUBMISSION };
	if (!heads->tasks)
		return -ENOMEM;
	for (size_t i = job_called(job, CALL_REPLAY) ? job->calls.count : 0; i--;) {
		if (job->calls.items[i].code != CALL_REPLAY)
			continue;
		place_replay(heads, &job->calls.items[i], next_ns);
		next_ns = job->calls.items[i].end_ns - 1;
	}
	return job->launches.count ? place_kernels(heads, step_start_ns) : 0;
}

void heads_free(struct heads *heads)
{
	free(heads->tasks);
	VEC_FREE(heads->graphs);
	*heads = (struct heads){ 0 };
}

static uint64_t fair_cell(const struct heads *heads, uint64_t pause_ns)
{
	return (double)pause_ns <= MIN(FAIR_CELLS * heads->usual_cell_ns, LONGEST_CELL_NS)
		       ? pause_ns
		       : 0;
}

static enum device_state state_at(const struct heads *heads, size_t task)
{
	if (task == NO_SUBMISSION)
		return DEVICE_UNSEEN;
	switch (heads->job->submissions.items[task].class) {
	case TASK_KERNEL:
		return DEVICE_COMPUTING;
	case TASK_COLLECTIVE:
		return DEVICE_COMMUNICATING;
	case TASK_COPY:
		return DEVICE_COPYING;
	default:
		return heads->tasks[task].place ? DEVICE_COMPUTING : DEVICE_WAITING;
	}
}

void heads_add_sample(struct heads *heads, size_t task, uint64_t cell_ns)
{
	heads->state = MAX(heads->state, state_at(heads, task));
	if (task == NO_SUBMISSION)
		return;
	heads->tasks[task].sampled_ns += (float)fair_cell(heads, cell_ns);
	if (heads_graph(heads, &heads->job->submissions.items[task]))
		heads->replay = task;
}

static int add_graph_heads(struct heads *heads, const struct queue_sample *last, uint64_t cell_ns)
{
	const struct job *job = heads->job;

	for (const struct queue_sample *sample = &job->queue_samples.items[heads->next_sample];
	     sample <= last; sample++) {
		if (!job->queues.items[sample->queue].fed && sample->tail &&
		    VEC_PUSH(heads->graphs,
			     (struct graph_sample){ heads->replay, sample, (float)cell_ns }))
			return -ENOMEM;
	}
	return 0;
}

int heads_end_sweep(struct heads *heads, const struct queue_sample *last)
{
	uint64_t now_ns = last->time_ns, pause_ns = now_ns - heads->swept_ns;
	uint64_t cell_ns = fair_cell(heads, pause_ns);
	struct interval instant = { now_ns - 1, now_ns };
	struct state_times *time = &heads->time;
	int err = 0;

	if (cell_ns && overlap_ns(instant.start_ns, now_ns, heads->extent) &&
	    intervals_cover(heads->covered, instant)) {
		time->by_state_ns[heads->state] += (double)cell_ns;
		time->all_ns += (double)cell_ns;
		time->squares += (double)cell_ns * (double)cell_ns;
		time->sweeps++;
		if (heads->replay != NO_SUBMISSION)
			err = add_graph_heads(heads, last, cell_ns);
	}
	if (pause_ns <= LONGEST_CELL_NS)
		*(cell_ns ? &heads->fair_ns : &heads->late_ns) += (double)pause_ns;
	heads->usual_cell_ns +=
		(MIN((double)pause_ns, FAIR_CELLS * heads->usual_cell_ns) - heads->usual_cell_ns) /
		CELL_MEMORY;
	heads->swept_ns = now_ns;
	heads->next_sample = 1 + (last - heads->job->queue_samples.items);
	heads->replay = NO_SUBMISSION;
	heads->state = DEVICE_IDLE;
	return err;
}
