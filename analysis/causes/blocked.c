/* Names the cause of a blocked thread from its system call and from who woke it. */
#include "analysis/causes/threads.h"
#include "hal/abi/symbols.h"

/* A wait that times out and is at once renewed is one wait, as for the GIL or a loader. */
#define RENEWAL_NS (500 * NS_PER_US)
#define MAX_RENEWALS 256
/* As from a queue to the thread that fills it, and from that to ZeroMQ's. */
#define MAX_RELAYS 3
#define RELAY_SEARCH 256
#define PRECEDENT_SEARCH 65536
#define SHORTEST_PRECEDENT_NS (10 * NS_PER_MS)
/* A process that was started this shortly before a wait was started for it. */
#define JUST_STARTED_NS (50 * NS_PER_MS)

static struct slice with(struct slice slice, enum cause cause, enum subject_type type,
			 uint32_t subject)
{
	slice.cause = cause;
	slice.subject_type = subject ? type : SUBJECT_NONE;
	slice.subject = subject;
	return slice;
}

static struct slice with_fact(struct slice slice, enum cause cause, enum fact fact)
{
	slice.cause = cause;
	slice.subject_type = SUBJECT_FACT;
	slice.subject = fact;
	return slice;
}

static bool is_gil(const struct job *job, const struct thread *thread,
		   const struct absence *absence)
{
	return thread->pid == job->pid && absence->class == SYSCALL_FUTEX &&
	       absence->object - job->python_runtime < job->python_runtime_size;
}

static const struct absence *final_wait(const struct thread *thread, size_t index)
{
	const struct absence *first = &thread->absences.items[index], *wait = first;
	uint64_t back_ns = wait->end_ns;

	for (size_t i = index + 1;
	     !wait->waker && i < MIN(thread->absences.count, index + MAX_RENEWALS); i++) {
		const struct absence *next = &thread->absences.items[i];

		if (next->start_ns > back_ns + RENEWAL_NS)
			break;
		back_ns = next->end_ns;
		if (next->ready_ns == next->start_ns)
			continue;
		/* A condition variable alternates between two words. */
		if (next->class != first->class || next->object - first->object + 64 > 128)
			break;
		wait = next;
	}
	return wait;
}

/* One that only renews its wait did not have the GIL in between. */
static bool gave_up_gil(const struct job *job, const struct thread *thread, struct interval range)
{
	VEC_FOR_WITHIN(wait, thread->absences, start_ns, range) {
		if (is_gil(job, thread, wait))
			return wait == thread->absences.items || !is_gil(job, thread, wait - 1) ||
			       wait[-1].end_ns + RENEWAL_NS < wait->start_ns;
	}
	return false;
}

/* Asked to after a timeout, a holder may let go before the waiter blocks again, and wake nobody. */
static uint32_t gil_holder_of(const struct job *job, const struct thread *thread,
			      const struct absence *wait)
{
	struct interval after = { wait->ready_ns, wait->end_ns + RENEWAL_NS };

	VEC_FOR(other, job->trace->threads) {
		if (*other != thread && gave_up_gil(job, *other, after))
			return (*other)->index;
	}
	return 0;
}

/* A wait that outlasts the recording has no waker yet, but the longest one like it had. */
static const struct absence *precedent_of(const struct job *job, const struct thread *thread,
					  const struct absence *wait)
{
	size_t index = wait - thread->absences.items;
	uint64_t longest_ns = SHORTEST_PRECEDENT_NS;
	const struct absence *found = wait;

	for (size_t i = index - MIN(index, PRECEDENT_SEARCH); i < index; i++) {
		const struct absence *other = &thread->absences.items[i];
		/* Python's queues and conditions make a new lock for each wait. */
		bool is_alike = wait->class == SYSCALL_FUTEX
					? !wait->python_stack || !other->python_stack ||
						  wait->python_stack == other->python_stack
					: wait->object == other->object;

		if (other->waker && other->class == wait->class && is_alike &&
		    !is_gil(job, thread, other) && other->ready_ns - other->start_ns > longest_ns &&
		    !job->trace->threads.items[other->waker]->exit_ns) {
			longest_ns = other->ready_ns - other->start_ns;
			found = other;
		}
	}
	return found;
}

static uint32_t file_of(const struct absence *absence)
{
	bool has_file = absence->class != SYSCALL_FUTEX && (uint32_t)absence->object != NO_FD;

	return has_file ? (uint32_t)absence->object : 0;
}

/* A packet's softirq runs on top of any task. Only on loopback is that task its sender. */
static const struct thread *true_waker(const struct trace *trace, const struct absence *wait)
{
	const struct thread *waker = trace->threads.items[wait->waker];
	bool is_local = wait->flags & OFF_CPU_LOOPBACK, is_remote = wait->flags & OFF_CPU_NETWORK;

	if (serves_interrupts(trace, waker) ||
	    (wait->flags & OFF_CPU_SOFTIRQ && !is_local && (is_remote || !waker->watched)))
		return trace->threads.items[0];
	return waker;
}

enum channel channel_of(uint8_t class, uint8_t file_type, uint8_t socket_role)
{
	if (class == SYSCALL_ACCEPT || socket_role == SOCKET_SERVER)
		return CHANNEL_SERVER;
	if (socket_role != SOCKET_UNKNOWN)
		return CHANNEL_CLIENT;
	if (file_type == FILE_SOCKET || file_type == FILE_PIPE ||
	    (class >= SYSCALL_POLL && class <= SYSCALL_EPOLL))
		return CHANNEL_STREAM;
	return class == SYSCALL_FUTEX ? CHANNEL_MEMORY : CHANNEL_NONE;
}

/* A worker that is told to end has little else left to do than to give back its memory. */
static bool awaits_exit(const struct trace *trace, const struct thread *child, struct slice wait)
{
	uint64_t length_ns = wait.end_ns - wait.start_ns;
	size_t samples = 0, exiting = 0;

	if (!child->exit_ns || child->exit_ns > wait.end_ns)
		return false;
	VEC_FOR_WITHIN(sample, child->samples, time_ns, wait) {
		samples++;
		exiting += stack_has_function(&trace->stacks, sample->kernel_stack, "do_exit");
	}
	/* Kernels differ in whether they tell of an exit before that or after it. */
	return child->exit_ns < wait.start_ns + length_ns / 2 ||
	       (exiting * 2 > samples &&
		thread_busy_ns(child, (struct interval){ wait.start_ns, wait.end_ns }) * 2 >
			length_ns);
}

/* NOLINTBEGIN(misc-no-recursion): at most MAX_RELAYS deep */
static struct slice explain(const struct job_threads *threads, const struct thread *thread,
			    size_t index, int relays);

/* Whether the thread only passed on what it waited for. If so, `slice` takes that wait's cause. */
static bool take_relayed(const struct job_threads *threads, const struct thread *relay,
			 struct slice *slice, int relays)
{
	struct interval wait = { slice->start_ns, slice->end_ns };
	size_t end = VEC_COUNT_UNTIL(relay->absences, start_ns, wait.end_ns - 1);
	uint64_t relayed_ns = 0, longest_ns = 0, seen_ns = wait.end_ns - wait.start_ns;
	struct slice longest = *slice;

	for (size_t i = end; relays && i && relay->absences.items[i - 1].end_ns > wait.start_ns;
	     i--) {
		const struct absence *absence = &relay->absences.items[i - 1];
		uint64_t shared_ns = overlap_ns(absence->start_ns, absence->ready_ns, wait);
		struct slice relayed;

		if (end - i == RELAY_SEARCH) {
			seen_ns = wait.end_ns - MIN(absence->end_ns, wait.end_ns);
			break;
		}
		if (!shared_ns)
			continue;
		/* Only the few long ones are followed further, which bounds the search. */
		relayed = explain(threads, relay, i - 1, shared_ns * 8 > seen_ns ? relays - 1 : 0);
		if (relayed.cause != CAUSE_INPUT && relayed.cause != CAUSE_COMPILE &&
		    relayed.cause != CAUSE_HOST_CODE &&
		    (relayed.cause != CAUSE_IO || !relayed.channel))
			continue;
		relayed_ns += shared_ns;
		if (shared_ns > longest_ns) {
			longest_ns = shared_ns;
			longest = relayed;
		}
	}
	if (relayed_ns * 2 <= seen_ns)
		return false;
	slice->peer = longest.peer;
	slice->channel = longest.channel;
	slice->cause = longest.cause;
	slice->subject_type = longest.subject_type;
	slice->subject = longest.subject;
	return true;
}

/* For a thread of the job that is not on the launch path. */
static struct slice explain_handover(const struct job_threads *threads, const struct thread *waker,
				     struct slice slice, int relays)
{
	struct interval wait = { slice.start_ns, slice.end_ns };
	enum cause cause = CAUSE_LOCK;

	if (take_relayed(threads, waker, &slice, relays))
		return slice;
	if (is_loader(threads->job->trace, waker))
		cause = CAUSE_INPUT;
	else if (thread_busy_ns(waker, wait) * 2 > wait.end_ns - wait.start_ns)
		cause = CAUSE_HOST_CODE;
	if (cause != CAUSE_LOCK)
		slice.channel = CHANNEL_NONE;
	return with(slice, cause, SUBJECT_THREAD, waker->index);
}

static struct slice explain_other_process(const struct job_threads *threads,
					  const struct thread *thread,
					  const struct absence *absence, const struct thread *waker,
					  struct slice slice, int relays)
{
	const struct trace *trace = threads->job->trace;
	bool is_started_for_it = waker->born_ns && waker->parent_pid == thread->pid &&
				 waker->born_ns + JUST_STARTED_NS >= absence->start_ns;
	struct slice relayed = slice;

	if (is_started_for_it || is_loader(trace, waker) || is_loader(trace, thread))
		slice.channel = CHANNEL_NONE;
	if (is_compiler(trace, waker)) {
		slice.channel = CHANNEL_NONE;
		return with(slice, CAUSE_COMPILE, SUBJECT_THREAD, waker->index);
	}
	/* A shell or a script may stand in between. */
	if (is_command(trace, waker) && take_relayed(threads, waker, &relayed, relays) &&
	    relayed.cause == CAUSE_COMPILE)
		return relayed;
	if (awaits_exit(trace, waker, slice)) {
		slice.channel = CHANNEL_NONE;
		return with_fact(slice, CAUSE_MEMORY, FACT_FORKING);
	}
	/*
	 * A service answers, whereas a worker of the job's own delivers. A loader's does so even
	 * over a new connection, which hands over a batch's shared memory.
	 */
	if ((absence->socket_role == SOCKET_NEW_CLIENT && !is_loader(trace, waker)) ||
	    (absence->socket_role == SOCKET_CLIENT && !is_kin(trace, waker))) {
		slice.peer = waker->index;
		return with(slice, CAUSE_IO, SUBJECT_TEXT, file_of(absence));
	}
	return with(slice,
		    thread->pid == threads->job->pid || absence->class != SYSCALL_FUTEX
			    ? CAUSE_INPUT
			    : CAUSE_LOCK,
		    SUBJECT_THREAD, waker->index);
}

static struct slice explain_wait(const struct job_threads *threads, const struct thread *thread,
				 size_t index, struct slice slice, int relays)
{
	const struct job *job = threads->job;
	const struct absence *absence = &thread->absences.items[index],
			     *last = final_wait(thread, index);
	bool is_open = last->flags & OFF_CPU_OPEN;
	const struct thread *waker = true_waker(job->trace, last);

	if (is_gil(job, thread, absence))
		return with(slice, CAUSE_GIL, SUBJECT_THREAD,
			    waker->index ?: gil_holder_of(job, thread, last));
	/* The threads of MindSpore's datasets are the job's own, and have no names. */
	if (absence->class == SYSCALL_FUTEX && absence->python_stack &&
	    is_dataset_iterator(stack_function(&job->trace->stacks, absence->python_stack)->file))
		return with_fact(slice, CAUSE_INPUT, FACT_DATASET);
	/* A consumer waits for the producer's work, even if a bystander's call ends the wait. */
	if (threads->views[thread->index].consumer &&
	    (!waker->index || (reads_eventfd(absence) && waker->pid == thread->pid &&
			       !threads->views[waker->index].on_path)))
		waker = job->trace->threads.items[threads->views[thread->index].upstream];
	else if (is_open && !waker->index)
		waker = true_waker(job->trace, precedent_of(job, thread, last));
	slice.channel = channel_of(absence->class, absence->file_type, absence->socket_role);
	if (waker->index && waker->pid == thread->pid) {
		if (thread->pid == job->pid && !threads->views[waker->index].on_path)
			return explain_handover(threads, waker, slice, relays);
		slice.flags = SLICE_FOLLOW;
		return with(slice, CAUSE_LOCK, SUBJECT_THREAD, waker->index);
	}
	if (waker->index)
		return explain_other_process(threads, thread, absence, waker, slice, relays);
	if (absence->class == SYSCALL_UNSEEN)
		return with_fact(slice, CAUSE_UNKNOWN, FACT_EARLY_CALL);
	if (absence->class == SYSCALL_OTHER || absence->class == SYSCALL_FORK)
		return with(slice, CAUSE_UNKNOWN, SUBJECT_NONE, 0);
	if (absence->class == SYSCALL_FUTEX) {
		slice.channel = is_open ? CHANNEL_MEMORY : CHANNEL_NONE;
		return with(slice, is_open ? CAUSE_LOCK : CAUSE_SLEEP, SUBJECT_NONE, 0);
	}
	return with(slice,
		    absence->file_type == FILE_PIPE || absence->class == SYSCALL_WAIT_CHILD
			    ? CAUSE_INPUT
			    : CAUSE_IO,
		    SUBJECT_TEXT, file_of(absence));
}

/*
 * Whoever lets go of the address-space lock wakes its waiter. Another process can hold it only for
 * reading, which by itself stops no page fault.
 */
static struct slice explain_memory(const struct trace *trace, const struct thread *thread,
				   const struct absence *absence, struct slice slice)
{
	const struct thread *holder = true_waker(trace, absence);
	bool is_fault = absence->class == SYSCALL_NONE;

	if (is_fault && file_of(absence)) {
		slice.flags = SLICE_MAJOR_FAULT;
		return with(slice, CAUSE_IO, SUBJECT_TEXT, file_of(absence));
	}
	if (!holder->index || absence->flags & OFF_CPU_SOFTIRQ || is_kernel_thread(trace, holder) ||
	    (is_fault && holder->pid != thread->pid))
		return with_fact(slice, CAUSE_MEMORY, is_fault ? FACT_MEMORY_WAIT : FACT_MAPPING);
	if (is_recorder(trace, holder))
		return with_fact(slice, CAUSE_PROFILER, FACT_RECORDER);
	slice.peer = holder->index;
	return with_fact(slice, CAUSE_MEMORY, FACT_ADDRESS_LOCK);
}

static struct slice explain(const struct job_threads *threads, const struct thread *thread,
			    size_t index, int relays)
{
	const struct absence *absence = &thread->absences.items[index];
	struct slice slice = { .start_ns = absence->start_ns,
			       .end_ns = absence->ready_ns,
			       .python_stack = absence->python_stack };
	uint32_t file = file_of(absence);
	bool on_file = absence->file_type == FILE_REGULAR || absence->file_type == FILE_DRIVER;

	if (absence->flags & OFF_CPU_FROZEN)
		return with_fact(slice, CAUSE_THROTTLED, FACT_FROZEN);
	switch (absence->class) {
	case SYSCALL_NONE:
		return absence->flags & OFF_CPU_DEEP
			       ? explain_memory(threads->job->trace, thread, absence, slice)
			       : with_fact(slice, CAUSE_UNKNOWN, FACT_STOPPED);
	case SYSCALL_MMAP:
	case SYSCALL_MEMORY:
		return explain_memory(threads->job->trace, thread, absence, slice);
	case SYSCALL_SLEEP:
		return with(slice, CAUSE_SLEEP, SUBJECT_NONE, 0);
	case SYSCALL_IOCTL:
		if (absence->file_type == FILE_DRIVER)
			return with(slice, CAUSE_IO, SUBJECT_IOCTL, absence->object >> 32);
		return with(slice, CAUSE_IO, SUBJECT_TEXT, file);
	case SYSCALL_PATH:
		return with_fact(slice, CAUSE_IO, FACT_PATHS);
	case SYSCALL_WRITE:
	case SYSCALL_FILE:
	case SYSCALL_CONNECT:
		/* On a disk's file, only a lock's holder wakes a light sleep. */
		if (!(absence->flags & OFF_CPU_DEEP))
			slice.peer = true_waker(threads->job->trace, absence)->index;
		return with(slice, CAUSE_IO, SUBJECT_TEXT, file);
	case SYSCALL_OPEN:
		/* A call that began before the probes has no path. */
		if (!index && !(absence->flags & OFF_CPU_OPEN))
			return with_fact(slice, CAUSE_UNKNOWN, FACT_EARLY_CALL);
		return with_fact(slice, CAUSE_IO, FACT_PATHS);
	case SYSCALL_CLOSE:
		return with(slice, CAUSE_IO, SUBJECT_TEXT, file);
	default:
		return on_file ? with(slice, CAUSE_IO, SUBJECT_TEXT, file)
			       : explain_wait(threads, thread, index, slice, relays);
	}
}
/* NOLINTEND(misc-no-recursion) */

struct slice explain_block(const struct job_threads *threads, const struct thread *thread,
			   size_t absence)
{
	return explain(threads, thread, absence, MAX_RELAYS);
}

uint32_t gil_holder_around(const struct job *job, const struct thread *thread, size_t index)
{
	const struct absence *absence = &thread->absences.items[index];

	/* Letting go of the GIL wakes its next holder, which may take the CPU as well. */
	if (!is_gil(job, thread, absence) && index + 1 < thread->absences.count &&
	    absence[1].start_ns <= absence->end_ns + RENEWAL_NS)
		index++;
	return is_gil(job, thread, &thread->absences.items[index])
		       ? final_wait(thread, index)->waker
		       : 0;
}
