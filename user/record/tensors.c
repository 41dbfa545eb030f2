#include "user/record/state.h"

#define MOST_TENSORS 1000000
#define LARGEST_TENSOR (1LL << 40)

static struct logged_tensor *add(struct recorder *recorder, struct tensor_log *log,
				 const struct event *event)
{
	struct logged_tensor tensor = { .bytes = llabs(event->allocation.bytes) };

	log->has_gaps |= log->tensors.count == MOST_TENSORS;
	if (log->tensors.count == MOST_TENSORS)
		return NULL;
	journal_check(&recorder->journal,
		      VEC_PUSH(log->tensors, tensor)
			      ?: map_set(&log->by_address, event->allocation.address,
					 log->tensors.count));
	return recorder->journal.err ? NULL : VEC_LAST(log->tensors);
}

static void take_allocation(struct recorder *recorder, struct process *process,
			    const struct event *event, struct pool_totals totals)
{
	struct logged_tensor *tensor = add(recorder, &process->deep.tensors, event);

	if (!tensor)
		return;
	tensor->is_workspace = event->allocation.is_workspace;
	tensor->life = (struct tensor_life){ event->time_ns, .at_birth = totals };
	tensor->call = callers_allocated(recorder, process, event);
}

/* A second report of a free says that no stream uses the block any longer. */
static void take_free(struct recorder *recorder, struct tensor_log *log, const struct event *event,
		      struct pool_totals totals)
{
	uint64_t known = map_get(&log->by_address, event->allocation.address);
	struct logged_tensor *tensor =
		known ? &log->tensors.items[known - 1] : add(recorder, log, event);

	if (!tensor)
		return;
	tensor->life.reusable_ns = event->time_ns;
	if (tensor->life.freed_ns) {
		map_remove(&log->by_address, event->allocation.address);
		return;
	}
	tensor->life.freed_ns = event->time_ns;
	tensor->life.at_free = totals;
}

static uint64_t changed_by(uint64_t total, int64_t bytes)
{
	return total == BYTES_UNKNOWN ? total : total + bytes;
}

void tensors_take(struct recorder *recorder, struct process *process, const struct event *event,
		  const void *data)
{
	struct tensor_log *log = &process->deep.tensors;
	int64_t bytes = event->allocation.bytes;
	struct pool_totals totals;

	if (event->time_ns < log->since_ns || event->data_size != sizeof(totals) ||
	    bytes < -LARGEST_TENSOR || bytes > LARGEST_TENSOR)
		return;
	memcpy(&totals, data, sizeof(totals));
	/* MindSpore's are believed only if they were read where the polls find them. */
	if (event->allocation.moment != ALLOCATION_REPORTED &&
	    (!event->allocation.pool ||
	     event->allocation.pool != process->framework.totals.address))
		totals.allocated = BYTES_UNKNOWN;
	if (event->allocation.moment == ALLOCATION_ASKED)
		journal_check(&recorder->journal,
			      map_set(&log->asked, event->tid, totals.allocated + 1));
	else if (event->allocation.moment == ALLOCATION_GIVEN)
		totals.allocated = changed_by(map_get(&log->asked, event->tid) - 1, bytes);
	else if (event->allocation.moment == ALLOCATION_RETURNED)
		totals.allocated = changed_by(totals.allocated, bytes);
	if (bytes > 0)
		take_allocation(recorder, process, event, totals);
	else if (bytes < 0)
		take_free(recorder, log, event, totals);
}

static uint8_t step_at(const interval_list *steps, uint64_t time_ns)
{
	if (!time_ns || !steps->count)
		return 0;
	return VEC_COUNT_UNTIL(*steps, start_ns, time_ns - 1) + (time_ns > VEC_BACK(*steps).end_ns);
}

void tensors_store(struct recorder *recorder, struct process *process, const interval_list *steps)
{
	const struct tensor_log *log = &process->deep.tensors;

	if (log->has_gaps) {
		journal_note(&recorder->journal, process->pid,
			     "Some allocations were lost or too many to keep, so no tensor is "
			     "listed. Raise --buffer-size.");
		return;
	}
	VEC_FOR(tensor, log->tensors) {
		struct event event = { .kind = EVENT_TENSOR,
				       .pid = process->pid,
				       .data_size = sizeof(tensor->life) };
		struct logged_call call =
			tensor->call ? process->deep.callers.allocations.items[tensor->call - 1]
				     : (struct logged_call){ 0 };

		if (tensor->is_workspace)
			continue;
		event.tensor.bytes = tensor->bytes;
		event.tensor.name =
			call.name ?: map_get(&process->deep.callers.names, call.origin.made_ns);
		event.tensor.stack = call.origin.stack;
		event.tensor.module = callers_store_module(recorder, process, call.origin.module);
		event.tensor.phase = call.origin.phase;
		event.tensor.steps = steps->count;
		event.tensor.born_step = step_at(steps, tensor->life.born_ns);
		event.tensor.freed_step = step_at(steps, tensor->life.freed_ns);
		journal_add(&recorder->journal, &event, &tensor->life);
	}
}

void tensor_log_free(struct tensor_log *log)
{
	VEC_FREE(log->tensors);
	map_free(&log->by_address);
	map_free(&log->asked);
}
