#include "analysis/verdict/culprits.h"

/* A worker is expected to run, so a smaller delay is the greater news. */
#define RUNNING_WEIGHT 0.33

/* 0 unless it blames a thread whose name is known. */
static uint32_t blamed_name(const struct findings *findings, const struct blame *blame,
			    enum cause cause)
{
	if (blame->slice.cause != cause || blame->slice.subject_type != SUBJECT_THREAD)
		return 0;
	return findings->job->trace->threads.items[blame->slice.subject]->name;
}

/* A pool of threads, or a compiler that is started again and again, is one culprit to a reader. */
const struct blame *blame_main_culprit(const struct findings *findings, enum cause cause)
{
	const struct blame *top = blame_top(&findings->culprits, cause);
	uint64_t most_ns = top ? (uint64_t)top->ns : 0;
	struct map by_name = { 0 };
	uint32_t leader = 0;

	VEC_FOR(blame, findings->culprits.blames) {
		uint32_t name = blamed_name(findings, blame, cause);
		uint64_t *ns = name ? map_insert(&by_name, name) : NULL;

		if (ns && (*ns += (uint64_t)blame->ns) > most_ns) {
			most_ns = *ns;
			leader = name;
		}
	}
	map_free(&by_name);
	VEC_FOR(blame, findings->culprits.blames) {
		if (leader && blamed_name(findings, blame, cause) == leader)
			return blame;
	}
	return top;
}

size_t blame_namesakes(const struct findings *findings, const struct blame *blame)
{
	uint32_t name = blamed_name(findings, blame, blame->slice.cause);
	size_t count = 0;

	/* Every thread of a Python program has its name, so only a like share makes a pool. */
	VEC_FOR(other, findings->culprits.blames)
		count += name && other != blame && other->ns * 10 >= blame->ns &&
			 blamed_name(findings, other, blame->slice.cause) == name;
	return count;
}

const struct blame *blame_behind_culprit(const struct findings *findings, enum cause cause)
{
	const struct blame *largest[CAUSES] = { 0 };
	double total_ns[CAUSES] = { 0 };
	enum cause most = CAUSE_UNKNOWN;

	VEC_FOR(blame, findings->behind.blames) {
		enum cause held_by = blame->slice.cause;

		/* The forwarder sleeps between its rounds, which is no fault. */
		if (blame->slice.flags != cause || held_by == CAUSE_UNKNOWN ||
		    (cause == CAUSE_FORWARDER && held_by == CAUSE_SLEEP))
			continue;
		if (!largest[held_by])
			largest[held_by] = blame;
		total_ns[held_by] +=
			held_by == CAUSE_HOST_CODE ? blame->ns * RUNNING_WEIGHT : blame->ns;
		if (total_ns[held_by] > total_ns[most])
			most = held_by;
	}
	return largest[most];
}
