/* Takes what the recorder learnt of a job's kernels: their tensors, callers, groups, graphs and
 * times. */
#include "analysis/trace/build.h"

#define LARGEST_ALLOCATION (1ULL << 40)

static int add_kernel(struct job *job, const struct event *event, const void *data)
{
	size_t count = MIN(event->data_size / sizeof(struct tensor), MAX_KERNEL_TENSORS);
	struct kernel kernel = { event->kernel.name,	   event->kernel.type,
				 event->kernel.attributes, event->kernel.blocks,
				 event->kernel.core,	   event->kernel.mix_ratio,
				 event->kernel.is_hf32,	   { NULL, count } };

	if (event->kernel.id != job->kernels.count + 1)
		return 0;
	kernel.tensors.items = calloc(count + 1, sizeof(struct tensor));
	if (!kernel.tensors.items || VEC_PUSH(job->kernels, kernel)) {
		free(kernel.tensors.items);
		return -ENOMEM;
	}
	if (count)
		memcpy(kernel.tensors.items, data, count * sizeof(struct tensor));
	VEC_FOR(tensor, kernel.tensors) {
		tensor->rank = MIN(tensor->rank, TENSOR_DIMS);
		tensor->is_output = tensor->is_output != 0;
	}
	return 0;
}

static int add_launch(struct job *job, const struct event *event)
{
	const struct map *stacks = &job->trace->stacks.frame_by_id;

	return VEC_PUSH(
		job->launches,
		(struct deep_launch){
			.address = event->launch.address,
			.name = event->launch.name,
			.kernel = job_kernel(job, event->launch.kernel) ? event->launch.kernel : 0,
			.stack = map_get(stacks, event->launch.stack),
			.module = map_get(stacks, event->launch.module),
			.queued_us = event->launch.queued_us,
			.phase = event->launch.phase < PHASES ? event->launch.phase : PHASE_UNKNOWN,
			.step = event->launch.step,
		});
}

static int add_allocation(struct job *job, const struct event *event, const void *data)
{
	const struct map *stacks = &job->trace->stacks.frame_by_id;
	struct allocation allocation = {
		.bytes = event->tensor.bytes,
		.name = event->tensor.name,
		.stack = map_get(stacks, event->tensor.stack),
		.module = map_get(stacks, event->tensor.module),
		.phase = event->tensor.phase < PHASES ? event->tensor.phase : PHASE_UNKNOWN,
		.steps = event->tensor.steps,
		.born_step = event->tensor.born_step,
		.freed_step = event->tensor.freed_step,
	};

	if (event->data_size < sizeof(allocation.life) || allocation.bytes > LARGEST_ALLOCATION)
		return 0;
	memcpy(&allocation.life, data, sizeof(allocation.life));
	return VEC_PUSH(job->allocations, allocation);
}

/* Each cycle of a schedule may store them anew. */
static int set_device_time(struct job *job, const struct event *event)
{
	uint64_t *place =
		map_insert(&job->device_time_by_key,
			   hash_mix(hash_mix(0, event->device_time.subject),
				    key_pair(event->device_time.kind, event->device_time.detail)));

	if (!place || (!*place && VEC_PUSH(job->device_times, *event)))
		return -ENOMEM;
	*place = *place ?: job->device_times.count;
	job->device_times.items[*place - 1] = *event;
	return 0;
}

int take_kernel_event(struct job *job, const struct event *event, const void *data)
{
	switch (event->kind) {
	case EVENT_KERNEL:
		return add_kernel(job, event, data);
	case EVENT_LAUNCH:
		return add_launch(job, event);
	case EVENT_GRAPH_KERNEL:
		if (!job_kernel(job, event->graph_kernel.kernel))
			return 0;
		return VEC_PUSH(job->graph_kernels,
				(struct graph_kernel){
					event->graph_kernel.model, event->graph_kernel.stream,
					event->graph_kernel.task, event->graph_kernel.kernel,
					event->graph_kernel.name });
	case EVENT_GRAPH:
		return map_set(&job->model_by_graph, event->graph.handle, event->graph.model);
	case EVENT_DEVICE_TIME:
		return set_device_time(job, event);
	case EVENT_TENSOR:
		return add_allocation(job, event, data);
	case EVENT_GROUP:
		return VEC_PUSH(
			job->communicators,
			(struct communicator){ event->group.communicator, event->group.name });
	default:
		return 0;
	}
}
