#include "analysis/export/ascend/ascend.h"

size_t ascend_output_files(const struct findings *findings, struct ascend_file out[ASCEND_FILES])
{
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
