#include "analysis/job/memory.h"

#include <math.h>

/* What one step hands to the next is gone after two. */
#define GRACE_STEPS 2
/* The job allocates again after it has emptied its cache. */
#define REFILL_NS (100 * NS_PER_MS)

static uint64_t key_of(const struct job *job, const struct allocation *tensor, enum owner_kind kind)
{
	if (kind == OWNER_LINE)
		return stack_line_key(&job->trace->stacks, tensor->stack) ?: tensor->phase;
	return kind == OWNER_OPERATOR ? tensor->name : tensor->module;
}

static int add_owner(owner_list *owners, struct map *places, uint64_t key,
		     const struct allocation *tensor)
{
	uint64_t *place = map_insert(places, key);

	if (!place || (!*place && VEC_PUSH(*owners, (struct memory_owner){ .example = tensor })))
		return -ENOMEM;
	*place = *place ?: owners->count;
	owners->items[*place - 1].bytes += tensor->bytes;
	owners->items[*place - 1].tensors++;
	return 0;
}

static int by_bytes(const void *a, const void *b)
{
	const struct memory_owner *first = a, *second = b;

	return COMPARE(second->bytes, first->bytes) ?: COMPARE(first->example, second->example);
}

static bool lives_at(const struct allocation *tensor, uint64_t time_ns)
{
	return tensor->life.born_ns && tensor->life.born_ns <= time_ns &&
	       (!tensor->life.freed_ns || tensor->life.freed_ns > time_ns);
}

/* The latest of equal peaks, as by then most of its tensors were seen to be made. */
static int explain_peak(const struct job *job, struct tensor_memory *out)
{
	uint64_t peak_ns = 0, seen = 0;
	int err = 0;

	VEC_FOR(tensor, job->allocations) {
		uint64_t total = tensor->life.at_birth.allocated;

		/* After the last step, the operators have not all been launched yet. */
		if (tensor->life.born_ns && tensor->born_step <= tensor->steps &&
		    total != BYTES_UNKNOWN && (!peak_ns || total >= out->peak)) {
			out->peak = total;
			peak_ns = tensor->life.born_ns;
		}
	}
	for (enum owner_kind kind = 0; peak_ns && kind < OWNER_KINDS; kind++) {
		struct map places = { 0 };

		VEC_FOR(tensor, job->allocations) {
			if (!err && lives_at(tensor, peak_ns))
				err = add_owner(&out->owners[kind], &places,
						key_of(job, tensor, kind), tensor);
		}
		VEC_SORT(out->owners[kind], by_bytes);
		map_free(&places);
	}
	VEC_FOR(owner, out->owners[OWNER_LINE])
		seen += owner->bytes;
	out->older = peak_ns ? out->peak - MIN(seen, out->peak) : GAUGE_UNKNOWN;
	return err;
}

/* A line leaks if each of these steps left a tensor of it behind. */
static int list_leaks(const struct job *job, unsigned judged, struct tensor_memory *out)
{
	struct map places = { 0 }, steps = { 0 };
	size_t kept = 0;
	int err = 0;

	VEC_FOR(tensor, job->allocations) {
		uint64_t key = key_of(job, tensor, OWNER_LINE);

		if (!err && tensor->born_step && tensor->born_step <= judged &&
		    !tensor->life.freed_ns)
			err = add_owner(&out->leaks, &places, key, tensor)
				      ?: map_set(&steps, key,
						 map_get(&steps, key) |
							 1ULL << tensor->born_step % 64);
	}
	VEC_FOR(leak, out->leaks) {
		if (__builtin_popcountll(map_get(&steps, key_of(job, leak->example, OWNER_LINE))) ==
		    (int)judged)
			out->leaks.items[kept++] =
				(struct memory_owner){ leak->example, leak->bytes / judged,
						       leak->tensors / judged };
	}
	out->leaks.count = kept;
	VEC_SORT(out->leaks, by_bytes);
	map_free(&places);
	map_free(&steps);
	return err;
}

/* A window of recent results keeps new tensors too, but lets as many old ones go. */
static int measure_growth(const struct job *job, struct tensor_memory *out)
{
	unsigned judged = out->steps - MIN(out->steps, GRACE_STEPS);
	double kept = 0;

	if (judged < 2)
		return 0;
	VEC_FOR(tensor, job->allocations) {
		if (tensor->born_step && tensor->born_step <= judged && !tensor->life.freed_ns)
			kept += (double)tensor->bytes;
		if (!tensor->born_step && tensor->freed_step > GRACE_STEPS &&
		    tensor->freed_step <= out->steps)
			kept -= (double)tensor->bytes;
	}
	out->growth = kept / judged;
	return out->growth > 0 ? list_leaks(job, judged, out) : 0;
}

static int add_emptied(const struct findings *findings, const struct gauge *before,
		       const struct gauge *after, struct tensor_memory *out)
{
	struct emptied_cache emptied = {
		{ before->time_ns, after->time_ns },
		after->values[TENSORS_RELEASED] - before->values[TENSORS_RELEASED],
		.ran_out = after->values[TENSORS_RETRIES] > before->values[TENSORS_RETRIES],
	};
	struct interval stall = { before->time_ns, after->time_ns + REFILL_NS };
	const struct emptied_cache *last = VEC_LAST(out->emptied);

	/* MindSpore counts no frees, so only a fall shows one. */
	if (after->values[TENSORS_RELEASED] == GAUGE_UNKNOWN)
		emptied.bytes = before->values[TENSORS_RESERVED] == GAUGE_UNKNOWN
					? 0
					: before->values[TENSORS_RESERVED] -
						  after->values[TENSORS_RESERVED];
	if ((int64_t)emptied.bytes <= 0 || after->values[TENSORS_RESERVED] == GAUGE_UNKNOWN ||
	    !intervals_cover(&findings->covered, emptied.extent))
		return 0;
	stall.start_ns = MAX(stall.start_ns, last ? last->extent.end_ns + REFILL_NS : 0);
	VEC_FOR(change, findings->memory_changes)
		emptied.driver_ns += overlap_ns(change->start_ns, change->end_ns, stall);
	return VEC_PUSH(out->emptied, emptied);
}

int tensor_memory_find(const struct findings *findings, struct tensor_memory *out)
{
	const struct job *job = findings->job;
	int err = 0;

	*out = (struct tensor_memory){ .peak = GAUGE_UNKNOWN, .growth = NAN };
	VEC_FOR(gauge, job->gauges) {
		if (gauge->kind != GAUGE_TENSORS)
			continue;
		if (!err && out->last)
			err = add_emptied(findings, out->last, gauge, out);
		out->last = gauge;
	}
	out->steps = job->allocations.count ? job->allocations.items[0].steps : 0;
	return err ?: explain_peak(job, out) ?: measure_growth(job, out);
}

void tensor_memory_free(struct tensor_memory *memory)
{
	for (enum owner_kind kind = 0; kind < OWNER_KINDS; kind++)
		VEC_FREE(memory->owners[kind]);
	VEC_FREE(memory->leaks);
	VEC_FREE(memory->emptied);
}
