/*
 * communication.json, with only what is known from outside: each call's size, group and time of
 * enqueueing, and the mean time of its kind. Transit and links are left out.
 */
#include <inttypes.h>
#include <math.h>

#include "analysis/export/ascend/ascend.h"
#include "analysis/export/scene/scene.h"
#include "analysis/ranks/progress.h"
#include "analysis/support/json_out.h"
#include "hal/abi/collectives.h"
#include "hal/abi/kernels.h"

#define BYTES_PER_MEGABYTE 1e6

struct writer {
	struct findings *findings;
	struct json_out json;
	struct map indexes; /* by communicator: its calls so far */
	bool lists_p2p;
	double step_ms; /* of the calls listed so far */
	int err;
};

static void write_call(struct writer *writer, const struct span *call)
{
	const struct job *job = writer->findings->job;
	struct collectives *all = &writer->findings->progress->collectives;
	const struct collective_total *total = collectives_total(all, job, call);
	const char *name = call_name(job->trace, call->code) + strlen("Hccl");
	uint64_t id = total && total->group ? profiling_id(total->group) : 0;
	uint64_t *index = map_insert(&writer->indexes, call->arguments[1]);
	struct json_out *json = &writer->json;
	double mean_ms;
	char key[128];

	if (!total || !index) {
		writer->err = index ? writer->err : -ENOMEM;
		return;
	}
	snprintf(key, sizeof(key), "hcom_%c%s__%03u_%" PRIu64 "_1@%" PRIu64, *name | ' ', name + 1,
		 (unsigned)(id % 1000), (*index)++, id);
	json_open(json, key, '{');
	json_open(json, "Communication Time Info", '{');
	json_integer(json, "Start Timestamp(us)",
		     (int64_t)((call->start_ns + epoch_offset_ns(job->trace)) / NS_PER_US));
	mean_ms = fmax(collective_elapsed_ns(all, total), 0) / (double)MAX(total->count, 1) /
		  NS_PER_MS;
	writer->step_ms += mean_ms;
	json_number(json, "Elapse Time(ms)", mean_ms);
	json_close(json, '}');
	json_raw(json, "Communication Bandwidth Info", "{}");
	json_text(json, "Group Name", total->group);
	json_text(json, "Data Type", hccl_type_name(call->element_type));
	json_number(json, "Size(MB)", collective_call_bytes(call) / BYTES_PER_MEGABYTE);
	json_close(json, '}');
}

static int write_calls(void *context, struct interval part)
{
	struct writer *writer = context;

	VEC_FOR_WITHIN(call, writer->findings->job->calls, end_ns, part) {
		if (call_is_collective(call->code) &&
		    call_is_point_to_point(call->code) == writer->lists_p2p)
			write_call(writer, call);
	}
	return writer->err;
}

static int write_step(struct writer *writer, const char *key, struct interval step)
{
	int err = 0;

	json_open(&writer->json, key, '{');
	for (int p2p = 1; p2p >= 0; p2p--) {
		writer->lists_p2p = p2p;
		json_open(&writer->json, p2p ? "p2p" : "collective", '{');
		err = err ?: findings_walk(writer->findings, step, write_calls, writer);
		/* msprof-analyze fails without this entry. */
		if (!p2p) {
			json_open(&writer->json, "Total Op Info", '{');
			json_open(&writer->json, "Communication Time Info", '{');
			json_number(&writer->json, "Elapse Time(ms)", writer->step_ms);
			json_close(&writer->json, '}');
			json_raw(&writer->json, "Communication Bandwidth Info", "{}");
			json_close(&writer->json, '}');
		}
		writer->step_ms = 0;
		json_close(&writer->json, '}');
	}
	json_close(&writer->json, '}');
	return err;
}

int ascend_communication(const struct ascend_rank *rank, FILE *out)
{
	struct writer writer = { rank->findings, .json = { .file = out, .indented_levels = 3 } };
	char key[32];
	int err = 0;

	json_open(&writer.json, NULL, '{');
	if (rank->findings->step_source == STEPS_NONE) {
		err = write_step(&writer, "step", scene_extent(rank->findings));
	} else {
		SPOOL_FOR(step, rank->findings->steps) {
			snprintf(key, sizeof(key), "step%" PRId64, step->index);
			err = err
				      ?: write_step(
						 &writer, key,
						 (struct interval){ step->start_ns, step->end_ns });
		}
	}
	json_close(&writer.json, '}');
	findings_release(rank->findings);
	map_free(&writer.indexes);
	return err;
}
