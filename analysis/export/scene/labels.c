#include "analysis/export/scene/labels.h"

uint32_t labels_add(struct labels *labels, const char *text)
{
	uint64_t key = hash_bytes(text, strlen(text)), known;
	char *copy;

	if (!*text || labels->err)
		return 0;
	for (; (known = map_get(&labels->by_hash, key)); key++) {
		if (strcmp(labels_text(labels, known), text) == 0)
			return known;
	}
	copy = strdup(text);
	if (!copy || VEC_PUSH(labels->texts, copy)) {
		free(copy);
		labels->err = -ENOMEM;
		return 0;
	}
	labels->err = map_set(&labels->by_hash, key, labels->texts.count);
	return labels->texts.count;
}

void labels_free(struct labels *labels)
{
	VEC_FOR(text, labels->texts)
		free(*text);
	VEC_FREE(labels->texts);
	map_free(&labels->by_hash);
}
