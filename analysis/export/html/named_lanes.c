#include "analysis/export/html/named_lanes.h"

#include "analysis/export/scene/scene.h"

/* Gives back the room of a lane that the walk has passed. */
static void settle(struct named_lanes *lanes, size_t number, size_t at)
{
	struct lane *own = map_pointer(&lanes->by_step, at);
	struct cell *cells;

	if (!own || !own[number].cells.count)
		return;
	own += number;
	lane_reduce(own, lanes->plan->allowances[at]);
	cells = reallocarray(own->cells.items, own->cells.count, sizeof(*cells));
	if (cells) {
		own->cells.items = cells;
		own->cells.capacity = own->cells.count;
	}
}

static void add_cell(struct named_lanes *lanes, size_t number, struct slice slice)
{
	const struct findings *findings = lanes->findings;

	for (size_t at = VEC_COUNT_UNTIL(findings->steps, end_ns, slice.start_ns);
	     !lanes->err && at < findings->steps.count &&
	     findings->steps.items[at].start_ns < slice.end_ns;
	     at++) {
		const struct step *step = &findings->steps.items[at];
		size_t allowance = lanes->plan->allowances[at];
		struct lane *own = map_pointer(&lanes->by_step, at);

		if (!allowance)
			continue;
		if (!own && (!(own = calloc(NAMED_LANES, sizeof(*own))) ||
			     map_set(&lanes->by_step, at, (uintptr_t)own))) {
			free(own);
			lanes->err = -ENOMEM;
			return;
		}
		if (at > lanes->latest[number])
			settle(lanes, number, lanes->latest[number]);
		lanes->latest[number] = at;
		own[number].extent = (struct interval){ step->start_ns, step->end_ns };
		lanes->err = (slice.cause == CELL_FRAME ? lane_extend : lane_add)(&own[number],
										  slice, 0);
		if (own[number].cells.count > 4 * allowance)
			lane_reduce(&own[number], allowance);
	}
}

static struct slice slice_of(const struct item *item, enum cell_kind kind, uint32_t name,
			     uint32_t where)
{
	return (struct slice){ item->start_ns, item->end_ns, name, where, .cause = (uint8_t)kind };
}

static void add_frames(struct named_lanes *lanes, const struct item *item)
{
	const struct stacks *stacks = &lanes->findings->job->trace->stacks;
	uint32_t line = stack_line(stacks, item->stack);
	uint32_t caller = stack_line(stacks, stack_frame(stacks, line)->caller);
	uint32_t name = labels_add(&lanes->labels, frame_text(stacks, line).text);

	add_cell(lanes, NAMED_LINES,
		 slice_of(item, CELL_FRAME, name,
			  labels_add(&lanes->labels, frame_text(stacks, caller).text)));
	if (line != item->stack)
		add_cell(lanes, NAMED_FUNCTIONS,
			 slice_of(item, CELL_FRAME,
				  labels_add(&lanes->labels, frame_text(stacks, item->stack).text),
				  name));
}

/* Ranges come by their ends, so each goes above those that it holds. */
static void add_range(struct named_lanes *lanes, const struct item *item)
{
	size_t row = RANGE_ROWS;

	while (row && lanes->free_ns[row - 1] <= item->start_ns)
		row--;
	if (row == RANGE_ROWS || item->start_ns == item->end_ns)
		return;
	lanes->free_ns[row] = item->end_ns;
	add_cell(lanes, NAMED_RANGES + row, slice_of(item, CELL_RANGE, item->name, 0));
}

static void add_item(void *context, const struct item *item)
{
	struct named_lanes *lanes = context;

	if (item->kind == ITEM_MARK)
		add_range(lanes, item);
	else if (item->kind == ITEM_STACK &&
		 item->thread->index == lanes->findings->threads.producer)
		add_frames(lanes, item);
	else if (item->kind != ITEM_STACK && item->submission->class != TASK_COLLECTIVE &&
		 item->task_kind->class != CLASS_WAIT)
		add_cell(lanes, NAMED_KERNELS,
			 slice_of(item, CELL_KERNEL, item->name, item->where));
}

int named_lanes_fill(struct findings *findings, const struct plan *plan, struct named_lanes *out)
{
	*out = (struct named_lanes){ .findings = findings, .plan = plan };
	return scene_walk(findings,
			  &(struct item_visitor){ TASK_ITEMS | 1U << ITEM_MARK | 1U << ITEM_STACK,
						  &out->labels, add_item, out })
		       ?: out->err;
}

void named_lanes_free(struct named_lanes *lanes)
{
	MAP_FOR(slot, lanes->by_step) {
		struct lane *own = map_pointer(&lanes->by_step, slot->key);

		for (size_t i = 0; i < NAMED_LANES; i++)
			VEC_FREE(own[i].cells);
		free(own);
	}
	map_free(&lanes->by_step);
	labels_free(&lanes->labels);
}
