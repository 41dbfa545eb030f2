/* The vendor's profiler_config.json. docs/watch.md says what becomes of each key. */
#pragma once

#include <cjson/cJSON.h>

#include "analysis/report/wording.h"
#include "hal/abi/pmu.h"

#define PROFILER_CONFIG_NAME "profiler_config.json"
#define PROFILER_CONFIG_MAX_BYTES (1U << 20)
#define NEXT_STEP (-1)

struct profiler_config {
	bool cpu, npu;
	char *prof_dir; /* NULL: the default */
	bool analyse, with_stack;
	bool record_shapes, op_attr, with_modules;
	int64_t active, warmup, start_step;
	bool is_rank;
	VEC(int) ranks;
	cJSON *metadata; /* an object, or NULL */
	int64_t level; /* -1 for Level_none */
	enum pmu_group pmu_group; /* from aic_metrics or l2_cache */
	bool profile_memory, sys_interconnection, sys_io, data_process, parallel_strategy;
	unsigned usage_parts;
	struct sentence included_domains, excluded_domains; /* with commas */
	bool is_mindspores, is_off; /* that one's file asks for no capture until it names a step */
	bool exports_text, exports_db;
};

/* Called for each value that is invalid, and each that cannot be honoured from outside a job. */
struct config_listener {
	void (*warn)(void *context, const char *sentence);
	void *context;
};

/* What `watch` writes where there is no file. */
extern const char profiler_config_default[];

/*
 * Takes any bytes. Returns 0, -ENOMEM, or -EINVAL with the cause in `why` if they are no JSON
 * object. The caller frees `out` in any case.
 */
int profiler_config_parse(const char *bytes, size_t size, struct config_listener listener,
			  struct profiler_config *out, struct sentence *why);
void profiler_config_free(struct profiler_config *config);
