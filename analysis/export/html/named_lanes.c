#include "analysis/export/html/named_lanes.h"

#include "analysis/export/scene/scene.h"

/* With fewer cells, they would all be merged, and name nothing. */
#define LEAST_ALLOWANCE 64

struct lane *named_lane(const struct named_lanes *lanes, size_t step, size_t number)
{
	return map_pointer(&lanes->by_place, step * NAMED_LANES + number);
}

/* Gives back the room of a lane that the walk has passed. */
static void settle(struct lane *lane, size_t allowance)
{
	struct cell *cells;

	if (!lane || !lane->cells.count)
		return;
	lane_reduce(lane, allowance);
	cells = reallocarray(NULL, lane->cells.count, sizeof(*cells));
	if (!cells)
		return;
	memcpy(cells, lane->cells.items, lane->cells.count * sizeof(*cells));
	free(lane->cells.items);
	lane->cells.items = cells;
	lane->cells.capacity = lane->cells.count;
}

static struct lane *open_lane(struct named_lanes *lanes, size_t at, size_t number)
{
	const struct step *step = &lanes->findings->steps.items[at];
	size_t latest = lanes->latest[number];
	struct lane *lane = named_lane(lanes, at, number);

	if (lane)
		return lane;
	settle(named_lane(lanes, latest, number), lanes->plan->allowances[latest]);
	lanes->latest[number] = at;
	lane = calloc(1, sizeof(*lane));
	if (!lane || map_set(&lanes->by_place, at * NAMED_LANES + number, (uintptr_t)lane)) {
		free(lane);
		return NULL;
	}
	lane->extent = (struct interval){ step->start_ns, step->end_ns };
	return lane;
}

static void add_cell(struct named_lanes *lanes, size_t number, struct slice slice)
{
	const struct findings *findings = lanes->findings;

	for (size_t at = VEC_COUNT_UNTIL(findings->steps, end_ns, slice.start_ns);
	     !lanes->err && at < findings->steps.count &&
	     findings->steps.items[at].start_ns < slice.end_ns;
	     at++) {
		size_t allowance = lanes->plan->allowances[at] < LEAST_ALLOWANCE
					   ? 0
					   : lanes->plan->allowances[at];
		struct lane *lane = allowance ? open_lane(lanes, at, number) : NULL;

		if (!lane) {
			lanes->err = allowance ? -ENOMEM : 0;
			continue;
		}
		lanes->err = (slice.cause == CELL_FRAME ? lane_extend : lane_add)(lane, slice, 0);
		if (lane->cells.count > 4 * allowance)
			lane_reduce(lane, allowance);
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
	MAP_FOR(slot, lanes->by_place) {
		struct lane *lane = map_pointer(&lanes->by_place, slot->key);

		VEC_FREE(lane->cells);
		free(lane);
	}
	map_free(&lanes->by_place);
	labels_free(&lanes->labels);
}
