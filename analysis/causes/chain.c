#include "analysis/causes/chain.h"

/* Below this, following another thread costs more than it tells. */
#define WORTH_FOLLOWING_NS (100 * NS_PER_US)

struct walk {
	struct chain *chain;
	struct job_threads *threads;
	chain_visitor *visit;
	void *context;
	uint32_t waiters[CHAIN_HOPS];
};

/* Two that take turns wait for each other for a moment, and a client waits for its server. */
static bool leads_back(const struct walk *walk, size_t hops, const struct thread *awaited)
{
	const struct job *job = walk->threads->job;

	for (size_t i = 0; i <= hops; i++) {
		if (walk->waiters[i] == awaited->index ||
		    (hops && awaited->pid == job->pid &&
		     job->trace->threads.items[walk->waiters[i]]->pid != job->pid))
			return true;
	}
	return false;
}

/* NOLINTBEGIN(misc-no-recursion): at most CHAIN_HOPS deep */
static int follow(struct walk *walk, struct chain_end end, uint32_t awaited, size_t hops)
{
	const struct thread *thread = walk->threads->job->trace->threads.items[awaited];
	struct interval wait = { end.step.slice.start_ns, end.step.slice.end_ns };
	path_list *path;
	int err;

	end.is_reply |= end.step.slice.channel == CHANNEL_CLIENT && end.channel != CHANNEL_SERVER;
	end.channel = MAX(end.channel, end.step.slice.channel);
	if (hops == CHAIN_HOPS || !thread->watched ||
	    wait.end_ns - wait.start_ns < WORTH_FOLLOWING_NS)
		return walk->visit(walk->context, &end);
	walk->waiters[hops] = end.step.thread;
	if (leads_back(walk, hops, thread))
		return walk->visit(walk->context, &end);
	path = &walk->chain->paths[hops];
	path->count = 0;
	err = path_explain(walk->threads, awaited, wait, path);
	VEC_FOR(step, *path) {
		end.step = *step;
		err = err ?: follow(walk, end, slice_awaited(&step->slice), hops + 1);
	}
	return err;
}
/* NOLINTEND(misc-no-recursion) */

int chain_follow(struct chain *chain, struct job_threads *threads, const struct path_step *wait,
		 uint32_t awaited, chain_visitor *visit, void *context)
{
	struct walk walk = { chain, threads, visit, .context = context };

	return follow(&walk, (struct chain_end){ .step = *wait }, awaited, 0);
}

void chain_free(struct chain *chain)
{
	for (size_t i = 0; i < CHAIN_HOPS; i++)
		VEC_FREE(chain->paths[i]);
}
