/*
 * A VEC of fixed capacity for rows that grow with the length of a recording. A large one lives in
 * a deleted file, and only the rows that were used since its last trim are resident.
 */
#pragma once

#include "analysis/support/vec.h"

#define SPOOL_TRIM_ROWS 2048

/* Gives an empty VEC room for `total` zeroed rows. Returns 0 or -ENOMEM. */
#define SPOOL_ALLOCATE(vec, total)                                                                 \
	((vec).capacity = (total), ((vec).items = spool_new(SPOOL_BYTES(vec))) ? 0 : -ENOMEM)
#define SPOOL_TRIM(vec) spool_trim((vec).items, SPOOL_BYTES(vec))
/* For a walk over the rows, at each `position`. */
#define SPOOL_PASS(vec, position) ((position) % SPOOL_TRIM_ROWS ? (void)0 : SPOOL_TRIM(vec))
#define SPOOL_FREE(vec)                                                                            \
	(spool_free((vec).items, SPOOL_BYTES(vec)), (vec).items = NULL,                            \
	 (vec).count = (vec).capacity = 0)
/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is being declared */
#define SPOOL_FOR(item, vec)                                                                       \
	for (__typeof__(&*(vec).items) item = (vec).items;                                         \
	     (vec).count && (item) < (vec).items + (vec).count;                                    \
	     SPOOL_PASS(vec, (item) - (vec).items), (item)++)
/* NOLINTEND(bugprone-macro-parentheses) */
#define SPOOL_BYTES(vec) ((vec).capacity * sizeof(*(vec).items))

void *spool_new(size_t bytes);
void spool_trim(void *items, size_t bytes);
void spool_free(void *items, size_t bytes);
