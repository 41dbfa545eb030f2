#include "analysis/verdict/devices.h"

/* With under one part in this many of the kernels, a device only holds a stray tensor. */
#define STRAY_PARTS 200

static int by_number(const void *a, const void *b)
{
	return COMPARE(((const struct device_share *)a)->device,
		       ((const struct device_share *)b)->device);
}

static uint64_t kernels_on(const struct job *job, uint16_t device)
{
	uint64_t kernels = 0;

	VEC_FOR(queue, job->queues)
		kernels += queue->device == device || device == DEVICE_UNKNOWN ? queue->kernels : 0;
	return kernels;
}

static bool is_listed(const struct findings *findings, uint16_t device)
{
	VEC_FOR(share, findings->devices) {
		if (share->device == device)
			return true;
	}
	return false;
}

/* A container renumbers devices, but keeps their order. */
static int host_id(const struct findings *findings, size_t position)
{
	const struct job *job = findings->job;
	size_t same = 0;

	VEC_FOR(id, job->host_devices) {
		size_t lower = 0;

		VEC_FOR(other, job->host_devices)
			lower += *other < *id;
		if (lower == position && job->host_devices.count == findings->devices.count)
			return *id;
		same += is_listed(findings, *id);
	}
	return same == findings->devices.count ? findings->devices.items[position].device : -1;
}

int findings_list_devices(struct findings *findings)
{
	const struct job *job = findings->job;

	VEC_FOR(queue, job->queues) {
		if (queue->kernels && queue->device != DEVICE_UNKNOWN &&
		    !is_listed(findings, queue->device) &&
		    VEC_PUSH(findings->devices, (struct device_share){ .device = queue->device }))
			return -ENOMEM;
	}
	if (findings->devices.count == 1)
		findings->devices.count = 0;
	VEC_SORT(findings->devices, by_number);
	VEC_FOR(share, findings->devices) {
		share->id = host_id(findings, share - findings->devices.items);
		share->matters = kernels_on(job, share->device) * STRAY_PARTS >=
				 kernels_on(job, DEVICE_UNKNOWN);
	}
	return 0;
}

int findings_add_to_devices(struct findings *findings, const interval_list *active)
{
	int err = 0;

	for (size_t i = 0; !err && !findings->focus && i < findings->devices.count; i++) {
		struct device_share *share = &findings->devices.items[i];
		struct starvation starvation;
		struct starved_sum sum = { 0 };
		struct job view;

		err = starvation_measure_device(findings->job, share->device, findings->window,
						&view, &starvation);
		VEC_FOR(range, *active)
			starved_sum_add_range(&sum, &view, &starvation, *range);
		starved_total_add(&share->total, &sum, &starvation);
		starvation_free(&starvation);
		starvation_view_free(&view);
	}
	return err;
}

bool findings_focus(struct findings *findings)
{
	VEC_FOR(share, findings->devices) {
		if (share->matters && findings->basis == BASIS_QUEUE &&
		    (!findings->focus ||
		     share->total.estimate_ns > findings->focus->total.estimate_ns))
			findings->focus = share;
	}
	if (findings->focus)
		findings->window = (struct interval){ 0, 0 };
	return findings->focus;
}
