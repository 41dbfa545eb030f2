/* Finds what a late rank had more of than a peer. What both have makes neither of them late. */
#include "analysis/ranks/clocks.h"
#include "analysis/ranks/ranks.h"
#include "analysis/verdict/moments.h"

struct starved {
	double amounts[CAUSES];
	struct slice longest[CAUSES];
	double longest_ns[CAUSES];
};

/* The host is to blame if the device starved for most of the delay. Else it was busy. */
static struct reason weigh(const struct starved *own, const struct starved *peer, double late)
{
	struct reason reason = { 0 };
	double total = 0, most = 0;

	for (int cause = 0; cause < CAUSE_DEVICE_WAIT; cause++) {
		double extra = own->amounts[cause] - peer->amounts[cause];

		total += extra;
		if (extra > most) {
			most = extra;
			reason.cause = cause;
			reason.slice = own->longest[cause];
		}
	}
	reason.is_host = 2 * total >= late;
	return reason;
}

static struct starved starved_shares(const struct findings *findings)
{
	struct starved starved = { 0 };

	VEC_FOR(total, findings->causes)
		starved.amounts[total->cause] =
			(double)total->ns / (double)MAX(findings->active_ns, 1);
	return starved;
}

struct reason reason_of_run(const struct rank *rank, const struct rank *peer)
{
	struct starved own = starved_shares(rank->findings), peers = starved_shares(peer->findings);

	return weigh(&own, &peers, rank->late_share);
}

static int add_moment(void *context, const struct moment *moment)
{
	struct starved *starved = context;
	enum cause cause = starved_cause(moment->path.slice.cause);

	starved->amounts[cause] += moment->starved_ns;
	if (moment->starved_ns > starved->longest_ns[cause]) {
		starved->longest_ns[cause] = moment->starved_ns;
		starved->longest[cause] = moment->path.slice;
	}
	return 0;
}

static int add_starved(const struct rank *rank, struct interval extent, struct starved *starved)
{
	struct interval own = interval_shifted(extent, rank->offset_ns);
	int err = 0;

	VEC_FOR(covered, rank->findings->covered) {
		struct interval part = { MAX(own.start_ns, covered->start_ns),
					 MIN(own.end_ns, covered->end_ns) };

		if (!err && part.start_ns < part.end_ns)
			err = moments_walk(rank->findings, part, add_moment, starved);
	}
	return err;
}

static int weigh_within(struct late_step *step, struct interval extent)
{
	struct starved own = { 0 }, peers = { 0 };
	int err = add_starved(step->rank, extent, &own) ?: add_starved(step->peer, extent, &peers);

	step->reason = weigh(&own, &peers, (double)step->late_ns);
	return err;
}

static int64_t step_index_at(const struct findings *findings, uint64_t time_ns)
{
	size_t next = VEC_COUNT_UNTIL(findings->steps, end_ns, time_ns);

	return findings->step_source != STEPS_NONE && next < findings->steps.count &&
			       findings->steps.items[next].start_ns <= time_ns
		       ? findings->steps.items[next].index
		       : -1;
}

int reason_of_step(struct late_step *step)
{
	const struct findings *findings = step->rank->findings;
	struct interval extent = step->extent;
	int err = weigh_within(step, extent);

	step->index = step_index_at(
		findings, time_shifted(extent.start_ns + (extent.end_ns - extent.start_ns) / 2,
				       step->rank->offset_ns));
	if (err || step->reason.is_host)
		return err;
	/* The others feel a stall only at the next collective, which may be in the next step. */
	extent.start_ns = time_shifted(extent.start_ns, -(int64_t)findings->median_step_ns);
	return weigh_within(step, extent);
}
