#include "analysis/verdict/device_figures.h"

#include <math.h>

#include "hal/abi/ioctls.h"

double job_counter(const struct findings *findings, const char *name, const interval_list *ranges)
{
	bool is_own = strcmp(name, COUNTER_PROCESS_MEMORY) == 0;
	double sum = 0, count = 0;

	VEC_FOR(device, findings->counters.devices) {
		double mean = series_mean_over(
			device_series_part(device, name,
					   is_own ? (int64_t)findings->job->pid : WHOLE_DEVICE),
			ranges);

		sum += isnan(mean) ? 0 : mean;
		count += !isnan(mean);
	}
	return count > 0 ? sum / count : NAN;
}

struct device_time job_device_time(const struct findings *findings)
{
	struct device_time sum = { 0 };

	VEC_FOR(range, findings->covered) {
		struct device_time time = task_times_within(&findings->task_times, *range);

		sum.computing_ns += time.computing_ns;
		sum.communication_ns += time.communication_ns;
		sum.not_overlapped_ns += time.not_overlapped_ns;
		sum.free_ns += time.free_ns;
	}
	return sum;
}

static int by_time(const void *a, const void *b)
{
	return COMPARE(((const struct memory_change *)a)->start_ns,
		       ((const struct memory_change *)b)->start_ns);
}

static int add_change(memory_changes *changes, const struct findings *findings,
		      const struct span *ioctl)
{
	const struct ioctl_command *command = ioctl_find(ioctl->code);

	if (!command || (command->effect != IOCTL_ALLOC && command->effect != IOCTL_FREE) ||
	    ioctl->result ||
	    !intervals_cover(&findings->covered,
			     (struct interval){ ioctl->start_ns, ioctl->end_ns }))
		return 0;
	return VEC_PUSH(*changes, (struct memory_change){ ioctl->start_ns, ioctl->end_ns,
							  ioctl->arguments[1], ioctl->arguments[0],
							  command->effect == IOCTL_FREE });
}

/* A free names only the address. */
static int size_frees(memory_changes *changes)
{
	struct map sizes = { 0 };
	int err = 0;

	VEC_FOR(change, *changes) {
		if (change->frees && !change->bytes)
			change->bytes = map_get(&sizes, change->address);
		if (change->frees)
			map_remove(&sizes, change->address);
		else if (!err && change->address)
			err = map_set(&sizes, change->address, change->bytes);
	}
	map_free(&sizes);
	return err;
}

int findings_add_memory_changes(struct findings *findings, struct interval window)
{
	const struct job *job = findings->job;
	int err = 0;

	if (!trace_property(job->trace, PROPERTY_PROFILE_MEMORY))
		return 0;
	VEC_FOR(thread, job->trace->threads) {
		if ((*thread)->pid != job->pid)
			continue;
		VEC_FOR_WITHIN(ioctl, (*thread)->spans[SPAN_IOCTL], end_ns, window)
			err = err ?: add_change(&findings->memory_changes, findings, ioctl);
	}
	return err;
}

int findings_order_memory_changes(struct findings *findings)
{
	VEC_SORT(findings->memory_changes, by_time);
	return size_frees(&findings->memory_changes);
}
