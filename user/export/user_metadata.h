/* --metadata and --metadata-json, with the vendor's rules: a bad one warns and is skipped. */
#pragma once

#include "analysis/support/vec.h"
#include "user/record/journal.h"

struct metadata_entry {
	char *property; /* its name in the capture */
	char *json;
};

/* A zeroed one is empty. */
struct user_metadata {
	VEC(struct metadata_entry) entries;
};

/* `value` is plain text unless `is_json`. Returns 0, also where it warns, or -ENOMEM. */
int user_metadata_add(struct user_metadata *metadata, const char *key, const char *value,
		      bool is_json);
void user_metadata_store(const struct user_metadata *metadata, struct journal *journal);
void user_metadata_free(struct user_metadata *metadata);
