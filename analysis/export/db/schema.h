/* The database's tables. docs/exports.md explains them. */
#pragma once

#include "analysis/export/db/store.h"
#include "analysis/export/scene/kernel_texts.h"
#include "analysis/export/scene/scene.h"

enum table_id {
	/* The vendor's. */
	TABLE_STRING_IDS,
	TABLE_META_DATA,
	TABLE_HOST_INFO,
	TABLE_SESSION_TIME_INFO,
	TABLE_RANK_DEVICE_MAP,
	TABLE_ENUM_API_TYPE,
	TABLE_STEP_TIME,
	TABLE_CANN_API,
	TABLE_TASK,
	TABLE_COMPUTE_TASK_INFO,
	TABLE_NPU_INFO,
	TABLE_AICORE_FREQ,
	TABLE_HBM,
	TABLE_NPU_MEM,
	/* Ours. */
	TABLE_NOTE,
	TABLE_JOB,
	TABLE_JOB_PROPERTY,
	TABLE_THREAD,
	TABLE_CAUSE,
	TABLE_OPERATOR,
	TABLE_DEVICE_OPERATOR,
	TABLE_STEP,
	TABLE_STEP_CAUSE,
	TABLE_STARVED,
	TABLE_OVERLAP,
	TABLE_THREAD_STATE,
	TABLE_WAKEUP,
	TABLE_CPU_RUN,
	TABLE_IOCTL,
	TABLE_MARK,
	TABLE_QUEUE_DEPTH,
	TABLE_LOSS,
	TABLE_COUNTER,
	TABLES,
};

extern const struct table db_tables[TABLES];

/* What the files that fill the tables share. */
struct filler {
	struct store *store;
	struct labels labels;
	struct findings *findings;
	size_t job; /* its id */
	uint64_t epoch_offset_ns;
	uint64_t last_connection; /* the ids of a job's submissions follow this one */
	uint64_t calls; /* and those of its calls follow theirs */
	uint64_t graph_tasks; /* which have no submission, and so count down from -1 */
	struct kernel_texts *kernel_texts;
	bool *thread_seen; /* as trace.threads */
};

/* Adds the rows of the job's timeline, and its threads. Returns 0 or -ENOMEM. */
int fill_timeline(struct filler *filler);
/* Adds the counters of a capture that has no job. */
int fill_counters(struct filler *filler, const struct trace *trace);
