#include "analysis/device/kinds.h"

#include <math.h>

#include "analysis/device/borrowed.h"
#include "analysis/device/graphs.h"
#include "hal/abi/flops.h"

#define GRAPH_NAME "graph replay"
#define MOST_KEPT_TASKS 262144

const char *device_class_name(enum device_class class)
{
	static const char *const names[] = { "kernel", "graph", "copy", "collective", "wait" };

	return names[class];
}

const char *kind_name(const struct job *job, const struct task_kind *kind,
		      char buffer[OP_NAME_SIZE])
{
	if (kind->class == CLASS_GRAPH)
		return GRAPH_NAME;
	if (kind->name)
		return trace_text(job->trace, kind->name);
	return kind->graph ? "kernel in a graph" : op_name(job, kind->op, buffer);
}

const char *kind_type(const struct job *job, const struct task_kind *kind,
		      char buffer[OP_NAME_SIZE])
{
	const struct kernel *kernel = job_kernel(job, kind->kernel);

	return kernel && kernel->type ? trace_text(job->trace, kernel->type)
				      : kind_name(job, kind, buffer);
}

enum core_type kind_core(const struct job *job, const struct task_kind *kind)
{
	const struct kernel *kernel = job_kernel(job, kind->kernel);

	if (kind->class != CLASS_KERNEL)
		return kind->class == CLASS_COLLECTIVE ? CORE_HCCL : CORE_UNKNOWN;
	return kernel ? kernel->core : job->ops.items[kind->op].core;
}

uint32_t kind_blocks(const struct job *job, const struct task_kind *kind)
{
	const struct kernel *kernel = job_kernel(job, kind->kernel);

	if (kind->class != CLASS_KERNEL || kind->has_changing_shapes)
		return 0;
	return kernel ? kernel->blocks : job->ops.items[kind->op].blocks;
}

int64_t kinds_intern(struct kinds *kinds, struct task_kind kind)
{
	uint64_t *place = map_insert(&kinds->by_key, kind.key);

	if (!place || (!*place && VEC_PUSH(kinds->list, kind)))
		return -ENOMEM;
	*place = *place ?: kinds->list.count;
	return (int64_t)*place - 1;
}

static bool are_alike(const struct deep_launch *a, const struct deep_launch *b)
{
	return a->name == b->name && a->kernel == b->kernel;
}

/* By kernel: how much more often the first of two deep steps launched it than the second. */
static int64_t *compare_steps(const struct job *job)
{
	int64_t *surplus = calloc(job->kernels.count + 1, sizeof(*surplus));

	VEC_FOR(launch, job->launches) {
		if (surplus && VEC_BACK(job->launches).step == 2)
			surplus[launch->kernel] += launch->step == 1 ? 1 : -1;
	}
	return surplus;
}

static int add_launches(struct kinds *kinds)
{
	const struct job *job = kinds->job;
	int64_t *surplus = compare_steps(job), kind = surplus ? 0 : -ENOMEM;

	for (size_t i = 0; kind >= 0 && i < job->launches.count; i++) {
		const struct deep_launch *launch = &job->launches.items[i];

		if (!i || !are_alike(launch, launch - 1))
			kind = kinds_intern(
				kinds,
				(struct task_kind){
					.key = hash_mix(1, key_pair(launch->name, launch->kernel)),
					.name = launch->name,
					.kernel = launch->kernel,
					.has_changing_shapes =
						launch->kernel && surplus[launch->kernel] });
		if (kind >= 0 && VEC_PUSH(kinds->launches, (struct launch_total){ .kind = kind }))
			kind = -ENOMEM;
	}
	free(surplus);
	return (int)MIN(kind, 0);
}

int kinds_begin(struct kinds *kinds, const struct job *job)
{
	*kinds = (struct kinds){ .job = job };
	for (uint32_t op = 0; op < job->ops.count; op++) {
		if (kinds_intern(kinds, (struct task_kind){ hash_mix(0, job->ops.items[op].key),
							    .op = op }) != op)
			return -ENOMEM;
	}
	return add_launches(kinds);
}

struct task_kind *task_kind_of(const struct kinds *kinds, const struct heads *heads,
			       const struct submission *sent)
{
	const struct deep_launch *launch = heads_launch(heads, sent);
	uint64_t graph = heads_graph(heads, sent);
	const struct job *job = kinds->job;
	size_t index = sent->op;

	/* Another kernel of the same operator has other shapes. */
	if (launch && launch->kernel && launch->address == job->ops.items[sent->op].address)
		index = kinds->launches.items[launch - job->launches.items].kind;
	else if (graph && map_get(&kinds->by_key, hash_mix(2, graph)))
		index = map_get(&kinds->by_key, hash_mix(2, graph)) - 1;
	return &kinds->list.items[index];
}

static enum device_class class_of(const struct submission *sent)
{
	return sent->class == TASK_KERNEL	? CLASS_KERNEL
	       : sent->class == TASK_COPY	? CLASS_COPY
	       : sent->class == TASK_COLLECTIVE ? CLASS_COLLECTIVE
						: CLASS_WAIT;
}

static void add_visit(struct samples *samples, const struct heads *heads,
		      const struct submission *sent)
{
	const struct head_visit *visit = &heads->tasks[sent - heads->job->submissions.items];

	if (!visit->passes)
		return;
	samples->sampled_ns += (1 + heads->late_ns / MAX(heads->fair_ns, 1)) * visit->sampled_ns;
	samples->passes +=
		sent->entries > 1 ? (double)visit->passes / sent->entries : visit->passes;
}

int kinds_add(struct kinds *kinds, const struct heads *heads, struct interval part)
{
	const struct job *job = kinds->job;

	VEC_FOR_WITHIN(sent, job->submissions, time_ns, part) {
		const struct deep_launch *launch = heads_launch(heads, sent);
		uint64_t graph = heads_graph(heads, sent);
		struct task_kind *kind;

		if (graph && kinds_intern(kinds, (struct task_kind){ hash_mix(2, graph),
								     .graph = graph }) < 0)
			return -ENOMEM;
		if (launch)
			kinds->launches.items[launch - job->launches.items].seen++;
		kind = task_kind_of(kinds, heads, sent);
		if (!kind->seen++) {
			kind->op = sent->op;
			kind->class = graph ? CLASS_GRAPH : class_of(sent);
		}
		add_visit(&kind->samples, heads, sent);
	}
	return 0;
}

void kinds_add_step(struct kinds *kinds, const struct heads *heads, struct interval part)
{
	kinds->steps_ns += part.end_ns - part.start_ns;
	VEC_FOR_WITHIN(sent, kinds->job->submissions, time_ns, part) {
		struct task_kind *kind = task_kind_of(kinds, heads, sent);

		kind->seen_in_steps++;
		/* One that stands in for earlier tasks too would weigh as several. */
		if (heads->tasks[sent - kinds->job->submissions.items].passes == sent->entries)
			add_visit(&kind->in_steps, heads, sent);
	}
}

int kinds_keep_step(struct kinds *kinds, const struct heads *heads, struct interval step)
{
	kinds->last_step.count = 0;
	VEC_FOR_WITHIN(sent, kinds->job->submissions, time_ns, step) {
		if (kinds->last_step.count < MOST_KEPT_TASKS &&
		    VEC_PUSH(kinds->last_step,
			     task_kind_of(kinds, heads, sent) - kinds->list.items))
			return -ENOMEM;
	}
	return 0;
}

struct graph_head *kinds_graph_head(struct kinds *kinds, struct graph_head place)
{
	uint64_t *at =
		map_insert(&kinds->graph_head_by_key,
			   hash_mix(hash_mix(0, place.graph), key_pair(place.queue, place.head)));

	if (!at || (!*at && VEC_PUSH(kinds->graph_heads, place)))
		return NULL;
	*at = *at ?: kinds->graph_heads.count;
	return &kinds->graph_heads.items[*at - 1];
}

static void add_timed_tasks(struct kinds *kinds, const struct heads *heads,
			    const struct task_times *times)
{
	VEC_FOR(task, times->tasks) {
		const struct submission *sent = &kinds->job->submissions.items[task->submission];
		struct task_kind *kind = task_kind_of(kinds, heads, sent);

		if (!intervals_cover(heads->covered,
				     (struct interval){ sent->time_ns - 1, sent->time_ns }))
			continue;
		kind->timed++;
		kind->timed_ns += task->end_ns - task->start_ns;
		kind->longest_ns = MAX(kind->longest_ns, task->end_ns - task->start_ns);
	}
}

int kinds_add_window(struct kinds *kinds, const struct heads *heads, const struct task_times *times)
{
	const struct job *job = kinds->job;

	for (int state = 0; state < DEVICE_STATES; state++)
		kinds->time.by_state_ns[state] += heads->time.by_state_ns[state];
	kinds->time.all_ns += heads->time.all_ns;
	kinds->time.squares += heads->time.squares;
	kinds->time.sweeps += heads->time.sweeps;
	add_timed_tasks(kinds, heads, times);
	VEC_FOR(seen, heads->graphs) {
		struct graph_head *head = kinds_graph_head(
			kinds,
			(struct graph_head){
				heads_graph(heads, &job->submissions.items[seen->submission]),
				job->queues.items[seen->sample->queue].id, seen->sample->head,
				seen->sample->tail, 0 });

		if (!head)
			return -ENOMEM;
		head->sampled_ns += seen->sampled_ns;
	}
	return 0;
}

/*
 * A burst or a recording begins and ends amid a step, so only its whole steps show the mix of
 * kinds. The host may have sent all of the last one, of which the device has run only a part.
 */
static void scale_counts(struct kinds *kinds, uint64_t submissions, uint64_t active_ns)
{
	uint64_t seen = 0, in_steps = 0;
	double factor;

	VEC_FOR(kind, kinds->list) {
		seen += kind->seen;
		in_steps += kind->seen_in_steps;
	}
	kinds->scale = seen ? (double)submissions / (double)seen : 1;
	factor = MIN((double)submissions / (double)MAX(in_steps, 1),
		     active_ns ? (double)active_ns / (double)MAX(kinds->steps_ns, 1) : INFINITY);
	VEC_FOR(kind, kinds->list) {
		kind->count = kind->seen_in_steps && !(active_ns && kind->timed)
				      ? (double)kind->seen_in_steps * factor
				      : (double)kind->seen * (in_steps ? 1 : kinds->scale);
		if (2 * kind->in_steps.passes > kind->samples.passes) {
			kind->samples.sampled_ns = kind->in_steps.sampled_ns;
			kind->samples.passes = kind->in_steps.passes;
		}
	}
}

/* No task takes no time, so those that no sample met share one sample between them. */
static void find_means(struct kinds *kinds)
{
	double unmet = 0;

	VEC_FOR(kind, kinds->list)
		unmet += kind->samples.sampled_ns > 0 ? 0 : kind->samples.passes;
	VEC_FOR(kind, kinds->list) {
		struct samples *samples = &kind->samples;

		if (!(samples->sampled_ns > 0) && samples->passes > 0)
			samples->sampled_ns = samples->cell_ns * samples->passes / unmet;
		kind->mean_ns = kind_is_timed(kind) ? (double)kind->timed_ns / (double)kind->timed
				: samples->sampled_ns > 0 && samples->passes > 0
					? samples->sampled_ns / samples->passes
					: NAN;
	}
}

static void find_flops(struct kinds *kinds)
{
	char buffer[OP_NAME_SIZE];

	VEC_FOR(kind, kinds->list) {
		const struct kernel *kernel = job_kernel(kinds->job, kind->kernel);

		/* Without its type, a kernel beside the matmul would pass for it. */
		kind->flops =
			kernel && (kernel->type || kernel->core != CORE_VECTOR)
				? kernel_flops(kind_type(kinds->job, kind, buffer), kernel->tensors)
				: NAN;
	}
}

int kinds_finish(struct kinds *kinds, uint64_t submissions, uint64_t active_ns)
{
	const struct state_times *time = &kinds->time;
	int err;

	VEC_FOR(kind, kinds->list) {
		kind->samples.all_ns = time->all_ns;
		kind->samples.cell_ns = time->squares / MAX(time->all_ns, 1);
	}
	for (int state = 0; state < DEVICE_STATES; state++)
		kinds->state_shares[state] = time->by_state_ns[state] / MAX(time->all_ns, 1);
	err = kinds_borrow(kinds);
	scale_counts(kinds, submissions, active_ns);
	find_means(kinds);
	err = err ?: kinds_open_graphs(kinds);
	find_flops(kinds);
	return err;
}

void kinds_free(struct kinds *kinds)
{
	VEC_FREE(kinds->list);
	VEC_FREE(kinds->launches);
	VEC_FREE(kinds->graph_heads);
	VEC_FREE(kinds->graph_parts);
	VEC_FREE(kinds->last_step);
	map_free(&kinds->by_key);
	map_free(&kinds->graph_head_by_key);
	*kinds = (struct kinds){ 0 };
}
