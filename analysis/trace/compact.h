/* Gives back what trace_forget() leaves of a live trace: ended jobs and threads, and old texts. */
#pragma once

#include "analysis/trace/trace.h"

/* Frees a job, whose later events are ignored. The others keep their order. */
int trace_drop_job(struct trace *trace, struct job *job);

/* How large the tables were after they were last compacted. Start from zero. */
struct compaction {
	size_t threads, texts;
};

/* Whether the tables have grown enough since then to be worth a pass. */
bool trace_needs_compacting(const struct trace *trace, const struct compaction *last);

/*
 * Frees the threads that have ended or are not watched, and the texts, that no held event refers
 * to. `live_texts` has as its keys the ids that the recorder may yet use. The threads that stay
 * keep their order but not their indexes, so no findings may be in use. Returns 0 or -ENOMEM.
 */
int trace_compact(struct trace *trace, const struct map *live_texts, struct compaction *last);
