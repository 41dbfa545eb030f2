#include "analysis/job/ranges.h"

#include <ctype.h>

#define MOST_NAMES 1024
#define MOST_OPEN 65536

/* "step 7" and "request#12" are each one range with a running number. */
static size_t stem_length(const char *name)
{
	size_t length = strlen(name), digits = 0;

	while (digits < length && isdigit((unsigned char)name[length - 1 - digits]))
		digits++;
	return digits && digits + 1 < length && strchr(" #", name[length - 1 - digits])
		       ? length - 1 - digits
		       : length;
}

static uint64_t key_of(const struct mark *mark)
{
	return key_pair(mark->domain, mark->range);
}

static int add_range(struct ranges *ranges, const struct job *job, const struct mark *end,
		     double starved_ns)
{
	const char *name = trace_text(job->trace, end->text);
	uint64_t key = hash_mix(hash_bytes(name, stem_length(name)), end->domain);
	uint64_t place = map_get(&ranges->by_name, key), length_ns = end->time_ns - end->start_ns;
	struct range_total *total;

	/* Ranges whose texts could not be read may have nothing in common. */
	if (!*name || (!place && ranges->totals.count == MOST_NAMES))
		return 0;
	if (!place && (VEC_PUSH(ranges->totals, (struct range_total){ .domain = end->domain }) ||
		       !(VEC_BACK(ranges->totals).name = strndup(name, stem_length(name))) ||
		       map_set(&ranges->by_name, key, place = ranges->totals.count)))
		return -ENOMEM;
	total = &ranges->totals.items[place - 1];
	total->total_ns += (double)length_ns;
	total->starved_ns += MIN(starved_ns, (double)length_ns);
	if (length_ns > total->slowest.end_ns - total->slowest.start_ns)
		total->slowest = (struct interval){ end->start_ns, end->time_ns };
	return VEC_PUSH(total->lengths, (double)length_ns);
}

void ranges_begin(struct ranges *ranges, const struct job *job, uint64_t start_ns)
{
	ranges->next_mark = VEC_COUNT_UNTIL(job->marks, time_ns, start_ns);
}

int ranges_add(struct ranges *ranges, const struct job *job, struct interval moment,
	       double starved_ns)
{
	int err = 0;

	for (; !err && ranges->next_mark < job->marks.count &&
	       job->marks.items[ranges->next_mark].time_ns <= moment.end_ns;
	     ranges->next_mark++) {
		const struct mark *mark = &job->marks.items[ranges->next_mark];
		double by_then_ns = ranges->starved_ns +
				    starved_ns * (double)overlap_ns(0, mark->time_ns, moment) /
					    (double)MAX(moment.end_ns - moment.start_ns, 1);

		if (mark->type == MARK_RANGE_START && ranges->starved_at.count < MOST_OPEN)
			err = map_set(&ranges->starved_at, key_of(mark), (uint64_t)by_then_ns);
		if (mark->type != MARK_RANGE_END || !mark->start_ns)
			continue;
		/* One that began before the covered time is not seen whole. */
		if (map_find(&ranges->starved_at, key_of(mark)))
			err = add_range(
				ranges, job, mark,
				MAX(by_then_ns - (double)map_get(&ranges->starved_at, key_of(mark)),
				    0));
		map_remove(&ranges->starved_at, key_of(mark));
	}
	ranges->starved_ns += starved_ns;
	return err;
}

static int by_time(const void *a, const void *b)
{
	const struct range_total *first = a, *second = b;

	return COMPARE(second->total_ns, first->total_ns) ?: strcmp(first->name, second->name);
}

void ranges_finish(struct ranges *ranges)
{
	VEC_FOR(total, ranges->totals) {
		total->median_ns = quantile(&total->lengths, 0.5);
		total->p99_ns = quantile(&total->lengths, 0.99);
	}
	VEC_SORT(ranges->totals, by_time);
}

void ranges_free(struct ranges *ranges)
{
	VEC_FOR(total, ranges->totals) {
		free(total->name);
		VEC_FREE(total->lengths);
	}
	VEC_FREE(ranges->totals);
	map_free(&ranges->starved_at);
	map_free(&ranges->by_name);
}

const struct range_total *ranges_find(const struct ranges *ranges, const char *name)
{
	VEC_FOR(total, ranges->totals) {
		if (strcmp(total->name, name) == 0)
			return total;
	}
	return NULL;
}
