#include <inttypes.h>

#include "hal/abi/frameworks.h"
#include "user/frameworks/parallel.h"
#include "user/record/state.h"

#define UNCHANGED_NS NS_PER_S

void framework_find(struct process *process, const struct maps *maps)
{
	struct framework *framework = &process->framework;

	if (framework->read_totals)
		return;
	if (maps_have(maps, MINDSPORE_ASCEND_LIBRARY)) {
		framework->is_mindspore = true;
		framework->read_totals = mindspore_pool_read;
		framework->place.variable =
			library_symbol(process->pid, MINDSPORE_ASCEND_LIBRARY, MINDSPORE_POOL);
		library_statics(process->pid, MINDSPORE_ASCEND_LIBRARY, MINDSPORE_MAPPED_SIZE,
				framework->place.statics);
	} else if (maps_have(maps, TORCH_NPU_LIBRARY)) {
		framework->read_totals = torch_allocator_read;
		framework->place.variable =
			library_symbol(process->pid, TORCH_NPU_LIBRARY, TORCH_ALLOCATOR);
	}
}

static void store_totals(struct recorder *recorder, struct process *process)
{
	struct framework *framework = &process->framework;
	struct event event = { .pid = process->pid, .gauge.kind = GAUGE_TENSORS };
	struct allocator_totals totals;

	framework->polled_ns = monotonic_ns();
	if (!framework->place.variable ||
	    memory_inspect(process->pid, framework->read_totals, &framework->place,
			   sizeof(framework->place), &totals, sizeof(totals)) < 0)
		return;
	if (!memcmp(&totals, &framework->totals, sizeof(totals)) &&
	    framework->polled_ns < framework->stored_ns + UNCHANGED_NS)
		return;
	framework->totals = totals;
	framework->stored_ns = framework->polled_ns;
	recorder_post_gauge(recorder, event, totals.values, TENSORS_RETRIES + 1);
}

void framework_poll(struct recorder *recorder, struct process *process)
{
	unsigned hz = recorder->options->counters.poll_hz;

	if (hz && monotonic_ns() >= process->framework.polled_ns + NS_PER_S / hz)
		store_totals(recorder, process);
}

static void store_parallel_context(struct journal *journal, pid_t pid)
{
	struct parallel_context context;

	if (!parallel_context_of(pid, &context)) {
		journal_note(journal, pid,
			     "This release of MindSpore keeps its parallel mode in another way, so "
			     "that is left out.");
		return;
	}
	journal_property(journal, pid, PROPERTY_PARALLEL_MODE, "%s", context.mode);
	journal_property(journal, pid, PROPERTY_PARALLEL_DEVICES, "%" PRId64, context.devices);
	journal_property(journal, pid, PROPERTY_PIPELINE_STAGES, "%" PRId64, context.stages);
}

void framework_describe(struct recorder *recorder, struct process *process)
{
	const struct recorder_options *options = recorder->options;

	if (options->counters.poll_hz || options->counters.profiles_memory)
		store_totals(recorder, process);
	if (!process->framework.is_mindspore)
		return;
	journal_property(&recorder->journal, process->pid, PROPERTY_MINDSPORE, "1");
	if (options->parallel_strategy)
		store_parallel_context(&recorder->journal, process->pid);
}
