#include "analysis/export/ascend/ascend.h"

#include "analysis/ranks/progress.h"

size_t ascend_output_files(const struct findings *findings, struct ascend_file out[ASCEND_FILES])
{
	const struct job *job = findings->job;
	size_t count = 0;

	out[count++] = (struct ascend_file){ "trace_view.json", ascend_trace_view };
	out[count++] = (struct ascend_file){ "step_trace_time.csv", ascend_step_trace_time };
	out[count++] = (struct ascend_file){ "api_statistic.csv", ascend_api_statistic };
	if (findings->device.operators.count) {
		out[count++] = (struct ascend_file){ "kernel_details.csv", ascend_kernel_details };
		out[count++] = (struct ascend_file){ "op_statistic.csv", ascend_op_statistic };
		out[count++] =
			(struct ascend_file){ "operator_details.csv", ascend_operator_details };
	}
	if (job_last_gauge(job, GAUGE_TENSORS)) {
		out[count++] = (struct ascend_file){ "memory_record.csv", ascend_memory_record };
		out[count++] =
			(struct ascend_file){ "memory_timeline.json", ascend_memory_timeline };
	}
	if (job->allocations.count)
		out[count++] =
			(struct ascend_file){ "operator_memory.csv", ascend_operator_memory };
	if (findings->progress->collectives.known_ns && findings->progress->calls)
		out[count++] = (struct ascend_file){ "communication.json", ascend_communication };
	if (job_last_gauge(job, GAUGE_STAGE)) {
		out[count].write = ascend_pipeline;
		snprintf(out[count++].name, sizeof(out->name), "minddata_pipeline_raw_%d.csv",
			 MAX(job_rank(job), 0));
	}
	count += ascend_system_files(findings, out + count);
	count += ascend_counter_files(findings, out + count);
	/* The vendor's sign that the folder is complete. */
	out[count++] = (struct ascend_file){ "analyse.done", NULL };
	return count;
}

int ascend_device(const struct job *job)
{
	if (job->host_devices.count)
		return job->host_devices.items[0];
	return job->first_device == DEVICE_UNKNOWN ? -1 : job->first_device;
}
