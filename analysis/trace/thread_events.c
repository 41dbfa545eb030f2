/* Fills each thread's history: its absences, system calls, interrupts and samples. */
#include "analysis/support/text.h"
#include "analysis/trace/build.h"
#include "hal/abi/ioctls.h"

#define WAITS_OF_A_FAULT 8

/* One that is new in a refill shows that the file has changed. */
static int why_no_thread(const struct trace *trace)
{
	return trace->refilled.end_ns ? -ESTALE : -ENOMEM;
}

static struct thread *new_thread(struct trace *trace, uint32_t tid)
{
	struct thread *thread = trace->refilled.end_ns ? NULL : calloc(1, sizeof(*thread));

	if (!thread || VEC_PUSH(trace->threads, thread)) {
		free(thread);
		return NULL;
	}
	thread->index = trace->threads.count - 1;
	thread->tid = tid;
	if (map_get(&trace->thread_by_tid, tid))
		trace->threads.items[map_get(&trace->thread_by_tid, tid)]->successor =
			thread->index;
	trace->recent_thread = NULL;
	return map_set(&trace->thread_by_tid, tid, thread->index) ? NULL : thread;
}

static struct thread *thread_for(struct trace *trace, uint32_t tid)
{
	uint64_t index = tid ? map_get(&trace->thread_by_tid, tid) : 0;

	return index || !tid ? trace->threads.items[index] : new_thread(trace, tid);
}

static inline struct thread *thread_of(struct trace *trace, const struct event *event)
{
	struct thread *thread = trace->recent_thread;

	if (!thread || thread->tid != event->tid) {
		thread = thread_for(trace, event->tid);
		trace->recent_thread = thread;
		if (thread && thread->index && event->pid)
			thread->pid = event->pid;
	}
	return thread;
}

static int add_syscall(struct thread *thread, const struct event *event, const void *data)
{
	struct span span = span_of(thread, event->time_ns, event->syscall.duration_ns);
	const struct ioctl_command *command;

	span.result = event->syscall.result;
	span.name = event->syscall.file;
	span.file_type = event->syscall.file_type;
	if (event->kind == EVENT_SYSCALL) {
		span.code = event->syscall.class;
		return VEC_PUSH(thread->spans[SPAN_SYSCALL], span);
	}
	span.code = event->syscall.command;
	command = ioctl_find(span.code);
	if (command) {
		struct ioctl_fields fields = ioctl_decode(command, data, event->data_size);

		span.arguments[0] = fields.bytes;
		span.arguments[1] = fields.address;
		span.direction = (int8_t)fields.direction;
	}
	return VEC_PUSH(thread->spans[SPAN_IOCTL], span);
}

static int add_streak(struct thread *thread, enum span_type type, const struct event *event)
{
	const struct span *last = VEC_LAST(thread->spans[type]);
	uint64_t end_ns = before(event->time_ns, event->streak.ended_ago_ns);
	struct span span = span_of(thread, end_ns, event->streak.duration_ns);

	if (last && end_ns < last->end_ns)
		return 0;
	if (type == SPAN_YIELDS) {
		span.code = event->streak.kinds ?: SPIN_YIELDS;
		span.name = event->streak.file;
		span.file_type = event->streak.file_type;
		span.socket_role = event->streak.socket_role;
	}
	return VEC_PUSH(thread->spans[type], span);
}

static int add_interrupt(struct thread *thread, const struct event *event)
{
	struct span span = span_of(thread, event->time_ns, event->interrupt.duration_ns);

	span.code = event->interrupt.type;
	span.arguments[0] = event->interrupt.number;
	span.name = event->interrupt.name;
	return VEC_PUSH(thread->spans[SPAN_INTERRUPT], span);
}

/* The first recorders told where a socket's peer is only in its name. */
static uint8_t absence_flags(const struct trace *trace, const struct event *event)
{
	uint8_t flags = event->off_cpu.flags;
	const char *name;

	if (event->off_cpu.file_type != FILE_SOCKET || flags & (OFF_CPU_LOOPBACK | OFF_CPU_NETWORK))
		return flags;
	name = trace_text(trace, (uint32_t)event->off_cpu.object);
	if (text_starts_with(name, "socket to 127.") || text_starts_with(name, "socket to ::1 "))
		return flags | OFF_CPU_LOOPBACK;
	return text_starts_with(name, "socket to ") ? flags | OFF_CPU_NETWORK : flags;
}

static int add_absence(struct trace *trace, struct thread *thread, const struct event *event)
{
	uint64_t ready_ns = before(
		event->time_ns, key_pair(event->off_cpu.runnable_high, event->off_cpu.runnable_ns));
	const struct thread *waker = thread_for(trace, event->off_cpu.waker);
	const struct thread *rival = thread_for(trace, event->off_cpu.rival);
	bool has_role =
		event->off_cpu.file_type == FILE_SOCKET || event->off_cpu.file_type == FILE_EPOLL;

	if (!waker || !rival)
		return why_no_thread(trace);
	return VEC_PUSH(thread->absences,
			(struct absence){
				.start_ns = before(ready_ns, event->off_cpu.blocked_ns),
				.ready_ns = ready_ns,
				.end_ns = event->time_ns,
				.object = event->off_cpu.object,
				.waker = waker->index,
				.rival = rival->index,
				.cpu = event->cpu,
				.class = event->off_cpu.class,
				.file_type = event->off_cpu.file_type,
				.flags = absence_flags(trace, event),
				.socket_role = has_role ? event->off_cpu.object >> 32 : 0,
			});
}

/* One fault may wait several times, and be preempted. */
static void add_fault(struct thread *thread, const struct event *event)
{
	size_t oldest = thread->absences.count - MIN(thread->absences.count, WAITS_OF_A_FAULT);
	uint64_t next_ns = event->time_ns;

	for (size_t i = thread->absences.count; event->fault.file && i-- > oldest;) {
		struct absence *absence = &thread->absences.items[i];

		if (absence->end_ns + FAULT_DELAY_NS < next_ns || absence->class != SYSCALL_NONE ||
		    absence->file_type)
			break;
		next_ns = absence->start_ns;
		if (!(absence->flags & OFF_CPU_DEEP))
			continue;
		absence->object = event->fault.file;
		absence->file_type = FILE_REGULAR;
	}
}

static void add_peer(struct thread *thread, uint32_t pid)
{
	size_t at = 0;

	while (at < MAX_SPIN_PEERS - 1 && thread->spin_peers[at] && thread->spin_peers[at] != pid)
		at++;
	thread->spin_peers[at] = pid;
}

/* The recorder may have come to ask only after the thread or its process had gone. */
static void introduce(struct thread *thread, const struct event *event)
{
	thread->pid = event->pid ?: thread->pid;
	thread->name = event->thread.name ?: thread->name;
	thread->process_name = event->thread.process_name ?: thread->process_name;
	thread->parent_pid = thread->parent_pid ?: event->thread.parent_pid;
	thread->flags |= event->thread.flags;
	if (!thread->watched)
		thread->watched_ns = event->thread.since_ns;
	thread->watched |= event->thread.watched;
}

static int add_sample(struct trace *trace, struct thread *thread, const struct event *event)
{
	struct sample sample = { .time_ns = event->time_ns,
				 .function = event->sample.name,
				 .file = event->sample.file,
				 .cpu = event->cpu,
				 .flags = event->sample.flags };

	return find_stack(trace, event->sample.kernel_stack, FRAME_KERNEL, &sample.kernel_stack)
		       ?: VEC_PUSH(thread->samples, sample);
}

int take_thread_event(struct trace *trace, struct job *job, const struct event *event,
		      const void *data)
{
	struct thread *thread = event->kind == EVENT_TASK_NEW ? new_thread(trace, event->tid)
							      : thread_of(trace, event);

	if (!thread)
		return why_no_thread(trace);
	switch (event->kind) {
	case EVENT_SEND:
		return job ? add_submission(job, thread, event) : 0;
	case EVENT_CALL:
		return job ? add_call(job, thread, event) : 0;
	case EVENT_MARK:
		return job ? add_mark(job, thread, event) : 0;
	case EVENT_OFF_CPU:
		return add_absence(trace, thread, event);
	case EVENT_RING_FULL:
		return add_streak(thread, SPAN_RING_FULL, event);
	case EVENT_YIELDS:
		return add_streak(thread, SPAN_YIELDS, event);
	case EVENT_IOCTL:
	case EVENT_SYSCALL:
		return add_syscall(thread, event, data);
	case EVENT_INTERRUPT:
		return add_interrupt(thread, event);
	case EVENT_CPU_RUN:
		return VEC_PUSH(
			trace->cpu_runs,
			(struct cpu_run){ before(event->time_ns, event->cpu_run.duration_ns),
					  event->time_ns, thread->index, event->cpu });
	case EVENT_SAMPLE:
		return add_sample(trace, thread, event);
	case EVENT_STACK:
		add_stack(trace, job, thread, event);
		return 0;
	case EVENT_PYTHON:
		return add_joined_stack(trace, job, thread, event);
	case EVENT_FAULT:
		add_fault(thread, event);
		return 0;
	case EVENT_PYTHON_THREAD:
		thread->python_name = event->thread.name;
		return 0;
	case EVENT_PEER:
		add_peer(thread, event->peer.pid);
		return 0;
	case EVENT_THREAD:
		introduce(thread, event);
		return 0;
	case EVENT_TASK_NEW:
		thread->pid = event->pid;
		thread->born_ns = event->time_ns;
		thread->parent_pid = event->pid == event->tid ? event->task.parent_pid : 0;
		thread->watched = true;
		return 0;
	case EVENT_TASK_EXEC:
		/* Whichever thread called it has taken over the id of the first. */
		thread->exit_ns = 0;
		return 0;
	case EVENT_TASK_EXIT:
		/* A first thread that others outlive exits with no pid, and again with the last. */
		thread->exit_ns = thread->exit_ns ?: event->time_ns;
		if (job && event->tid == event->pid)
			job->exit_ns = event->time_ns;
		return 0;
	default:
		return 0;
	}
}
