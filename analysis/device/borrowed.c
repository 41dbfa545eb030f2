#include "analysis/device/borrowed.h"

/* With these, the kept steps speak for themselves, even where their neighbours differ. */
#define ENOUGH_SWEEPS 2000

static int lend(const struct kinds *kinds, struct event event, double sampled_ns,
		struct event_sink sink)
{
	event.kind = EVENT_DEVICE_TIME;
	event.pid = kinds->job->pid;
	event.device_time.sampled_us = (uint32_t)(sampled_ns / NS_PER_US);
	event.device_time.all_us = (uint32_t)(kinds->time.all_ns / NS_PER_US);
	event.device_time.cell_ns = (uint32_t)(kinds->time.squares / kinds->time.all_ns);
	return sink_take(sink, &event, NULL);
}

static int lend_all(const struct kinds *kinds, struct event_sink sink)
{
	int err = 0;

	for (int state = 0; state < DEVICE_STATES; state++)
		err = err
			      ?: lend(kinds,
				      (struct event){
					      .device_time = { state, .kind = TIME_OF_STATE } },
				      kinds->time.by_state_ns[state], sink);
	VEC_FOR(kind, kinds->list) {
		if (!err && kind->samples.passes >= 1)
			err = lend(
				kinds,
				(struct event){
					.device_time = { kind->key,
							 .passes = (uint32_t)kind->samples.passes,
							 .kind = TIME_OF_TASKS } },
				kind->samples.sampled_ns, sink);
	}
	VEC_FOR(head, kinds->graph_heads)
		err = err
			      ?: lend(kinds,
				      (struct event){
					      .device_time = { head->graph,
							       .detail = (uint32_t)head->queue
										 << 16 |
									 head->head,
							       .tail = head->tail,
							       .kind = TIME_IN_GRAPH } },
				      head->sampled_ns, sink);
	return err;
}

int kinds_lend(const struct heads *heads, struct event_sink sink)
{
	struct kinds kinds;
	int err = kinds_begin(&kinds, heads->job) ?: kinds_add(&kinds, heads, ALL_TIME)
			  ?: kinds_add_window(&kinds, heads, &(struct task_times){ 0 });

	if (!err && kinds.time.sweeps)
		err = lend_all(&kinds, sink);
	kinds_free(&kinds);
	return err;
}

static void borrow_samples(struct kinds *kinds, uint64_t key, struct samples lent)
{
	uint64_t place = map_get(&kinds->by_key, key);
	struct task_kind *kind = place ? &kinds->list.items[place - 1] : NULL;

	if (kind && lent.passes > kind->samples.passes &&
	    (kinds->time.sweeps < ENOUGH_SWEEPS || 2 * kind->samples.passes < (double)kind->seen))
		kind->samples = lent;
}

int kinds_borrow(struct kinds *kinds)
{
	VEC_FOR(event, kinds->job->device_times) {
		struct samples lent = { (double)event->device_time.sampled_us * NS_PER_US,
					event->device_time.passes,
					(double)event->device_time.all_us * NS_PER_US,
					event->device_time.cell_ns };
		uint64_t subject = event->device_time.subject;
		uint32_t detail = event->device_time.detail;
		bool is_better =
			kinds->time.sweeps < ENOUGH_SWEEPS && lent.all_ns > kinds->time.all_ns;
		struct graph_head *head;

		if (event->device_time.kind == TIME_OF_TASKS) {
			borrow_samples(kinds, subject, lent);
		} else if (event->device_time.kind == TIME_OF_STATE && is_better) {
			kinds->state_shares[subject % DEVICE_STATES] =
				lent.sampled_ns / lent.all_ns;
		} else if (event->device_time.kind == TIME_IN_GRAPH && is_better) {
			head = kinds_graph_head(
				kinds, (struct graph_head){ subject, detail >> 16, (uint16_t)detail,
							    event->device_time.tail, 0 });
			if (!head)
				return -ENOMEM;
			head->sampled_ns = lent.sampled_ns;
		}
	}
	return 0;
}
