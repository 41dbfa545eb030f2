#include "analysis/verdict/blame.h"

int blame_add(struct blame_table *table, uint64_t key, const struct path_step *step, double ns)
{
	struct blame *blame;

	if (!table->blames.count || table->recent_key != key) {
		uint64_t *position = map_insert(&table->index, key);

		if (!position || (!*position && VEC_PUSH(table->blames, (struct blame){ 0 })))
			return -ENOMEM;
		if (!*position)
			*position = table->blames.count;
		table->recent_key = key;
		table->recent = *position - 1;
	}
	blame = &table->blames.items[table->recent];
	blame->ns += ns;
	if (ns > blame->longest_ns) {
		blame->longest_ns = ns;
		blame->slice = step->slice;
		blame->thread = step->thread;
	}
	return 0;
}

static int by_blame_time(const void *a, const void *b)
{
	return COMPARE(((const struct blame *)b)->ns, ((const struct blame *)a)->ns);
}

void blame_sort(struct blame_table *table)
{
	VEC_SORT(table->blames, by_blame_time);
}

const struct blame *blame_top(const struct blame_table *table, enum cause cause)
{
	const struct blame *nameless = NULL;

	VEC_FOR(blame, table->blames) {
		if (blame->slice.cause != cause)
			continue;
		/* A bit player is not the culprit just because it has a name. */
		if (nameless && blame->ns * 4 < nameless->ns)
			break;
		if (blame->slice.subject_type == SUBJECT_FACT || blame->slice.subject)
			return blame;
		if (!nameless)
			nameless = blame;
	}
	return nameless;
}

void blame_table_free(struct blame_table *table)
{
	VEC_FREE(table->blames);
	map_free(&table->index);
}
