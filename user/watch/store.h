/*
 * A folder of captures with a limit on their size. A ledger in the folder lists the files that
 * `watch` wrote, and only a listed file that is still as it was written is ever deleted.
 */
#pragma once

#include <limits.h>

#include "analysis/support/base.h"

#define STORE_LEDGER ".msprof-bpf-ledger"
#define STORE_NAME_SIZE 128

struct store {
	int folder;
	const char *path; /* for messages */
	uint64_t limit_bytes;
};

/* A capture that is being written, under a hidden name. */
struct draft {
	int fd;
	char name[STORE_NAME_SIZE];
};

/* Makes the folder if need be. Tells its failures. `path` must outlive the store. */
int store_open(struct store *store, const char *path, uint64_t limit_bytes);
void store_close(struct store *store);

/* Gives what a killed `watch` was writing its name, and deletes the oldest over the limit. */
int store_tidy(struct store *store);
/* `label` goes into the name. The draft is in use for as long as its descriptor is open. */
int store_begin(struct store *store, const char *label, struct draft *draft);
/* Both close the draft. */
int store_publish(struct store *store, struct draft *draft);
void store_discard(struct store *store, struct draft *draft);
