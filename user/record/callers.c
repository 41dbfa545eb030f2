#include <stdio.h>

#include "analysis/device/align.h"
#include "user/python/process.h"
#include "user/record/state.h"

#define MOST_CALLS 1000000
#define MOST_MODULES 100000
/* If the task queue was never this short, a call may be that of a later step's enqueue. */
#define DRAINED_NS (2 * NS_PER_MS)

struct seen_module {
	uint64_t object;
	uint32_t parent;
	uint32_t frame; /* 0 until it is stored */
	struct python_module names;
};

struct calling_thread {
	/* The event whose stack is to follow: the last of `log`, or else the push of `task`. */
	uint64_t awaited_ns, task;
	call_log *log;
	size_t awaited;
	struct origin errand; /* of the task of MindSpore's that it runs */
	uint32_t allocation; /* 1 + the latest that awaits an operator's name, or 0 */
	uint32_t call;
	struct origin own; /* for the call that it is about to launch */
	bool runs_backward;
};

static struct calling_thread *thread_of(struct recorder *recorder, struct callers *callers,
					uint32_t tid)
{
	struct calling_thread *thread = map_pointer(&callers->threads, tid);
	char name[EVENT_COMM_SIZE + 1];

	if (thread)
		return thread;
	thread = calloc(1, sizeof(*thread));
	if (!thread || map_set(&callers->threads, tid, (uintptr_t)thread)) {
		free(thread);
		journal_check(&recorder->journal, -ENOMEM);
		return NULL;
	}
	read_text_file(name, sizeof(name), "/proc/%u/comm", tid);
	thread->runs_backward = is_backward_thread(name);
	return thread;
}

static struct logged_call *log_call(struct recorder *recorder, call_log *log,
				    const struct calling_thread *thread, uint64_t time_ns,
				    uint32_t name)
{
	struct logged_call call = { time_ns, name, .origin = thread->errand };

	call.origin.queued_us = call.origin.asked_ns ? (time_ns - call.origin.asked_ns) / NS_PER_US
						     : QUEUED_UNKNOWN;
	call.origin.phase = thread->runs_backward ? PHASE_BACKWARD : call.origin.phase;
	if (log->count == MOST_CALLS)
		return NULL;
	journal_check(&recorder->journal, VEC_PUSH(*log, call));
	return recorder->journal.err ? NULL : VEC_LAST(*log);
}

static void await_stack(struct calling_thread *thread, call_log *log, uint64_t time_ns)
{
	thread->awaited_ns = time_ns;
	thread->log = log;
	thread->awaited = log ? log->count - 1 : 0;
}

static void name_allocations(struct callers *callers, struct calling_thread *thread, uint32_t name)
{
	struct logged_call *all = callers->allocations.items;

	for (uint32_t at = thread->allocation; at; at = all[at - 1].earlier)
		all[at - 1].name = name;
	thread->allocation = 0;
}

void callers_enqueued(struct recorder *recorder, struct process *process, const struct event *event,
		      const char *name)
{
	struct callers *callers = &process->deep.callers;
	struct calling_thread *thread = thread_of(recorder, callers, event->tid);
	uint32_t text = journal_lasting_text(&recorder->journal, name);

	if (!thread || !log_call(recorder, &callers->enqueues, thread, event->time_ns, text))
		return;
	await_stack(thread, &callers->enqueues, event->time_ns);
	name_allocations(callers, thread, text);
}

uint32_t callers_allocated(struct recorder *recorder, struct process *process,
			   const struct event *event)
{
	struct callers *callers = &process->deep.callers;
	struct calling_thread *thread = thread_of(recorder, callers, event->tid);
	struct logged_call *call =
		thread ? log_call(recorder, &callers->allocations, thread, event->time_ns, 0)
		       : NULL;

	if (!call)
		return 0;
	await_stack(thread, &callers->allocations, event->time_ns);
	call->earlier = thread->allocation;
	return thread->allocation = callers->allocations.count;
}

void callers_handed_over(struct recorder *recorder, struct process *process,
			 const struct event *event)
{
	struct callers *callers = &process->deep.callers;
	struct calling_thread *thread = thread_of(recorder, callers, event->tid);
	uint64_t task = event->executor.address;
	struct origin *errand = map_pointer(&callers->tasks, task);

	if (!thread)
		return;
	if (event->executor.moment == EXECUTOR_TAKEN) {
		thread->errand = errand ? *errand : (struct origin){ 0 };
		map_remove(&callers->tasks, task);
		free(errand);
		return;
	}
	errand = errand ?: malloc(sizeof(*errand));
	if (!errand || map_set(&callers->tasks, task, (uintptr_t)errand)) {
		free(errand);
		journal_check(&recorder->journal, -ENOMEM);
		return;
	}
	*errand = thread->errand;
	/* One task makes the tensors, the next hands the launch on, and a later stage names it. */
	for (struct logged_call *all = callers->allocations.items; thread->allocation;
	     thread->allocation = all[thread->allocation - 1].earlier)
		all[thread->allocation - 1].origin.made_ns = errand->made_ns = event->time_ns;
	thread->task = task;
	await_stack(thread, NULL, event->time_ns);
}

/* Returns `parent` if the object is no module of its own. */
static uint32_t find_module(struct recorder *recorder, struct process *process, uint32_t parent,
			    uint64_t object)
{
	struct callers *callers = &process->deep.callers;
	uint64_t above = parent ? callers->modules.items[parent - 1].object : 0;
	struct seen_module module = { object, .parent = parent };
	uint64_t key = hash_mix(hash_mix(0, parent), object);
	uint32_t found = parent;

	if (map_find(&callers->module_by_key, key))
		return map_get(&callers->module_by_key, key);
	if (above == object || callers->module_by_key.count == MOST_MODULES)
		return parent;
	if (!python_process_module(process->python, object, above, &module.names) &&
	    !VEC_PUSH(callers->modules, module))
		found = callers->modules.count;
	journal_check(&recorder->journal, map_set(&callers->module_by_key, key, found));
	return found;
}

static enum launch_phase phase_of(const struct python_call *call)
{
	if (strstr(call->file, "torch/autograd/") && strstr(call->function, "backward"))
		return PHASE_BACKWARD;
	if (strstr(call->file, "mindspore/") && strstr(call->file, "/api.py") &&
	    strcmp(call->function, "grad") == 0)
		return PHASE_BACKWARD;
	return strstr(call->file, "/optim/") || strstr(call->file, "/optimizer/") ? PHASE_OPTIMIZER
										  : PHASE_UNKNOWN;
}

void callers_take_stack(struct recorder *recorder, struct process *process,
			const struct event *event, const void *data)
{
	struct callers *callers = &process->deep.callers;
	struct calling_thread *thread = thread_of(recorder, callers, event->tid);
	struct origin origin = { event->stack.frame, .queued_us = QUEUED_UNKNOWN };
	struct python_call calls[PYTHON_MAX_FRAMES];
	size_t count;

	if (!thread || !process->python || !origin.stack)
		return;
	count = python_process_calls(process->python, event, data, calls);
	origin.phase = thread->runs_backward ? PHASE_BACKWARD : PHASE_UNKNOWN;
	for (size_t i = 0; i < count; i++) {
		origin.phase = origin.phase ?: phase_of(&calls[i]);
		if (calls[i].first_argument && python_function_runs_module(calls[i].function))
			origin.module = find_module(recorder, process, origin.module,
						    calls[i].first_argument);
	}
	origin.phase = origin.phase ?: origin.module ? PHASE_FORWARD : PHASE_OTHER;
	if (event->time_ns != thread->awaited_ns) {
		thread->own = origin;
	} else if (thread->log) {
		thread->log->items[thread->awaited].origin = origin;
	} else if (map_find(&callers->tasks, thread->task)) {
		origin.made_ns =
			((struct origin *)map_pointer(&callers->tasks, thread->task))->made_ns;
		origin.asked_ns = event->time_ns;
		*(struct origin *)map_pointer(&callers->tasks, thread->task) = origin;
	}
}

void callers_called(struct recorder *recorder, struct process *process, const struct event *event,
		    uint32_t name)
{
	struct callers *callers = &process->deep.callers;
	struct calling_thread *thread = thread_of(recorder, callers, event->tid);

	if (!thread)
		return;
	thread->call = 0;
	if (!name || !log_call(recorder, &callers->calls, thread, event->time_ns, name))
		return;
	name_allocations(callers, thread, name);
	if (thread->errand.made_ns)
		journal_check(&recorder->journal,
			      map_set(&callers->names, thread->errand.made_ns, name));
	thread->call = callers->calls.count;
}

uint32_t callers_current(struct recorder *recorder, struct process *process, uint32_t tid)
{
	struct callers *callers = &process->deep.callers;
	struct calling_thread *thread = thread_of(recorder, callers, tid);

	if (!thread)
		return 0;
	if (thread->call && thread->own.stack)
		callers->calls.items[thread->call - 1].origin = thread->own;
	thread->own.stack = 0;
	return thread->call;
}

typedef VEC(struct logged_call *) call_list;

/* Those of `some` whose name is among `others` too: ATB's operators, for one, pass no probe. */
static int list_shared(struct logged_call *some, size_t count, const call_log *others,
		       call_list *out, token_list *names)
{
	struct map known = { 0 };
	int err = 0;

	VEC_FOR(other, *others)
		err = err ?: map_set(&known, other->name, true);
	for (size_t i = 0; !err && i < count; i++) {
		if (map_find(&known, some[i].name))
			err = VEC_PUSH(*out, &some[i]) ?: VEC_PUSH(*names, some[i].name);
	}
	map_free(&known);
	return err;
}

static void take_origins(const call_list *calls, const call_list *enqueues, const uint32_t *places)
{
	bool has_drained = false, is_causal = true;

	for (size_t i = 0; i < calls->count; i++) {
		uint64_t asked_ns = places[i] ? enqueues->items[places[i] - 1]->time_ns : 0;

		has_drained |= calls->items[i]->time_ns - asked_ns < DRAINED_NS;
		is_causal &= asked_ns <= calls->items[i]->time_ns;
	}
	for (size_t i = 0; i < calls->count; i++) {
		const struct logged_call *enqueue =
			places[i] ? enqueues->items[places[i] - 1] : NULL;
		struct logged_call *call = calls->items[i];

		if (enqueue && !call->origin.stack)
			call->origin = enqueue->origin;
		if (enqueue && has_drained && is_causal)
			call->origin.queued_us = (call->time_ns - enqueue->time_ns) / NS_PER_US;
	}
}

/* The queue held tasks before the probes came, so only the order of the names links the two. */
int callers_link(struct callers *callers, size_t first, size_t end, size_t steps)
{
	size_t asked =
		VEC_COUNT_UNTIL(callers->enqueues, time_ns, callers->calls.items[end - 1].time_ns);
	uint32_t *places = calloc(end - first, sizeof(*places));
	call_list calls = { 0 }, enqueues = { 0 };
	struct reference reference = { 0 };
	token_list names = { 0 };
	int err = places ? 0 : -ENOMEM;

	err = err ?: list_shared(callers->calls.items + first, end - first, &callers->enqueues, &calls, &names)
		  ?: list_shared(callers->enqueues.items, asked, &callers->calls, &enqueues, &reference.tokens);
	reference.period = reference_period(names.count, steps);
	err = err ?: align(&reference, &names, places);
	if (!err)
		take_origins(&calls, &enqueues, places);
	VEC_FREE(calls);
	VEC_FREE(enqueues);
	VEC_FREE(reference.tokens);
	VEC_FREE(names);
	free(places);
	return err;
}

/* As the vendor labels it. A module that two parents share has one number. */
static void store_module(struct journal *journal, struct callers *callers,
			 struct seen_module *module)
{
	const struct python_module *names = &module->names;
	uint64_t class = hash_bytes(names->class_name, strlen(names->class_name));
	uint64_t number = map_get(&callers->numbers, module->object);
	char label[MODULE_NAME_SIZE + 16];

	if (!number) {
		number = map_get(&callers->counts, class) + 1;
		journal_check(journal,
			      map_set(&callers->counts, class, number)
				      ?: map_set(&callers->numbers, module->object, number));
	}
	snprintf(label, sizeof(label), "%s_%u", names->class_name, (unsigned)number - 1);
	module->frame = journal_stack(
		journal, module->parent ? callers->modules.items[module->parent - 1].frame : 0,
		&(struct frame_name){ label, names->name, .kind = FRAME_MODULE }, 1);
}

uint32_t callers_store_module(struct recorder *recorder, struct process *process, uint32_t module)
{
	struct callers *callers = &process->deep.callers;
	struct seen_module *modules = callers->modules.items;

	while (module && !modules[module - 1].frame) {
		struct seen_module *outermost = &modules[module - 1];

		while (outermost->parent && !modules[outermost->parent - 1].frame)
			outermost = &modules[outermost->parent - 1];
		store_module(&recorder->journal, callers, outermost);
	}
	return module ? modules[module - 1].frame : 0;
}

void callers_free(struct callers *callers)
{
	MAP_FOR(slot, callers->threads)
		free(map_pointer(&callers->threads, slot->key));
	MAP_FOR(slot, callers->tasks)
		free(map_pointer(&callers->tasks, slot->key));
	map_free(&callers->tasks);
	map_free(&callers->names);
	VEC_FREE(callers->allocations);
	VEC_FREE(callers->enqueues);
	VEC_FREE(callers->calls);
	VEC_FREE(callers->modules);
	map_free(&callers->threads);
	map_free(&callers->module_by_key);
	map_free(&callers->numbers);
	map_free(&callers->counts);
}
