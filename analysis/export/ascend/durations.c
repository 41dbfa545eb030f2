#include "analysis/export/ascend/durations.h"

static double mean_of(const struct durations *row)
{
	return (double)row->total_ns / (double)MAX(row->count, 1);
}

void durations_add(struct duration_table *table, const char *kind, uint32_t name, uint64_t ns)
{
	uint64_t *position =
		map_insert(&table->index, hash_mix(hash_mix(0, (uintptr_t)kind), name));
	struct durations first = { kind, name, .least_ns = ns }, *row;
	double distance;

	if (!position || (!*position && VEC_PUSH(table->rows, first))) {
		table->err = -ENOMEM;
		return;
	}
	if (!*position)
		*position = table->rows.count;
	row = &table->rows.items[*position - 1];
	distance = (double)ns - mean_of(row);
	row->count++;
	row->total_ns += ns;
	row->squares += distance * ((double)ns - mean_of(row));
	row->least_ns = MIN(row->least_ns, ns);
	row->most_ns = MAX(row->most_ns, ns);
}

static int by_total(const void *a, const void *b)
{
	return COMPARE(((const struct durations *)b)->total_ns,
		       ((const struct durations *)a)->total_ns);
}

void durations_sort(struct duration_table *table)
{
	VEC_SORT(table->rows, by_total);
}

void durations_free(struct duration_table *table)
{
	VEC_FREE(table->rows);
	map_free(&table->index);
}
