/* Sorts the jobs of both sides into pairs, and those of one side of a pair into runs. */
#include "analysis/diff/diff.h"

static bool is_same_process(const struct job *a, const struct job *b)
{
	const char *host = trace_property(a->trace, PROPERTY_HOST);
	const char *other = trace_property(b->trace, PROPERTY_HOST);

	return a->pid == b->pid && strcmp(host ? host : "", other ? other : "") == 0;
}

static int add_to_runs(run_list *runs, const struct findings *findings)
{
	VEC_FOR(run, *runs) {
		if (is_same_process(run->parts.items[0]->job, findings->job))
			return VEC_PUSH(run->parts, findings);
	}
	if (VEC_PUSH(*runs, (struct run){ 0 }))
		return -ENOMEM;
	return VEC_PUSH(runs->items[runs->count - 1].parts, findings);
}

static int add_job(struct diff *diff, int side, const struct findings *findings)
{
	const struct job *job = findings->job;
	struct pair key = { .rank = job_rank(job), .device = -1 };

	if (key.rank < 0 && job->host_devices.count)
		key.device = job->host_devices.items[0];
	VEC_FOR(pair, diff->pairs) {
		if (pair->rank == key.rank && pair->device == key.device)
			return add_to_runs(&pair->runs[side], findings);
	}
	if (VEC_PUSH(diff->pairs, key))
		return -ENOMEM;
	return add_to_runs(&diff->pairs.items[diff->pairs.count - 1].runs[side], findings);
}

/* A job without a rank may well have been started on another device. */
static void join_lone_jobs(struct diff *diff)
{
	struct pair *pairs = diff->pairs.items;

	if (diff->pairs.count != 2 || pairs[0].runs[AFTER].count || pairs[1].runs[BEFORE].count ||
	    (pairs[0].rank >= 0 && pairs[1].rank >= 0))
		return;
	pairs[0].runs[AFTER] = pairs[1].runs[AFTER];
	diff->pairs.count = 1;
}

static int drop_unmatched(struct diff *diff)
{
	size_t kept = 0;
	int err = 0;

	VEC_FOR(pair, diff->pairs) {
		int side = pair->runs[BEFORE].count ? BEFORE : AFTER;
		struct sentence note = { 0 };

		if (pair->runs[BEFORE].count && pair->runs[AFTER].count) {
			diff->pairs.items[kept++] = *pair;
			continue;
		}
		say(&note, "%s was recorded only %s the change, and is left out.",
		    word_job(pair_first(pair, side)->job).text, side_name(side));
		if (!err)
			err = VEC_PUSH(diff->notes, note);
		pair_free(pair);
	}
	diff->pairs.count = kept;
	return err;
}

int diff_match(const struct session sessions[SIDES], struct diff *diff)
{
	for (int side = 0; side < SIDES; side++) {
		VEC_FOR(findings, sessions[side].jobs) {
			if (add_job(diff, side, *findings))
				return -ENOMEM;
		}
	}
	join_lone_jobs(diff);
	return drop_unmatched(diff);
}
