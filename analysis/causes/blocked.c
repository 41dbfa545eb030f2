/* Names the cause of a blocked thread from its system call and from who woke it. */
#include "analysis/causes/threads.h"
#include "analysis/support/text.h"

/* A wait that times out and is at once renewed is one wait, as for the GIL or a loader. */
#define RENEWAL_NS (500 * NS_PER_US)
#define MAX_RENEWALS 256
#define MAX_RELAYS 2
#define RELAY_SEARCH 64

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

static bool is_loader(const struct trace *trace, const struct thread *thread)
{
	return text_starts_with(trace_text(trace, thread->name), "pt_data_") ||
	       text_starts_with(trace_text(trace, thread->process_name), "pt_data_");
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

static bool awaits_request(const struct absence *absence)
{
	bool polls = absence->class == SYSCALL_POLL || absence->class == SYSCALL_SELECT;

	/* ZeroMQ hands its sockets' readiness on through an eventfd. */
	return absence->file_type == FILE_SOCKET || absence->class == SYSCALL_EPOLL ||
	       (polls && absence->file_type == FILE_EVENTFD);
}

/* NOLINTBEGIN(misc-no-recursion): at most MAX_RELAYS deep */
static struct slice explain(const struct job_threads *threads, const struct thread *thread,
			    size_t index, int relays);

/* If the waker itself spent that time waiting for input, it only passed that on. */
static struct slice explain_handover(const struct job_threads *threads, const struct thread *waker,
				     struct slice slice, int relays)
{
	struct interval wait = { slice.start_ns, slice.end_ns };
	size_t end = VEC_COUNT_UNTIL(waker->absences, end_ns, wait.end_ns);
	uint64_t delivered_ns = 0, longest_ns = 0;
	struct slice longest = slice;

	for (size_t i = end; relays && i && end - i < RELAY_SEARCH; i--) {
		struct slice relayed;
		uint64_t shared_ns;

		if (waker->absences.items[i - 1].ready_ns <= wait.start_ns)
			break;
		relayed = explain(threads, waker, i - 1, relays - 1);
		shared_ns = overlap_ns(relayed.start_ns, relayed.end_ns, wait);
		if (relayed.cause != CAUSE_INPUT && !(relayed.flags & SLICE_AWAITS_WORK))
			continue;
		delivered_ns += shared_ns;
		if (shared_ns > longest_ns) {
			longest_ns = shared_ns;
			longest = relayed;
		}
	}
	if (delivered_ns * 2 > wait.end_ns - wait.start_ns) {
		slice.flags = longest.flags & SLICE_AWAITS_WORK;
		return with(slice, longest.cause, longest.subject_type, longest.subject);
	}
	return with(slice, is_loader(threads->job->trace, waker) ? CAUSE_INPUT : CAUSE_LOCK,
		    SUBJECT_THREAD, waker->index);
}

static struct slice explain_wait(const struct job_threads *threads, const struct thread *thread,
				 size_t index, struct slice slice, int relays)
{
	const struct trace *trace = threads->job->trace;
	const struct absence *absence = &thread->absences.items[index],
			     *last = final_wait(thread, index);
	const struct thread *waker = true_waker(trace, last);
	bool in_job = thread->pid == threads->job->pid;

	if (is_gil(threads->job, thread, absence))
		return with(slice, CAUSE_GIL, SUBJECT_THREAD, waker->index);
	/* A consumer waits for the producer's work, even if a bystander's call ends the wait. */
	if (threads->views[thread->index].consumer &&
	    (!waker->index || (reads_eventfd(absence) && waker->pid == thread->pid &&
			       !threads->views[waker->index].on_path)))
		waker = trace->threads.items[threads->producer];
	if (waker->index && waker->pid == thread->pid) {
		if (in_job && !threads->views[waker->index].on_path)
			return explain_handover(threads, waker, slice, relays);
		slice.flags = SLICE_FOLLOW;
		return with(slice, CAUSE_LOCK, SUBJECT_THREAD, waker->index);
	}
	if (awaits_request(absence) && !is_loader(trace, waker) && !is_loader(trace, thread))
		slice.flags = SLICE_AWAITS_WORK;
	/* The job's wait for another process is for input, however it waits. */
	if (waker->index)
		return with(slice,
			    in_job || absence->class != SYSCALL_FUTEX ? CAUSE_INPUT : CAUSE_LOCK,
			    SUBJECT_THREAD, waker->index);
	if (absence->class == SYSCALL_UNSEEN || absence->class == SYSCALL_OTHER)
		return with(slice, CAUSE_UNKNOWN, SUBJECT_NONE, 0);
	if (absence->class == SYSCALL_FUTEX)
		return with(slice, last->flags & OFF_CPU_OPEN ? CAUSE_LOCK : CAUSE_SLEEP,
			    SUBJECT_NONE, 0);
	return with(slice, absence->file_type == FILE_PIPE ? CAUSE_INPUT : CAUSE_IO, SUBJECT_TEXT,
		    file_of(absence));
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
			       ? with_fact(slice, CAUSE_MEMORY, FACT_MEMORY_WAIT)
			       : with_fact(slice, CAUSE_UNKNOWN, FACT_STOPPED);
	case SYSCALL_MMAP:
	case SYSCALL_MEMORY:
		return with_fact(slice, CAUSE_MEMORY, FACT_MAPPING);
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
		/* On a disk's file, only a lock's holder wakes a light sleep. */
		if (!(absence->flags & OFF_CPU_DEEP))
			slice.peer = true_waker(threads->job->trace, absence)->index;
		return with(slice, CAUSE_IO, SUBJECT_TEXT, file);
	case SYSCALL_OPEN:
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
