/* Texts by number, each stored once. A zeroed table is empty, and 0 is the empty text. */
#pragma once

#include "analysis/support/map.h"
#include "analysis/support/vec.h"

struct labels {
	VEC(char *) texts; /* label N is at N - 1 */
	struct map by_hash;
	int err; /* sticks; a text that could not be stored is 0 */
};

uint32_t labels_add(struct labels *labels, const char *text);
void labels_free(struct labels *labels);

static inline const char *labels_text(const struct labels *labels, uint32_t label)
{
	return label ? labels->texts.items[label - 1] : "";
}
