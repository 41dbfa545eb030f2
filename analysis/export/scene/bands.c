#include "analysis/export/scene/bands.h"

#include "analysis/verdict/moments.h"

#define POOL_NS NS_PER_MS
#define MAX_SHARES 12

struct share {
	struct path_step path;
	double ns;
};

struct pool {
	struct interval extent;
	const struct step *step;
	bool is_estimate;
	size_t count;
	struct share shares[MAX_SHARES];
};

struct layout {
	struct findings *findings;
	void (*visit)(void *context, const struct band *band);
	void *context;
	bool is_measured;
	struct pool pool;
	struct band growing[BAND_KINDS];
	uint64_t displaced_ns; /* of collectives, to be drawn at the next one's edge */
	double fraction_ns; /* what rounding has left over */
};

const char *band_name(enum band_kind kind)
{
	static const char *const names[BAND_KINDS] = {
		[BAND_COMPUTING] = "Computing",
		[BAND_COMMUNICATION] = "Communication",
		[BAND_NOT_OVERLAPPED] = "Communication(Not Overlapped)",
		[BAND_FREE] = "Free",
		[BAND_STARVED] = "Starved",
		[BAND_NO_WORK] = "No work",
	};

	return names[kind];
}

static void pass_on(struct layout *layout, const struct band *band)
{
	if (band->path.slice.end_ns)
		layout->visit(layout->context, band);
}

static void add_band(struct layout *layout, enum band_kind kind, struct path_step path,
		     uint64_t start_ns, uint64_t end_ns)
{
	struct band *last = &layout->growing[kind];
	const struct pool *pool = &layout->pool;
	bool is_collective = kind == BAND_COMMUNICATION || kind == BAND_NOT_OVERLAPPED;
	bool is_estimate = pool->is_estimate || (is_collective && !layout->is_measured);

	if (start_ns == end_ns)
		return;
	if (last->path.slice.end_ns != start_ns || last->step != pool->step ||
	    last->is_estimate != is_estimate || last->path.thread != path.thread ||
	    !slices_agree(&last->path.slice, &path.slice)) {
		pass_on(layout, last);
		*last = (struct band){ path, kind, is_estimate, pool->step };
		last->path.slice.start_ns = start_ns;
	}
	last->path.slice.end_ns = end_ns;
}

static void add_plain(struct layout *layout, enum band_kind kind, uint64_t start_ns,
		      uint64_t end_ns)
{
	add_band(layout, kind, (struct path_step){ 0 }, start_ns, end_ns);
}

/* Queue samples show a collective only while nothing else runs. */
static void add_collective(struct layout *layout, uint64_t start_ns, uint64_t end_ns)
{
	add_plain(layout, BAND_COMMUNICATION, start_ns, end_ns);
	add_plain(layout, BAND_NOT_OVERLAPPED, start_ns, end_ns);
}

/* Their samples blur the edges of collectives, which may so reach into starved time. */
static bool add_displaced(struct layout *layout, struct interval work)
{
	const interval_list *collectives = &layout->findings->starvation.communication;
	uint64_t due_ns = intervals_cover(collectives, layout->pool.extent);
	bool continues = layout->growing[BAND_COMMUNICATION].path.slice.end_ns == work.start_ns;
	uint64_t paid_ns = MIN(due_ns + layout->displaced_ns, work.end_ns - work.start_ns);

	if (layout->displaced_ns ? !due_ns && !continues
				 : due_ns == intervals_cover(collectives, work))
		return false;
	layout->displaced_ns += due_ns - paid_ns;
	if (continues) {
		add_collective(layout, work.start_ns, work.start_ns + paid_ns);
		add_plain(layout, BAND_COMPUTING, work.start_ns + paid_ns, work.end_ns);
	} else {
		add_plain(layout, BAND_COMPUTING, work.start_ns, work.end_ns - paid_ns);
		add_collective(layout, work.end_ns - paid_ns, work.end_ns);
	}
	return true;
}

static void add_work(struct layout *layout, uint64_t free_from_ns)
{
	const interval_list *collectives = &layout->findings->starvation.communication;
	struct interval work = { layout->pool.extent.start_ns, free_from_ns };
	uint64_t now_ns = work.start_ns;

	if (add_displaced(layout, work))
		return;
	for (size_t i = VEC_COUNT_UNTIL(*collectives, end_ns, now_ns);
	     i < collectives->count && collectives->items[i].start_ns < work.end_ns; i++) {
		uint64_t start_ns = MAX(collectives->items[i].start_ns, now_ns);

		add_plain(layout, BAND_COMPUTING, now_ns, start_ns);
		now_ns = MIN(collectives->items[i].end_ns, work.end_ns);
		add_collective(layout, start_ns, now_ns);
	}
	add_plain(layout, BAND_COMPUTING, now_ns, work.end_ns);
}

bool bands_are_measured(const struct findings *findings)
{
	/* The tasks of a graph are never submitted, so they would look like free time. */
	return findings->task_times.tasks.count && !job_called(findings->job, CALL_REPLAY) &&
	       !findings->queues.graph_movements;
}

/* Whether a union holds the time just after `now_ns`. Lowers `*until_ns` to when that changes. */
static bool holds(const interval_list *list, uint64_t now_ns, uint64_t *until_ns)
{
	size_t next = VEC_COUNT_UNTIL(*list, end_ns, now_ns);
	bool inside = next < list->count && list->items[next].start_ns <= now_ns;

	if (next < list->count)
		*until_ns = MIN(*until_ns,
				inside ? list->items[next].end_ns : list->items[next].start_ns);
	return inside;
}

static void add_measured(struct layout *layout)
{
	const struct task_times *times = &layout->findings->task_times;
	struct interval extent = layout->pool.extent;

	for (uint64_t now_ns = extent.start_ns, until_ns; now_ns < extent.end_ns;
	     now_ns = until_ns) {
		bool computes, communicates;

		until_ns = extent.end_ns;
		computes = holds(&times->computing, now_ns, &until_ns);
		communicates = holds(&times->communication, now_ns, &until_ns);
		if (communicates)
			add_plain(layout, BAND_COMMUNICATION, now_ns, until_ns);
		add_plain(layout,
			  computes	 ? BAND_COMPUTING
			  : communicates ? BAND_NOT_OVERLAPPED
					 : BAND_FREE,
			  now_ns, until_ns);
	}
}

static void drain(struct layout *layout)
{
	struct pool *pool = &layout->pool;
	uint64_t lengths_ns[MAX_SHARES] = { 0 }, now_ns = pool->extent.end_ns;

	for (size_t i = 0; i < pool->count; i++) {
		double wanted_ns = pool->shares[i].ns + layout->fraction_ns;

		lengths_ns[i] = MIN((uint64_t)wanted_ns, now_ns - pool->extent.start_ns);
		layout->fraction_ns =
			pool->is_estimate ? wanted_ns - (double)lengths_ns[i] : layout->fraction_ns;
		now_ns -= lengths_ns[i];
	}
	if (layout->is_measured && !pool->is_estimate &&
	    overlap_ns(pool->extent.start_ns, pool->extent.end_ns,
		       layout->findings->task_times.window)) {
		add_measured(layout);
	} else {
		add_work(layout, now_ns);
		add_plain(layout, BAND_FREE, now_ns, pool->extent.end_ns);
	}
	for (size_t i = 0; i < pool->count; now_ns += lengths_ns[i++])
		add_band(layout, BAND_STARVED, pool->shares[i].path, now_ns,
			 now_ns + lengths_ns[i]);
	pool->extent.start_ns = pool->extent.end_ns;
	pool->count = 0;
}

static void add_share(struct pool *pool, const struct moment *moment)
{
	struct share added = { moment->path, moment->starved_ns };

	added.path.slice.cause = starved_cause(added.path.slice.cause);
	for (struct share *share = pool->shares; share < pool->shares + pool->count; share++) {
		if (share->path.thread == added.path.thread &&
		    slices_agree(&share->path.slice, &added.path.slice)) {
			share->ns += added.ns;
			return;
		}
	}
	pool->shares[pool->count++] = added;
}

static int add_moment(void *context, const struct moment *moment)
{
	struct layout *layout = context;
	struct pool *pool = &layout->pool;
	const struct slice *slice = &moment->path.slice;
	const struct evidence *evidence = moment->evidence;
	bool is_pause = slice->cause == CAUSE_NO_WORK;
	bool is_estimate = !is_pause && (!evidence || evidence->kind == EVIDENCE_SAMPLED ||
					 evidence->kind == EVIDENCE_COARSE);

	if (!is_estimate || !pool->is_estimate || moment->step != pool->step ||
	    slice->start_ns != pool->extent.end_ns || pool->count == MAX_SHARES ||
	    slice->end_ns - pool->extent.start_ns > POOL_NS) {
		drain(layout);
		pool->extent.start_ns = slice->start_ns;
		pool->step = moment->step;
		pool->is_estimate = is_estimate;
	}
	pool->extent.end_ns = slice->end_ns;
	if (is_pause) {
		add_plain(layout, BAND_NO_WORK, slice->start_ns, slice->end_ns);
		pool->extent.start_ns = slice->end_ns;
	} else if (moment->starved_ns > 0) {
		add_share(pool, moment);
	}
	return 0;
}

/* A pool is drawn from its own window's evidence. */
static int lay_out(void *context, struct interval part)
{
	struct layout *layout = context;
	int err = moments_walk(layout->findings, part, add_moment, layout);

	drain(layout);
	return err;
}

int bands_walk(struct findings *findings, struct interval range,
	       void (*visit)(void *context, const struct band *band), void *context)
{
	struct layout layout = { .findings = findings,
				 .visit = visit,
				 .context = context,
				 .is_measured = bands_are_measured(findings) };
	int err = 0;

	VEC_FOR(covered, findings->covered)
		err = err
			      ?: findings_walk(findings, interval_within(*covered, range), lay_out,
					       &layout);
	for (int kind = 0; kind < BAND_KINDS; kind++)
		pass_on(&layout, &layout.growing[kind]);
	return err;
}
