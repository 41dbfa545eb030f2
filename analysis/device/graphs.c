#include "analysis/device/graphs.h"

#include <math.h>

/* A queue holds its stream's kernels, and a few tasks that leave no record. */
#define UNRECORDED_TASKS 16
#define UNRECORDED_SHARE 0.5

/* The kernels that were captured on one stream, by their task ids. */
struct graph_stream {
	const struct graph_kernel *first;
	size_t count;
	bool is_taken; /* by a queue */
};

/* A queue on which some graph was seen to run. */
struct graph_queue {
	uint64_t graph;
	uint16_t id, tail;
	double moving_ns; /* with its head past the start, while that graph was replayed */
	const struct graph_stream *stream;
};

struct opening {
	struct kinds *kinds;
	VEC(struct graph_kernel) kernels;
	VEC(struct graph_stream) streams;
	VEC(struct graph_queue) queues;
};

static int by_place(const void *a, const void *b)
{
	const struct graph_kernel *first = a, *second = b;

	return COMPARE(key_pair(first->model, first->stream),
		       key_pair(second->model, second->stream))
		       ?: COMPARE(first->task, second->task);
}

static int list_streams(struct opening *opening)
{
	VEC_FOR(kernel, opening->kinds->job->graph_kernels) {
		if (VEC_PUSH(opening->kernels, *kernel))
			return -ENOMEM;
	}
	VEC_SORT(opening->kernels, by_place);
	VEC_FOR(kernel, opening->kernels) {
		struct graph_stream *last = VEC_LAST(opening->streams);

		if (last && last->first->model == kernel->model &&
		    last->first->stream == kernel->stream)
			last->count++;
		else if (VEC_PUSH(opening->streams, (struct graph_stream){ kernel, 1, false }))
			return -ENOMEM;
	}
	return 0;
}

static int by_queue(const void *a, const void *b)
{
	const struct graph_head *first = a, *second = b;

	return COMPARE(first->queue, second->queue) ?: COMPARE(first->graph, second->graph) ?: COMPARE(first->head, second->head);
}

/* Queues are read one after another, so now and then one is seen beside the wrong replay. */
static int list_queues(struct opening *opening)
{
	struct graph_queue run = { 0 };

	VEC_SORT(opening->kinds->graph_heads, by_queue);
	map_free(&opening->kinds->graph_head_by_key);
	VEC_FOR(head, opening->kinds->graph_heads) {
		struct graph_queue *last = VEC_LAST(opening->queues);

		if (!head->head)
			continue;
		if (run.id != head->queue || run.graph != head->graph)
			run = (struct graph_queue){ head->graph, head->queue, .tail = head->tail };
		run.moving_ns += head->sampled_ns;
		if (last && last->id == run.id)
			*last = run.moving_ns > last->moving_ns ? run : *last;
		else if (VEC_PUSH(opening->queues, run))
			return -ENOMEM;
	}
	return 0;
}

/* Ids count a stream's tasks, from 0 unless the stream was used before. */
static uint32_t first_task(const struct graph_stream *stream, uint16_t tail)
{
	return stream->first[stream->count - 1].task < tail ? 0 : stream->first->task;
}

static bool is_of(const struct opening *opening, const struct graph_stream *stream, uint64_t graph)
{
	const uint64_t *model = map_find(&opening->kinds->job->model_by_graph, graph);

	return model && *model == stream->first->model;
}

/* The stream that fills the queue best, unless another does as well. */
static struct graph_stream *find_stream(struct opening *opening, const struct graph_queue *queue)
{
	bool knows_model = map_find(&opening->kinds->job->model_by_graph, queue->graph);
	double least = UNRECORDED_TASKS + UNRECORDED_SHARE * queue->tail;
	struct graph_stream *best = NULL;

	VEC_FOR(stream, opening->streams) {
		double slack =
			(double)queue->tail - 1 -
			(stream->first[stream->count - 1].task - first_task(stream, queue->tail));

		if (slack < 0 || slack > least ||
		    (knows_model && !is_of(opening, stream, queue->graph)))
			continue;
		best = slack < least ? stream : NULL;
		least = slack;
	}
	return best;
}

static int add_parts(struct kinds *kinds, size_t replay, const struct graph_stream *stream)
{
	for (const struct graph_kernel *kernel = stream->first;
	     kernel < stream->first + stream->count; kernel++) {
		uint64_t graph = kinds->list.items[replay].graph;
		int64_t part = kinds_intern(
			kinds, (struct task_kind){ hash_mix(hash_mix(3, graph), kernel->kernel),
						   .name = kernel->name, .kernel = kernel->kernel,
						   .graph = graph, .mean_ns = NAN });

		if (part < 0 || VEC_PUSH(kinds->graph_parts, part))
			return -ENOMEM;
		kinds->list.items[part].count += kinds->list.items[replay].count;
		kinds->list.items[replay].parts++;
	}
	return 0;
}

static const struct graph_kernel *kernel_at(const struct graph_queue *queue, uint16_t head)
{
	struct graph_kernel sought = *queue->stream->first;

	sought.task = first_task(queue->stream, queue->tail) + head;
	return bsearch(&sought, queue->stream->first, queue->stream->count, sizeof(sought),
		       by_place);
}

/* Returns the time for which the queue was seen, and adds that of its kernels to `met_ns`. */
static double add_heads(struct kinds *kinds, const struct graph_queue *queue, bool is_alone,
			double *met_ns)
{
	double all_ns = 0;

	VEC_FOR(head, kinds->graph_heads) {
		const struct graph_kernel *kernel;
		uint64_t part;

		if (head->graph != queue->graph || head->queue != queue->id)
			continue;
		all_ns += head->sampled_ns;
		/* A queue that has ended, or is yet to begin, also stands at its start. */
		kernel = head->head || is_alone ? kernel_at(queue, head->head) : NULL;
		part = kernel ? map_get(&kinds->by_key,
					hash_mix(hash_mix(3, queue->graph), kernel->kernel))
			      : 0;
		if (!part)
			continue;
		kinds->list.items[part - 1].samples.sampled_ns += head->sampled_ns;
		*met_ns += head->sampled_ns;
	}
	return all_ns;
}

static void share_out(struct kinds *kinds, struct task_kind *replay, double all_ns, double met_ns)
{
	double total_ns = replay->mean_ns * replay->count, cell_ns = replay->samples.cell_ns;

	for (uint32_t i = 0; i < replay->parts; i++) {
		struct task_kind *part =
			&kinds->list.items[kinds->graph_parts.items[replay->first_part + i]];
		double sampled_ns = part->samples.sampled_ns > 0 ? part->samples.sampled_ns
								 : cell_ns / replay->parts;

		part->samples = (struct samples){ sampled_ns, part->count, all_ns, cell_ns };
		part->mean_ns = total_ns * sampled_ns / all_ns / part->count;
	}
	replay->samples = (struct samples){ MAX(all_ns - met_ns, cell_ns / 2), replay->count,
					    all_ns, cell_ns };
	replay->mean_ns *= replay->samples.sampled_ns / all_ns;
}

static int open_graph(struct opening *opening, size_t replay)
{
	struct kinds *kinds = opening->kinds;
	uint64_t graph = kinds->list.items[replay].graph;
	double all_ns = 0, met_ns = 0;
	size_t streams = 0, sampled = 0;
	int err = 0;

	kinds->list.items[replay].first_part = kinds->graph_parts.count;
	VEC_FOR(stream, opening->streams) {
		bool is_sampled = false;

		VEC_FOR(queue, opening->queues)
			is_sampled |= stream->is_taken && queue->graph == graph &&
				      queue->stream == stream;
		if (!err && (is_sampled || is_of(opening, stream, graph))) {
			err = add_parts(kinds, replay, stream);
			streams++;
			sampled += is_sampled;
		}
	}
	/* Otherwise the kernels of the streams that were not sampled would seem to take no time. */
	if (err || !streams || sampled < streams)
		return err;
	VEC_FOR(queue, opening->queues) {
		if (queue->graph == graph && queue->stream)
			all_ns = fmax(all_ns, add_heads(kinds, queue, streams == 1, &met_ns));
	}
	if (all_ns > 0)
		share_out(kinds, &kinds->list.items[replay], all_ns, met_ns);
	return 0;
}

int kinds_open_graphs(struct kinds *kinds)
{
	struct opening opening = { .kinds = kinds };
	size_t count = kinds->job->graph_kernels.count ? kinds->list.count : 0;
	int err = count ? list_streams(&opening) ?: list_queues(&opening) : 0;

	VEC_FOR(queue, opening.queues) {
		struct graph_stream *stream = find_stream(&opening, queue);

		queue->stream = stream;
		if (stream)
			stream->is_taken = true;
	}
	for (size_t i = 0; !err && i < count; i++) {
		if (kinds->list.items[i].class == CLASS_GRAPH)
			err = open_graph(&opening, i);
	}
	VEC_FREE(opening.kernels);
	VEC_FREE(opening.streams);
	VEC_FREE(opening.queues);
	return err;
}
