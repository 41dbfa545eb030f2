#include <inttypes.h>

#include "user/record/state.h"

/* Two show whether shapes change. A job's very first step is unlike the rest, and is left out. */
#define DEEP_STEPS 2
/* A tensor that is still there two steps after its own is kept for good. */
#define TENSOR_STEPS 5
#define MOST_LAUNCHES 500000
#define MOST_LAUNCHES_WITHOUT_STEPS 50000
#define NO_PERIOD_NS (3 * NS_PER_S)
#define LONGEST_NS (300 * NS_PER_S)
/* A thread has no Python stacks until the recorder has found its state. */
#define SETTLING_NS (150 * NS_PER_MS)
/* The kernel takes the probes out on the side. */
#define REMOVAL_NS (20 * NS_PER_MS)

static bool wants_shapes(const struct recorder *recorder)
{
	return !recorder->options->plan.skips[GROUP_SHAPES];
}

static bool wants_callers(const struct recorder *recorder)
{
	return !recorder->options->plan.skips[GROUP_CALLERS];
}

static void remove_probes(struct process *process)
{
	placement_remove(&process->placement, GROUP_SHAPES);
	placement_remove(&process->placement, GROUP_CALLERS);
	placement_remove(&process->placement, GROUP_TENSORS);
}

void deep_begin(struct recorder *recorder, struct process *process)
{
	struct job *job =
		recorder->programs ? trace_job(recorder->step_trace.trace, process->pid) : NULL;
	bool has_tensors = process->placement.symbols[GROUP_TENSORS];

	if (!has_tensors && !recorder->options->plan.skips[GROUP_TENSORS] &&
	    process->framework.place.variable)
		journal_note(&recorder->journal, process->pid,
			     "This release of the framework reports its allocations in another "
			     "way, so no single tensor is listed.");
	if (!job || !(wants_shapes(recorder) || recorder->options->with_modules || has_tensors)) {
		remove_probes(process);
		return;
	}
	if (!programs_read_user_memory(recorder->programs)) {
		journal_warning(&recorder->journal, process->pid,
				"On this kernel and CPU the probes cannot read a job's memory, so "
				"it has no "
				"shapes, callers or single tensors. Linux 5.5 reads them.");
		remove_probes(process);
		return;
	}
	process->deep.tensors.since_ns = monotonic_ns();
	process->deep.wanted_steps = has_tensors ? TENSOR_STEPS : DEEP_STEPS;
	process->deep.stepper = stepper_new(job, recorder->options->step_op);
	journal_check(&recorder->journal, process->deep.stepper ? 0 : -ENOMEM);
	journal_property(&recorder->journal, process->pid, PROPERTY_DEEP_UNTIL, "%" PRId64,
			 INT64_MAX);
}

void deep_take(struct recorder *recorder, struct process *process, const struct event *event,
	       const void *data)
{
	if (!deep_is_on(&process->deep))
		return;
	if (event->kind == EVENT_STACK)
		callers_take_stack(recorder, process, event, data);
	else if (event->kind == EVENT_ALLOCATION)
		tensors_take(recorder, process, event, data);
	else if (event->kind == EVENT_EXECUTOR && event->executor.moment > EXECUTOR_ENQUEUED)
		callers_handed_over(recorder, process, event);
	else if (event->kind != EVENT_EXECUTOR || event->executor.moment != EXECUTOR_ENQUEUED)
		shapes_take(recorder, process, event, data);
	else if (event->data_size && memchr(data, '\0', event->data_size))
		callers_enqueued(recorder, process, event, data);
}

void deep_saw_call(struct recorder *recorder, struct process *process, const struct event *call,
		   uint32_t name)
{
	if (!deep_is_on(&process->deep))
		return;
	if (call->operator_call.moment >= OPERATOR_RETURNED)
		shapes_end_call(recorder, process, call->tid);
	if (wants_callers(recorder))
		callers_called(recorder, process, call, name);
}

void deep_saw_kernel(struct recorder *recorder, struct process *process, const struct event *send,
		     uint32_t name)
{
	struct task task = task_decode(send->send.chip, send->send.header, send->send.subtype,
				       send->send.address);
	struct logged_launch launch = { send->time_ns, task.address, name,
					.blocks = task_blocks(send->send.chip, send->send.header),
					.core = task_core(send->send.chip, &task,
							  send->send.subtype) };

	if (!deep_is_on(&process->deep))
		return;
	if (wants_callers(recorder))
		launch.call = callers_current(recorder, process, send->tid);
	if (VEC_PUSH(process->deep.launches, launch))
		journal_check(&recorder->journal, -ENOMEM);
	else
		shapes_sent(recorder, process, send->tid);
}

/* A collective's tasks are known for that only once its call has returned. */
void deep_saw_collective(struct process *process, const struct event *call)
{
	struct deep *deep = &process->deep;

	while (deep->launches.count && !VEC_BACK(deep->launches).name &&
	       VEC_BACK(deep->launches).time_ns > call->time_ns - call->call.duration_ns)
		deep->launches.count--;
}

void deep_saw_loss(struct deep *deep)
{
	shapes_free(&deep->shapes);
	deep->tensors.has_gaps |= deep->tensors.tensors.count;
}

static void take_steps(struct recorder *recorder, struct deep *deep, int err)
{
	struct interval step;

	while (!err && stepper_take(deep->stepper, &step))
		err = VEC_PUSH(deep->steps, step);
	journal_check(&recorder->journal, err);
}

static bool has_enough_steps(const struct deep *deep, const struct job *job)
{
	size_t count = deep->steps.count;

	return count >= deep->wanted_steps + !job->had_sent &&
	       deep->steps.items[count - deep->wanted_steps].start_ns >
		       job->first_send_ns + SETTLING_NS;
}

void deep_update(struct recorder *recorder, struct process *process)
{
	struct deep *deep = &process->deep;
	uint64_t now_ns = recorder->journal.now_ns;
	const struct job *job;

	if (!deep_is_on(deep))
		return;
	job = trace_job(recorder->step_trace.trace, process->pid);
	take_steps(recorder, deep, stepper_poll(deep->stepper, now_ns));
	if (has_enough_steps(deep, job) || deep->launches.count >= MOST_LAUNCHES ||
	    (job->first_send_ns &&
	     now_ns > job->first_send_ns +
			      (stepper_sees_no_period(deep->stepper) ? NO_PERIOD_NS : LONGEST_NS)))
		deep_end(recorder, process);
}

static void link_callers(struct recorder *recorder, struct deep *deep, size_t first, size_t end,
			 size_t steps)
{
	size_t first_call = 0, last_call = 0;

	for (size_t i = first; i < end; i++) {
		first_call = first_call ?: deep->launches.items[i].call;
		last_call = MAX(last_call, deep->launches.items[i].call);
	}
	if (first_call)
		journal_check(&recorder->journal,
			      callers_link(&deep->callers, first_call - 1, last_call, steps));
}

/* Returns whether it has a stack. */
static bool store_launch(struct recorder *recorder, struct process *process,
			 const struct logged_launch *launch, const interval_list *steps)
{
	struct event event = { .kind = EVENT_LAUNCH, .pid = process->pid };
	const struct deep *deep = &process->deep;
	struct origin origin = launch->call ? deep->callers.calls.items[launch->call - 1].origin
					    : (struct origin){ .queued_us = QUEUED_UNKNOWN };

	event.launch.address = launch->address;
	event.launch.name = launch->name;
	event.launch.kernel = launch->kernel;
	event.launch.stack = origin.stack;
	event.launch.module = callers_store_module(recorder, process, origin.module);
	event.launch.queued_us = origin.queued_us;
	event.launch.phase = origin.phase;
	event.launch.step = VEC_COUNT_UNTIL(*steps, start_ns, launch->time_ns - 1);
	journal_add(&recorder->journal, &event, NULL);
	return origin.stack;
}

static void store_launches(struct recorder *recorder, struct process *process)
{
	struct deep *deep = &process->deep;
	size_t end = deep->launches.count, first = end - MIN(end, MOST_LAUNCHES_WITHOUT_STEPS);
	interval_list steps = { deep->steps.items, MIN(deep->steps.count, DEEP_STEPS), 0 };
	bool has_stacks = false;

	if (steps.count) {
		steps.items += deep->steps.count - steps.count;
		first = VEC_COUNT_UNTIL(deep->launches, time_ns, steps.items[0].start_ns);
		end = VEC_COUNT_UNTIL(deep->launches, time_ns, VEC_BACK(steps).end_ns);
	}
	link_callers(recorder, deep, first, end, steps.count);
	for (size_t i = first; i < end; i++)
		has_stacks |= store_launch(recorder, process, &deep->launches.items[i], &steps);
	if (recorder->options->with_modules && !has_stacks && first < end)
		journal_note(&recorder->journal, process->pid,
			     "No operator has a caller. They are found where a Python thread "
			     "launches, or asks torch_npu or MindSpore to.");
}

void deep_end(struct recorder *recorder, struct process *process)
{
	struct deep *deep = &process->deep;

	if (!deep_is_on(deep))
		return;
	remove_probes(process);
	if (deep->steps.count < deep->wanted_steps)
		take_steps(recorder, deep, stepper_finish(deep->stepper));
	if (wants_shapes(recorder))
		shapes_conclude(recorder, process);
	VEC_DROP_FRONT(deep->steps, deep->steps.count - MIN(deep->steps.count, deep->wanted_steps));
	store_launches(recorder, process);
	tensors_store(recorder, process, &deep->steps);
	journal_property(&recorder->journal, process->pid, PROPERTY_DEEP_UNTIL, "%" PRIu64,
			 (uint64_t)(monotonic_ns() + REMOVAL_NS));
	overhead_forget_launches(&process->overhead);
	deep_free(deep);
}

void deep_free(struct deep *deep)
{
	stepper_free(deep->stepper);
	deep->stepper = NULL;
	VEC_FREE(deep->launches);
	VEC_FREE(deep->steps);
	shapes_free(&deep->shapes);
	callers_free(&deep->callers);
	tensor_log_free(&deep->tensors);
}
