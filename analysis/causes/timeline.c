/* Gives each moment of a thread one cause, by painting what was seen in order of precedence. */
#include "analysis/causes/task_slots.h"
#include "analysis/causes/threads.h"
#include "analysis/trace/coverage.h"
#include "hal/abi/ioctls.h"
#include "hal/abi/symbols.h"

/* A sample speaks for the time up to halfway to its neighbours, but no further than this. */
#define SAMPLE_REACH_NS (4 * NS_PER_S / SAMPLE_HZ)
/* aclopCompileAndExecute is also the plain launch of an operator that is compiled already. */
#define SHORTEST_COMPILE_NS NS_PER_MS
/* A consumer that sleeps for less than this is polling its queue. */
#define POLLING_NAP_NS NS_PER_MS
/* A copy to the host up to this size takes no longer than one of a single number. */
#define READ_BACK_BYTES 16384
#define READ_BACK_DELAY_NS (5 * NS_PER_MS)
#define COPY_TO_HOST 2
#define STACK_SEARCH 64
#define MANY_SLICES 20000
#define NO_FACT UINT64_MAX

struct painter {
	const struct job_threads *threads;
	const struct job *job;
	const struct thread *thread;
	slice_list samples, samples_in_calls, spins; /* layers */
	slice_list layer;
	interval_list slots_taken;
	struct map kernel_facts; /* kernel stack -> 1 + enum fact, or NO_FACT */
};

static int add(struct painter *painter, const struct span *span, enum cause cause,
	       enum subject_type type, uint32_t subject)
{
	return LAYER_ADD(painter->layer, (struct slice){ .start_ns = span->start_ns,
							 .end_ns = span->end_ns,
							 .subject = subject,
							 .python_stack = span->python_stack,
							 .cause = cause,
							 .subject_type = type });
}

/* A uprobe's trap, on either architecture, and a tracepoint's call of a program. */
static bool is_in_probe(const struct stacks *stacks, uint32_t stack)
{
	static const char *const frames[] = {
		"uprobe_notify_resume", "_int3",	"exc_debug",	  "do_debug",	 "el0_dbg",
		"bpf_trace_run",	"__bpf_trace_", "trace_call_bpf", "perf_trace_",
	};

	for (size_t i = 0; i < ARRAY_SIZE(frames); i++) {
		if (stack_has_function(stacks, stack, frames[i]))
			return true;
	}
	return false;
}

static uint64_t find_kernel_fact(const struct stacks *stacks, uint32_t stack)
{
	/* The more specific first: reclaim and compaction happen inside page faults. */
	static const struct {
		const char *frame;
		enum fact fact;
	} frames[] = {
		{ "copy_process", FACT_FORKING },     { "do_exit", FACT_FORKING },
		{ "compact", FACT_COMPACTION },	      { "try_to_free", FACT_RECLAIM },
		{ "shrink_", FACT_RECLAIM },	      { "reclaim", FACT_RECLAIM },
		{ "over_high", FACT_RECLAIM },	      { "task_numa_", FACT_NUMA_MIGRATION },
		{ "numa_page", FACT_NUMA_MIGRATION }, { "migrate_misplaced", FACT_NUMA_MIGRATION },
		{ "page_fault", FACT_PAGE_FAULTS },   { "handle_mm_fault", FACT_PAGE_FAULTS },
		{ "do_mem_abort", FACT_PAGE_FAULTS }, { "vfs_", FACT_SHORT_CALLS },
		{ "sys_send", FACT_SHORT_CALLS },     { "sys_recv", FACT_SHORT_CALLS },
		{ "sys_open", FACT_SHORT_CALLS },     { "sys_mmap", FACT_MAPPING },
		{ "sys_munmap", FACT_MAPPING },	      { "sys_madvise", FACT_MAPPING },
	};

	if (is_in_probe(stacks, stack))
		return 1 + FACT_OWN_PROBES;
	/* That is how a producer wakes its consumer. */
	if (stack_has_function(stacks, stack, "eventfd"))
		return NO_FACT;
	for (size_t i = 0; i < ARRAY_SIZE(frames); i++) {
		if (stack_has_function(stacks, stack, frames[i].frame))
			return 1 + frames[i].fact;
	}
	return NO_FACT;
}

static const struct span *slow_syscall_at(const struct thread *thread, uint64_t time_ns)
{
	const span_list *calls = &thread->spans[SPAN_SYSCALL];
	size_t next = VEC_COUNT_UNTIL(*calls, end_ns, time_ns);

	return next < calls->count && calls->items[next].start_ns <= time_ns ? &calls->items[next]
									     : NULL;
}

/* Shortens the slice before, so that the two meet halfway between their samples. */
static int add_sample(slice_list *layer, const struct sample *sample, uint64_t previous_ns,
		      struct interval within)
{
	struct slice *last = VEC_LAST(*layer);
	struct slice slice = {
		.start_ns = MAX(within.start_ns,
				sample->time_ns - MIN(SAMPLE_REACH_NS, sample->time_ns)),
		.end_ns = MIN(within.end_ns, sample->time_ns + SAMPLE_REACH_NS),
		.subject = sample->collecting ? sample->collecting : sample->function,
		.python_stack = sample->python_stack,
		.kernel_stack = sample->kernel_stack,
		.cause = sample->collecting ? CAUSE_GC : CAUSE_HOST_CODE,
		.subject_type = sample->collecting ? SUBJECT_GENERATION : SUBJECT_TEXT,
		.flags = sample->flags & SAMPLE_ABOVE_RUNTIME ? SLICE_ABOVE_RUNTIME : 0,
	};

	if (last && last->end_ns > slice.start_ns)
		last->end_ns = slice.start_ns = previous_ns + (sample->time_ns - previous_ns) / 2;
	return VEC_PUSH(*layer, slice);
}

/* Returns 1 + enum fact, NO_FACT, or 0 if there is no memory. */
static uint64_t kernel_fact(struct painter *painter, uint32_t stack)
{
	uint64_t *fact = stack ? map_insert(&painter->kernel_facts, stack) : NULL;

	if (fact && !*fact)
		*fact = find_kernel_fact(&painter->job->trace->stacks, stack);
	return fact ? *fact : stack ? 0 : NO_FACT;
}

/*
 * A slow system call is timed exactly, so a sample in it speaks for nothing outside it. One in our
 * own probes says nothing of the job.
 */
static int spread_samples(struct painter *painter)
{
	uint64_t in_call_ns = 0, outside_ns = 0;
	int err = 0;

	VEC_FOR(sample, painter->thread->samples) {
		const struct span *call = slow_syscall_at(painter->thread, sample->time_ns);

		if (kernel_fact(painter, sample->kernel_stack) == 1 + FACT_OWN_PROBES)
			continue;
		if (call) {
			err = add_sample(&painter->samples_in_calls, sample, in_call_ns,
					 (struct interval){ call->start_ns, call->end_ns });
			in_call_ns = sample->time_ns;
		} else {
			err = add_sample(&painter->samples, sample, outside_ns,
					 (struct interval){ 0, UINT64_MAX });
			outside_ns = sample->time_ns;
		}
		if (err)
			break;
	}
	return err;
}

/* However a consumer polls, it is waiting for the thread that feeds it. */
static void follow_if_consumer(const struct painter *painter, struct slice *poll)
{
	const struct job_threads *threads = painter->threads;

	if (!threads->views[painter->thread->index].consumer || !threads->producer)
		return;
	poll->cause = CAUSE_LOCK;
	poll->flags = SLICE_FOLLOW;
	poll->subject_type = SUBJECT_THREAD;
	poll->subject = threads->views[painter->thread->index].upstream;
}

static int sampled_code(struct painter *painter)
{
	const struct trace *trace = painter->job->trace;
	bool may_spin = pipeline_stage_of(thread_name(trace, painter->thread->index));

	VEC_FOR(sampled, painter->samples) {
		struct slice slice = *sampled;

		if (may_spin && slice.subject_type == SUBJECT_TEXT &&
		    is_pipeline_spin(trace_text(trace, slice.subject)))
			follow_if_consumer(painter, &slice);
		if (LAYER_ADD(painter->layer, slice))
			return -ENOMEM;
	}
	return 0;
}

/* A wait in a page fault on a mapped file, within a millisecond of `time_ns`; or NULL. */
static const struct absence *major_fault_near(const struct thread *thread, uint64_t time_ns)
{
	for (size_t i = VEC_COUNT_UNTIL(thread->absences, end_ns,
					time_ns - MIN(time_ns, FAULT_DELAY_NS));
	     i < thread->absences.count &&
	     thread->absences.items[i].start_ns < time_ns + FAULT_DELAY_NS;
	     i++) {
		const struct absence *wait = &thread->absences.items[i];

		if (wait->class == SYSCALL_NONE && wait->file_type == FILE_REGULAR)
			return wait;
	}
	return NULL;
}

/* On a fast disk, asking for the page takes as long as waiting for it. */
static void blame_mapped_file(const struct painter *painter, struct slice *slice)
{
	const struct absence *wait = major_fault_near(
		painter->thread, slice->start_ns + (slice->end_ns - slice->start_ns) / 2);

	if (!wait)
		return;
	slice->cause = CAUSE_IO;
	slice->subject_type = SUBJECT_TEXT;
	slice->subject = (uint32_t)wait->object;
	slice->flags |= SLICE_MAJOR_FAULT;
}

/* Between bursts, only a sample tells which file a system call worked on. */
static void blame_sampled_file(const struct thread *thread, struct slice *slice)
{
	size_t next = VEC_COUNT_UNTIL(thread->samples, time_ns, slice->start_ns);
	const struct sample *sample =
		next < thread->samples.count ? &thread->samples.items[next] : NULL;

	if (!sample || !sample->file || sample->kernel_stack != slice->kernel_stack)
		return;
	slice->subject_type = SUBJECT_TEXT;
	slice->subject = sample->file;
}

static int add_kernel_work(struct painter *painter, const slice_list *samples, bool only_memory)
{
	VEC_FOR(sampled, *samples) {
		uint64_t fact = kernel_fact(painter, sampled->kernel_stack);
		struct slice slice = *sampled;

		if (!fact)
			return -ENOMEM;
		if (fact == NO_FACT)
			continue;
		slice.subject_type = SUBJECT_FACT;
		slice.subject = fact - 1;
		slice.cause = slice.subject == FACT_SHORT_CALLS ? CAUSE_IO : CAUSE_MEMORY;
		if (slice.subject == FACT_PAGE_FAULTS)
			blame_mapped_file(painter, &slice);
		else if (slice.subject == FACT_SHORT_CALLS)
			blame_sampled_file(painter->thread, &slice);
		if ((!only_memory || slice.cause == CAUSE_MEMORY) &&
		    LAYER_ADD(painter->layer, slice))
			return -ENOMEM;
	}
	return 0;
}

static int sampled_kernel(struct painter *painter)
{
	return add_kernel_work(painter, &painter->samples, false);
}

static int memory_in_syscalls(struct painter *painter)
{
	return add_kernel_work(painter, &painter->samples_in_calls, true);
}

static int spinning(struct painter *painter)
{
	VEC_FOR(spin, painter->spins) {
		if (LAYER_ADD(painter->layer, *spin))
			return -ENOMEM;
	}
	return 0;
}

/* The runtime spins for a slot where no probe is, so only samples tell that from other code. */
static int task_slot_waits(struct painter *painter)
{
	const slice_list *samples = &painter->samples;
	int err = painter->thread->submits && painter->thread->pid == painter->job->pid
			  ? task_slots_taken(painter->job, &painter->slots_taken)
			  : 0;

	VEC_FOR(stretch, painter->slots_taken) {
		struct span wait = { .start_ns = stretch->start_ns };

		for (size_t i = VEC_COUNT_UNTIL(*samples, end_ns, stretch->start_ns);
		     !err && i < samples->count && samples->items[i].start_ns < stretch->end_ns;
		     i++) {
			if (!(samples->items[i].flags & SLICE_ABOVE_RUNTIME))
				continue;
			wait.end_ns = samples->items[i].start_ns;
			if (wait.start_ns < wait.end_ns)
				err = add(painter, &wait, CAUSE_DEVICE_WAIT, SUBJECT_FACT,
					  FACT_TASK_SLOT);
			wait.start_ns = samples->items[i].end_ns;
		}
		wait.end_ns = stretch->end_ns;
		if (!err && wait.start_ns < wait.end_ns)
			err = add(painter, &wait, CAUSE_DEVICE_WAIT, SUBJECT_FACT, FACT_TASK_SLOT);
	}
	return err;
}

static int slow_syscalls(struct painter *painter)
{
	int err = 0;

	VEC_FOR(call, painter->thread->spans[SPAN_SYSCALL]) {
		if (err || call->file_type == FILE_EVENTFD)
			continue;
		if (call->code == SYSCALL_MMAP || call->code == SYSCALL_MEMORY)
			err = add(painter, call, CAUSE_MEMORY, SUBJECT_FACT, FACT_MAPPING);
		else if (call->code == SYSCALL_FORK)
			err = add(painter, call, CAUSE_MEMORY, SUBJECT_FACT, FACT_FORKING);
		else if (call->code == SYSCALL_PATH)
			err = add(painter, call, CAUSE_IO, SUBJECT_FACT, FACT_PATHS);
		else if (call->code == SYSCALL_READ && call->file_type == FILE_PIPE)
			err = add(painter, call, CAUSE_INPUT, SUBJECT_TEXT, call->name);
		else
			err = add(painter, call, CAUSE_IO, SUBJECT_TEXT, call->name);
	}
	return err;
}

static bool is_within(const slice_list *layer, const struct absence *absence)
{
	size_t next = VEC_COUNT_UNTIL(*layer, end_ns, absence->start_ns);

	return next < layer->count && layer->items[next].start_ns <= absence->start_ns;
}

/* No probe takes a stack at a page fault, so that of the nearest sample in one stands in. */
static uint32_t stack_of_faults(const struct painter *painter, uint64_t time_ns)
{
	const struct thread *thread = painter->thread;
	size_t next = VEC_COUNT_UNTIL(thread->samples, time_ns, time_ns);

	for (size_t tried = 0; tried < STACK_SEARCH; tried++) {
		size_t at = tried % 2 ? next + tried / 2 : next - 1 - tried / 2;
		const struct sample *sample =
			at < thread->samples.count ? &thread->samples.items[at] : NULL;

		if (sample &&
		    map_get(&painter->kernel_facts, sample->kernel_stack) == 1 + FACT_PAGE_FAULTS &&
		    major_fault_near(thread, sample->time_ns))
			return sample->python_stack;
	}
	return 0;
}

/* Who woke it then settles its cause, if that thread is on the launch path. */
static bool is_same_handover(const struct absence *a, const struct absence *b)
{
	return a->waker && a->waker == b->waker && a->object == b->object && a->class == b->class &&
	       a->file_type == b->file_type && a->flags == b->flags &&
	       a->socket_role == b->socket_role && a->python_stack == b->python_stack;
}

static int blocks(struct painter *painter)
{
	const struct thread *thread = painter->thread;
	const struct absence *handover = NULL; /* that `slice` explains */
	struct slice slice = { 0 };

	for (size_t i = 0; i < thread->absences.count; i++) {
		const struct absence *absence = &thread->absences.items[i];
		uint64_t blocked_ns = absence->ready_ns - absence->start_ns;

		/* For these two, only the call's own span knows the file. */
		if (!blocked_ns ||
		    ((absence->class == SYSCALL_OPEN || absence->class == SYSCALL_CLOSE) &&
		     slow_syscall_at(thread, absence->start_ns)))
			continue;
		if (absence->class == SYSCALL_SLEEP && is_within(&painter->spins, absence))
			continue;
		/* A consumer has one for each launch. */
		if (!handover || !is_same_handover(handover, absence)) {
			slice = explain_block(painter->threads, thread, i);
			handover = slice.flags & SLICE_FOLLOW ? absence : NULL;
		}
		if (slice.flags & SLICE_MAJOR_FAULT && !slice.python_stack)
			slice.python_stack = stack_of_faults(painter, absence->start_ns);
		if (slice.cause == CAUSE_SLEEP && blocked_ns < POLLING_NAP_NS)
			follow_if_consumer(painter, &slice);
		slice.start_ns = absence->start_ns;
		slice.end_ns = woke_promptly(absence) && !(slice.flags & SLICE_FOLLOW)
				       ? absence->end_ns
				       : absence->ready_ns;
		if (LAYER_ADD(painter->layer, slice))
			return -ENOMEM;
	}
	return 0;
}

/* The sync that a small copy to the host completes, as in .item(); or NULL. */
static const struct span *sync_read_back(const struct painter *painter, const struct span *copy,
					 uint64_t bytes, int64_t direction)
{
	const span_list *calls = &painter->job->calls;

	if (direction != COPY_TO_HOST || bytes > READ_BACK_BYTES)
		return NULL;
	for (size_t i = VEC_COUNT_UNTIL(*calls, end_ns, copy->start_ns);
	     i-- && calls->items[i].end_ns + READ_BACK_DELAY_NS >= copy->start_ns;) {
		if (calls->items[i].thread == copy->thread && call_is_sync(calls->items[i].code))
			return &calls->items[i];
	}
	return NULL;
}

static int add_read_back(struct painter *painter, struct span copy, const struct span *sync)
{
	copy.python_stack = sync->python_stack ?: copy.python_stack;
	return add(painter, &copy, CAUSE_DEVICE_WAIT, SUBJECT_CALL, sync->code);
}

static int driver_ioctls(struct painter *painter)
{
	static const enum cause causes[] = {
		[IOCTL_OTHER] = CAUSE_HOST_CODE,  [IOCTL_SEND] = CAUSE_HOST_CODE,
		[IOCTL_WAIT] = CAUSE_DEVICE_WAIT, [IOCTL_COPY] = CAUSE_COPY,
		[IOCTL_ALLOC] = CAUSE_ALLOC,	  [IOCTL_FREE] = CAUSE_ALLOC,
	};

	VEC_FOR(ioctl, painter->thread->spans[SPAN_IOCTL]) {
		const struct ioctl_command *command = ioctl_find(ioctl->code);
		const struct span *sync =
			command && command->effect == IOCTL_COPY
				? sync_read_back(painter, ioctl, ioctl->arguments[0],
						 ioctl->direction)
				: NULL;

		if (sync ? add_read_back(painter, *ioctl, sync)
			 : command && add(painter, ioctl, causes[command->effect], SUBJECT_IOCTL,
					  ioctl->code))
			return -ENOMEM;
	}
	return 0;
}

static int full_rings(struct painter *painter)
{
	VEC_FOR(retries, painter->thread->spans[SPAN_RING_FULL]) {
		if (add(painter, retries, CAUSE_DEVICE_WAIT, SUBJECT_FACT, FACT_FULL_RING))
			return -ENOMEM;
	}
	return 0;
}

static enum cause cause_of_call(const struct span *call)
{
	if (call_is_sync(call->code) || call->code == CALL_FEED)
		return CAUSE_DEVICE_WAIT;
	if (call->code == CALL_COPY)
		return CAUSE_COPY;
	if (call->code == CALL_ALLOC || call->code == CALL_FREE)
		return CAUSE_ALLOC;
	if (call->code == CALL_COMPILE && call->end_ns - call->start_ns >= SHORTEST_COMPILE_NS)
		return CAUSE_COMPILE;
	return CAUSE_HOST_CODE;
}

static int add_calls(struct painter *painter, bool user_probes)
{
	if (!painter->thread->calls || painter->thread->pid != painter->job->pid)
		return 0;
	VEC_FOR(call, painter->job->calls) {
		enum cause cause = cause_of_call(call);
		bool wanted = user_probes ? call->code >= CALL_USER : cause != CAUSE_HOST_CODE;
		const struct span *sync;

		if (!wanted || call->thread != painter->thread->index)
			continue;
		sync = cause == CAUSE_COPY ? sync_read_back(painter, call, call->arguments[0],
							    (int64_t)call->arguments[1])
					   : NULL;
		if (sync ? add_read_back(painter, *call, sync)
			 : add(painter, call, cause, SUBJECT_CALL, call->code))
			return -ENOMEM;
	}
	return 0;
}

static int probed_functions(struct painter *painter)
{
	return add_calls(painter, true);
}

static int runtime_calls(struct painter *painter)
{
	return add_calls(painter, false);
}

static int interrupts(struct painter *painter)
{
	VEC_FOR(interrupt, painter->thread->spans[SPAN_INTERRUPT]) {
		struct slice slice = {
			interrupt->start_ns,
			interrupt->end_ns,
			.cause = CAUSE_INTERRUPTS,
			.subject_type = SUBJECT_TEXT,
			.subject = interrupt->name,
			.irq = interrupt->code == INTERRUPT_HARD ? 1 + interrupt->arguments[0] : 0,
		};

		if (LAYER_ADD(painter->layer, slice))
			return -ENOMEM;
	}
	return 0;
}

/* A thread that spins for a slot keeps waking the recycler, which may then take its CPU. */
static bool is_recyclers_turn(const struct painter *painter, const struct slice *slice)
{
	const interval_list *taken = &painter->slots_taken;
	size_t next = VEC_COUNT_UNTIL(*taken, end_ns, slice->start_ns);

	return slice->cause == CAUSE_PREEMPTED && slice->subject_type == SUBJECT_THREAD &&
	       next < taken->count && taken->items[next].start_ns <= slice->start_ns &&
	       is_recycler_thread(thread_name(painter->job->trace, slice->subject));
}

static int runnable(struct painter *painter)
{
	int err = explain_runnable(painter->job, painter->thread, &painter->spins, &painter->layer);

	VEC_FOR(slice, painter->layer) {
		if (is_recyclers_turn(painter, slice)) {
			slice->cause = CAUSE_DEVICE_WAIT;
			slice->subject_type = SUBJECT_FACT;
			slice->subject = FACT_TASK_SLOT;
		}
	}
	return err;
}

static int add_unknown(struct painter *painter, uint64_t start_ns, uint64_t end_ns, enum fact fact)
{
	return add(painter, &(struct span){ .start_ns = start_ns, .end_ns = end_ns }, CAUSE_UNKNOWN,
		   SUBJECT_FACT, fact);
}

static int unobserved(struct painter *painter)
{
	const struct thread *thread = painter->thread;
	uint64_t since_ns =
		thread->pid == painter->job->pid ? 0 : MAX(thread->watched_ns, thread->born_ns);

	if (!thread->watched)
		return add_unknown(painter, 0, UINT64_MAX, FACT_UNOBSERVED);
	if (since_ns && add_unknown(painter, 0, since_ns, FACT_UNOBSERVED))
		return -ENOMEM;
	VEC_FOR(gap, painter->job->coverage_gaps[__builtin_ctz(SOURCE_SCHEDULER)]) {
		if (add_unknown(painter, gap->start_ns, gap->end_ns, FACT_UNOBSERVED))
			return -ENOMEM;
	}
	return 0;
}

static int losses(struct painter *painter)
{
	VEC_FOR(loss, painter->job->trace->losses) {
		if (add_unknown(painter, loss->start_ns, loss->end_ns, FACT_LOST_EVENTS))
			return -ENOMEM;
	}
	return 0;
}

int paint_timeline(const struct job_threads *threads, const struct thread *thread,
		   struct thread_view *view)
{
	/* Each overrules those before it. */
	static int (*const precedence[])(struct painter *) = {
		sampled_code,  probed_functions,   sampled_kernel, spinning,   task_slot_waits,
		slow_syscalls, memory_in_syscalls, unobserved,	   blocks,     driver_ioctls,
		full_rings,    runtime_calls,	   runnable,	   interrupts, losses,
	};
	struct painter painter = { threads, threads->job, thread, .layer = view->spare };
	int err = spread_samples(&painter) ?: explain_spins(threads, thread, &painter.spins);
	slice_list rest = { 0 };

	/* Each coat moves all the slices under it, so once those are many the rest go on as one. */
	for (size_t i = 0; !err && i < ARRAY_SIZE(precedence); i++)
		err = precedence[i](&painter)
			      ?: LAYER_PAINT(*(view->slices.count < MANY_SLICES ? &view->slices
										: &rest),
					     painter.layer);
	err = err ?: LAYER_PAINT(view->slices, rest);
	view->spare = painter.layer;
	VEC_FREE(rest);
	VEC_FREE(painter.samples);
	VEC_FREE(painter.samples_in_calls);
	VEC_FREE(painter.spins);
	VEC_FREE(painter.slots_taken);
	map_free(&painter.kernel_facts);
	return err;
}
