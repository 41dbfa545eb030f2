#include "analysis/export/html/lane.h"

const char *cell_kind_name(unsigned kind)
{
	static const char *const names[CELL_KINDS] = {
		[CELL_WAITING] = "waiting",	  [CELL_MEASURED] = "measured",
		[CELL_ESTIMATED] = "estimated",	  [CELL_LAUNCH] = "launch",
		[CELL_COLLECTIVE] = "collective", [CELL_CALL] = "call",
		[CELL_KERNEL] = "kernel",	  [CELL_FRAME] = "frame",
		[CELL_RANGE] = "range",
	};

	return kind < CAUSES ? cause_name(kind) : names[kind];
}

int lane_add(struct lane *lane, struct slice slice, double value)
{
	const struct cell *last = VEC_LAST(lane->cells);

	slice.start_ns = MAX(slice.start_ns, last ? last->slice.end_ns : lane->extent.start_ns);
	slice.end_ns = MIN(slice.end_ns, lane->extent.end_ns);
	if (slice.start_ns >= slice.end_ns)
		return 0;
	return VEC_PUSH(lane->cells, (struct cell){ .slice = slice, .value = value });
}

int lane_extend(struct lane *lane, struct slice slice, double value)
{
	struct cell *last = VEC_LAST(lane->cells);

	if (!last || last->slice.end_ns < slice.start_ns || last->value != value ||
	    !slices_agree(&last->slice, &slice))
		return lane_add(lane, slice, value);
	last->slice.end_ns = MAX(last->slice.end_ns, MIN(slice.end_ns, lane->extent.end_ns));
	return 0;
}

static uint64_t length_ns(const struct cell *cell)
{
	return cell->slice.end_ns - cell->slice.start_ns;
}

static struct cell merge(const struct cell *cells, size_t count)
{
	struct cell merged = {
		.slice = { .start_ns = cells[0].slice.start_ns,
			   .end_ns = cells[count - 1].slice.end_ns },
	};
	uint64_t by_kind[CELL_KINDS] = { 0 }, total_ns = 0;

	for (const struct cell *cell = cells; cell < cells + count; cell++) {
		by_kind[cell->slice.cause] += length_ns(cell);
		total_ns += length_ns(cell);
		merged.merged += MAX(cell->merged, 1);
		merged.value += cell->value * (double)length_ns(cell);
		if (by_kind[cell->slice.cause] > by_kind[merged.slice.cause])
			merged.slice.cause = cell->slice.cause;
	}
	merged.value /= (double)total_ns;
	return merged;
}

void lane_reduce(struct lane *lane, size_t allowance)
{
	uint64_t grain_ns = (lane->extent.end_ns - lane->extent.start_ns) / allowance + 1;
	struct cell *cells = lane->cells.items;
	size_t kept = 0;

	if (lane->cells.count <= allowance)
		return;
	for (size_t first = 0, next; first < lane->cells.count; first = next) {
		for (next = first + 1; next < lane->cells.count; next++) {
			if (cells[next].slice.end_ns - cells[first].slice.start_ns > grain_ns)
				break;
		}
		cells[kept++] =
			next - first > 1 ? merge(cells + first, next - first) : cells[first];
	}
	lane->cells.count = kept;
}
