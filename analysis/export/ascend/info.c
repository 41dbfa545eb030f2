/* profiler_info.json and profiler_metadata.json. */

#include "analysis/export/ascend/ascend.h"
#include "analysis/export/scene/scene.h"
#include "analysis/report/wording.h"
#include "analysis/trace/metadata.h"

#define INDENTED_LEVELS 4

/* It is stored as "skip_first=0 wait=1 ...". */
static void write_schedule(struct json_out *json, const char *stored)
{
	json_open(json, "schedule", '{');
	while (stored && *stored) {
		size_t length = strspn(stored, "abcdefghijklmnopqrstuvwxyz_");
		char key[32], *rest;

		if (stored[length] != '=')
			break;
		snprintf(key, sizeof(key), "%.*s", (int)length, stored);
		json_integer(json, key, strtoll(stored + length + 1, &rest, 10));
		stored = rest + strspn(rest, " ");
	}
	json_close(json, '}');
}

static void write_config(struct json_out *json, const struct trace *trace)
{
	json_open(json, "config", '{');
	json_open(json, "common_config", '{');
	json_open(json, "activities", '[');
	if (!trace_property(trace, PROPERTY_NO_SCHEDULER))
		json_text(json, NULL, "ProfilerActivity.CPU");
	if (!trace_property(trace, PROPERTY_NO_NPU))
		json_text(json, NULL, "ProfilerActivity.NPU");
	json_close(json, ']');
	write_schedule(json, trace_property(trace, PROPERTY_SCHEDULE));
	json_bool(json, "record_shapes", trace_property(trace, PROPERTY_RECORD_SHAPES));
	json_bool(json, "profile_memory", trace_property(trace, PROPERTY_PROFILE_MEMORY));
	json_bool(json, "with_stack", trace_property(trace, PROPERTY_WITH_STACK));
	json_bool(json, "with_flops", trace_property(trace, PROPERTY_RECORD_SHAPES));
	json_bool(json, "with_modules", trace_property(trace, PROPERTY_WITH_MODULES));
	json_close(json, '}');
	json_open(json, "experimental_config", '{');
	json_text(json, "_profiler_level", "Level0");
	json_raw(json, "_export_type", "[\"text\"]");
	json_close(json, '}');
	json_close(json, '}');
}

int ascend_profiler_info(const struct ascend_rank *rank, FILE *out)
{
	const struct job *job = rank->findings->job;
	struct json_out json = { .file = out, .indented_levels = INDENTED_LEVELS };
	struct interval extent = scene_extent(rank->findings);

	json_open(&json, NULL, '{');
	write_config(&json, job->trace);
	json_open(&json, "start_info", '{');
	json_bool(&json, "syscnt_enable", false);
	json_integer(&json, "start_monotonic", (int64_t)extent.start_ns);
	json_close(&json, '}');
	json_open(&json, "end_info", '{');
	json_integer(&json, "collectionTimeEnd",
		     (int64_t)(extent.end_ns + epoch_offset_ns(job->trace)));
	json_integer(&json, "MonotonicTimeEnd", (int64_t)extent.end_ns);
	json_close(&json, '}');
	json_text(&json, "msprof_bpf_version", MSPROF_VERSION);
	if (job_rank(job) >= 0)
		json_integer(&json, "rank_id", job_rank(job));
	json_close(&json, '}');
	return 0;
}

static void write_vendor_variables(struct json_out *json, const struct job *job)
{
	static const char *const names[] = {
		"ASCEND_GLOBAL_LOG_LEVEL", "HCCL_RDMA_TC",	     "HCCL_RDMA_SL",
		"ACLNN_CACHE_LIMIT",	   "HOST_CACHE_CAPACITY",    "ASCEND_ENHANCE_ENABLE",
		"PYTORCH_NPU_ALLOC_CONF",  "ASCEND_LAUNCH_BLOCKING", "HCCL_ALGO",
	};
	char property[64];

	json_open(json, METADATA_VARIABLES, '{');
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		snprintf(property, sizeof(property), PROPERTY_ENV_PREFIX "%s", names[i]);
		json_text(json, names[i], job_property(job, property) ?: "");
	}
	json_close(json, '}');
}

static void write_own(struct json_out *json, const struct ascend_rank *rank)
{
	const struct findings *findings = rank->findings;
	const struct job *job = findings->job;

	json_open(json, METADATA_OWN, '{');
	json_text(json, "job", word_job(job).text);
	json_text(json, "host", trace_property(job->trace, PROPERTY_HOST));
	json_if_known(json, "rank", job_rank(job));
	json_if_known(json, "world_size", job_world_size(job));
	json_text(json, "summary", word_verdict(findings).text);
	json_text(json, "starved_source", basis_name(findings->basis));
	json_number(json, "starved_low", findings->starved_low);
	json_number(json, "starved_high", findings->active_ns ? findings->starved_high : 1);
	json_bool(json, "durations_estimated", !findings->task_times.tasks.count);
	json_open(json, "environment", '{');
	metadata_write_environment(job, json);
	json_close(json, '}');
	json_open(json, "notes", '[');
	VEC_FOR(note, rank->session->notes)
		json_text(json, NULL, *note);
	json_close(json, ']');
	json_close(json, '}');
}

int ascend_profiler_metadata(const struct ascend_rank *rank, FILE *out)
{
	const struct job *job = rank->findings->job;
	struct json_out json = { .file = out, .indented_levels = INDENTED_LEVELS };
	int err;

	json_open(&json, NULL, '{');
	err = metadata_write(job->trace, &json);
	write_vendor_variables(&json, job);
	write_own(&json, rank);
	json_close(&json, '}');
	return err;
}
