/* Replaces what means something only on this host, now, with names that a capture can keep. */
#include <stdio.h>

#include "analysis/capture/event_kinds.h"
#include "analysis/trace/coverage.h"
#include "user/frameworks/parallel.h"
#include "user/process/demangle.h"
#include "user/python/process.h"
#include "user/record/native_stacks.h"
#include "user/record/state.h"

/* A communicator that is destroyed leaves its address to another. */
#define GROUP_CHECK_MS 1000
#define MOST_GROUPS 4096

/* The data of these events is a C string in a field of fixed size. */
static const char *text_of(const struct event *event, const void *data, char *buffer, size_t size)
{
	snprintf(buffer, size, "%.*s", (int)event->data_size,
		 event->data_size ? (const char *)data : "");
	return buffer;
}

/* The same, for a text that the probe had to read from the process. */
static const char *job_text_of(struct recorder *recorder, struct process *process,
			       struct event *event, const void *data,
			       char buffer[EVENT_PATH_SIZE + 1])
{
	if (!event->unread.address)
		return text_of(event, data, buffer, EVENT_PATH_SIZE + 1);
	late_read_text(recorder, process, event, buffer);
	event->unread.address = 0;
	return buffer;
}

static void saw_work(struct recorder *recorder, struct process *process)
{
	process->activity_ns = recorder->journal.now_ns;
	recorder->status.saw_work = true;
}

static bool interpret_send(struct recorder *recorder, struct process *process, struct event *event)
{
	uint8_t type = FILE_DRIVER;

	if (event->send.route == ROUTE_IOCTL)
		describe_file(recorder, process, event->send.name, 0, &type);
	if (type != FILE_DRIVER || process->is_excluded || process->is_peer)
		return false;
	if (!process->is_job)
		job_begin(recorder, process);
	process->sends_by_ioctl =
		event->send.route == ROUTE_IOCTL && !process->placement.symbols[GROUP_SENDS];
	if (arming_rests(process, SOURCE_SENDS, event->time_ns) ||
	    (event->send.route == ROUTE_IOCTL && bursts_lack_syscalls(recorder, event->time_ns)))
		return false;
	if (!programs_read_user_memory(recorder->programs) &&
	    retries_fold(&process->last_sends, &recorder->journal, event))
		return false;
	if (event->send.header == TASK_HEADER_UNREAD && !process->has_unread_tasks)
		journal_note(
			&recorder->journal, process->pid,
			"Some tasks could not be read, so they count as launches whatever they "
			"are. `doctor` says whether this kernel can read a job's memory.");
	process->has_unread_tasks |= event->send.header == TASK_HEADER_UNREAD;
	process->submissions++;
	process->submitter = (pid_t)event->tid;
	saw_work(recorder, process);
	event->send.name = 0;
	event->send.chip = event->send.route == ROUTE_MESSAGE_SEND ? CHIP_310P : process->chip;
	naming_sent(recorder, process, event);
	return true;
}

static void interpret_absence(struct recorder *recorder, struct process *process,
			      struct event *event)
{
	uint32_t fd, name;

	if (event->off_cpu.class == SYSCALL_POLL && !programs_read_user_memory(recorder->programs))
		event->off_cpu.object = late_polled_fd(process, event);
	if (freezes_explain(&process->freezes, event))
		event->off_cpu.flags |= OFF_CPU_FROZEN;
	fd = (uint32_t)event->off_cpu.object;
	thread_introduce(recorder, (pid_t)event->off_cpu.waker, 0, false, NULL);
	thread_introduce(recorder, (pid_t)event->off_cpu.rival, 0, false, NULL);
	if (event->off_cpu.class == SYSCALL_FUTEX || fd == NO_FD)
		return;
	if (light_waits_doubt_fd(recorder, process, fd, event->time_ns)) {
		event->off_cpu.object -= fd;
	} else {
		name = describe_file(recorder, process, fd, event->off_cpu.blocked_ns,
				     &event->off_cpu.file_type);
		event->off_cpu.flags |= file_peer_flag(process, fd);
		event->off_cpu.object += (uint64_t)name - fd;
		if (event->off_cpu.class != SYSCALL_IOCTL)
			event->off_cpu.object =
				key_pair(file_role(process, fd, event_reach(event).start_ns), name);
	}
	light_waits_name(recorder, process, event, fd);
}

static void interpret_spin(struct recorder *recorder, struct process *process, struct event *event)
{
	uint32_t fd = event->streak.file;

	peers_saw_spin(recorder, process, event);
	event->streak.file = 0;
	if (fd == NO_FD)
		return;
	event->streak.file = describe_file(recorder, process, fd, event->streak.duration_ns,
					   &event->streak.file_type);
	event->streak.socket_role = file_role(process, fd, event_reach(event).start_ns);
}

static bool interpret_syscall(struct recorder *recorder, struct process *process,
			      struct event *event)
{
	bool has_file = event->syscall.file != NO_FD || event->syscall.class == SYSCALL_OPEN;

	event->syscall.file =
		has_file ? describe_file(recorder, process, event->syscall.file,
					 event->syscall.duration_ns, &event->syscall.file_type)
			 : 0;
	if (event->kind == EVENT_IOCTL)
		return event->syscall.file_type == FILE_DRIVER;
	return event->syscall.file_type != FILE_EVENTFD;
}

static uint32_t name_interrupt(struct recorder *recorder, uint32_t type, uint32_t number)
{
	static const char *const soft[] = { "HI",	"TIMER",   "NET_TX", "NET_RX",	"BLOCK",
					    "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU" };
	uint32_t name = map_get(&recorder->interrupt_names, key_pair(type, number));
	char text[160] = "timer interrupts", actions[128];

	if (name)
		return name;
	if (type == INTERRUPT_SOFT) {
		snprintf(text, sizeof(text), "softirq %s",
			 number < ARRAY_SIZE(soft) ? soft[number] : "?");
	} else if (type == INTERRUPT_HARD) {
		read_text_file(actions, sizeof(actions), "/sys/kernel/irq/%u/actions", number);
		snprintf(text, sizeof(text), "IRQ %u (%.*s)", number, (int)strcspn(actions, "\n"),
			 actions);
	}
	name = journal_lasting_text(&recorder->journal, text);
	journal_check(&recorder->journal,
		      map_set(&recorder->interrupt_names, key_pair(type, number), name));
	return name;
}

static uint32_t name_kernel_stack(struct recorder *recorder, const uint64_t *frames, size_t count)
{
	uint32_t stack = 0;

	/* BPF programs and trampolines come and go, and so have no names. */
	for (size_t i = count; i--;) {
		struct frame_name name = { symbolizer_kernel(recorder->symbolizer, frames[i]), "",
					   .kind = FRAME_KERNEL };

		if (name.function)
			stack = journal_stack(&recorder->journal, stack, &name, 1);
	}
	if (count > 1 && !stack)
		journal_note(&recorder->journal, 0,
			     "Some kernel functions have no names, so page faults there "
			     "count as host_code. See kernel.kptr_restrict.");
	return stack;
}

static uint32_t name_sampled_file(struct recorder *recorder, struct process *process,
				  const struct event *event)
{
	uint8_t class = event->sample.class, type;

	if (class < SYSCALL_READ || class > SYSCALL_FILE ||
	    light_waits_doubt_fd(recorder, process, event->sample.file, event->time_ns))
		return 0;
	return describe_file(recorder, process, event->sample.file, 0, &type);
}

static void interpret_sample(struct recorder *recorder, struct process *process,
			     struct event *event, const void *data)
{
	const char *function, *library;
	char text[512] = "", readable[DEMANGLED_SIZE];

	symbolizer_user(recorder->symbolizer, (pid_t)event->pid, event->sample.address, &function,
			&library);
	if (function || library)
		snprintf(text, sizeof(text), function ? "%s" : "[%s]",
			 function ? demangle(function, readable) : library);
	event->sample.file = name_sampled_file(recorder, process, event);
	event->sample.address = event->sample.syscalls = event->sample.switches =
		event->sample.class = 0;
	event->sample.flags = library && is_above_runtime(library) ? SAMPLE_ABOVE_RUNTIME : 0;
	event->sample.name = journal_text(&recorder->journal, text);
	event->sample.kernel_stack =
		name_kernel_stack(recorder, data, event->data_size / sizeof(uint64_t));
}

static void watch_queue(struct recorder *recorder, struct process *process, struct event *event)
{
	uint64_t *known = map_insert(&process->queue_positions, event->queue.queue);
	uint64_t position = 1ULL << 32 | (uint32_t)event->queue.head << 16 | event->queue.tail;

	process->queue_samples++;
	if (known && *known && *known != position)
		saw_work(recorder, process);
	if (known && *known && event->queue.depth &&
	    arming_rests(process, SOURCE_SENDS, event->time_ns))
		process->submissions +=
			ring_distance((uint16_t)*known, event->queue.tail, event->queue.depth);
	if (process->calls_collectives && process->budget.is_rationed && process->steps.job)
		event->queue.flags |=
			step_follower_head(&process->steps.follower, process->steps.job, event);
	if (known)
		*known = position;
}

static void name_group(struct recorder *recorder, struct process *process, uint64_t communicator)
{
	struct event event = { .kind = EVENT_GROUP, .pid = process->pid };
	uint64_t known = map_get(&process->groups, communicator);
	uint32_t now_ms = recorder->journal.now_ns / NS_PER_MS;
	char name[GROUP_NAME_SIZE];

	if (known ? now_ms - (uint32_t)(known >> 32) < GROUP_CHECK_MS
		  : process->groups.count == MOST_GROUPS)
		return;
	event.group.communicator = communicator;
	event.group.name = communicator_name(process->pid, communicator, name)
				   ? journal_lasting_text(&recorder->journal, name)
				   : (uint32_t)known;
	if (event.group.name != (uint32_t)known)
		journal_add(&recorder->journal, &event, NULL);
	journal_check(&recorder->journal,
		      map_set(&process->groups, communicator, key_pair(now_ms, event.group.name)));
}

static bool interpret_call(struct recorder *recorder, struct process *process,
			   const struct event *event)
{
	retries_end(&process->last_sends, &recorder->journal, event->tid);
	if (event->call.id == CALL_FEED && !(event->call.flags & CALL_OPEN))
		saw_work(recorder, process);
	if (event->call.id == CALL_REPLAY && process->is_job)
		graphs_saw_replay(recorder, process, event->call.arguments[0]);
	if (call_is_collective(event->call.id)) {
		process->calls_collectives = true;
		deep_saw_collective(process, event);
		name_group(recorder, process, event->call.arguments[1]);
	}
	if (event->call.id == CALL_RANGE && !marks_take_id(recorder, process, event))
		return false;
	return process->is_job &&
	       (event->call.id == CALL_STEP_PROBE ||
		!arming_rests(process, source_of_call(event->call.id), event->time_ns));
}

static bool interpret_mark(struct recorder *recorder, struct process *process, struct event *event,
			   const void *data)
{
	char buffer[EVENT_PATH_SIZE + 1];
	const char *text = job_text_of(recorder, process, event, data, buffer);

	return marks_take(recorder, process, event, text) && process->is_job &&
	       !arming_rests(process, SOURCE_MARKS, event->time_ns);
}

/* Returns whether the event is to be stored. */
static bool interpret(struct recorder *recorder, struct process *process, struct event *event,
		      const void *data)
{
	char text[EVENT_PATH_SIZE + 1];

	switch (event->kind) {
	case EVENT_SEND:
		return interpret_send(recorder, process, event);
	case EVENT_OPERATOR_CALL:
		naming_called(recorder, process, event,
			      job_text_of(recorder, process, event, data, text));
		return false;
	case EVENT_EXECUTOR:
	case EVENT_ARGUMENT:
	case EVENT_ALLOCATION:
		deep_take(recorder, process, event, data);
		return false;
	case EVENT_DATASET:
		datasets_saw(recorder, process, event->executor.address);
		return false;
	case EVENT_POLL:
		late_read_poll(recorder, process, event);
		return false;
	case EVENT_OFF_CPU:
		interpret_absence(recorder, process, event);
		peers_saw_wait(recorder, process, event);
		return true;
	case EVENT_YIELDS:
		interpret_spin(recorder, process, event);
		return true;
	case EVENT_FAULT:
		event->fault.file = describe_mapped_file(recorder, process, event->fault.address);
		event->fault.address = 0;
		return event->fault.file;
	case EVENT_SOCKET:
		socket_opened(recorder, process, event, data);
		return false;
	case EVENT_IOCTL:
	case EVENT_SYSCALL:
		return interpret_syscall(recorder, process, event);
	case EVENT_CALL:
		return interpret_call(recorder, process, event);
	case EVENT_MARK:
		return interpret_mark(recorder, process, event, data);
	case EVENT_INTERRUPT:
		event->interrupt.name =
			name_interrupt(recorder, event->interrupt.type, event->interrupt.number);
		return true;
	case EVENT_SAMPLE:
		if (process->is_job)
			recorder_affinity_saw_job_on(&recorder->affinity, event->cpu);
		interpret_sample(recorder, process, event, data);
		return true;
	case EVENT_STACK:
		if (event->stack.moment == PYTHON_AT_LAUNCH)
			deep_take(recorder, process, event, data);
		if (event->stack.moment > PYTHON_AT_WAIT)
			return false;
		native_stacks_join(recorder->native_stacks, event);
		return true;
	case EVENT_QUEUE:
		watch_queue(recorder, process, event);
		return true;
	case EVENT_JOB_DEVICE:
		process->has_host_device = true;
		return true;
	case EVENT_FILE_OPEN:
		file_opened(recorder, process, event->file.fd,
			    job_text_of(recorder, process, event, data, text));
		return false;
	case EVENT_FILE_CLOSE:
		file_closed(process, event->file.fd);
		return false;
	case EVENT_TASK_EXEC:
		files_free(process);
		return true;
	case EVENT_TASK_EXIT:
		map_remove(&process->naming.latest, event->tid);
		map_remove(&process->late_reads.polls, event->tid);
		retries_end(&process->last_sends, &recorder->journal, event->tid);
		return true;
	default:
		return event->kind != EVENT_CODE_MAPPED;
	}
}

/* Follows a stored event with those parts of its stack that do not come from the probes. */
static void add_stack(struct recorder *recorder, const struct process *process,
		      const struct event *stored, const void *data, size_t size)
{
	struct event stack;

	if (stored->kind == EVENT_SAMPLE && recorder->native_stacks)
		native_stacks_take_sample(
			recorder->native_stacks, stored, data, size / sizeof(uint64_t),
			process->python && python_process_has_stacks(process->python, stored->tid));
	if (stored->kind == EVENT_OFF_CPU)
		light_waits_add_stack(recorder, stored);
	if (!process->python || !python_process_polled_stack(process->python, stored, &stack))
		return;
	native_stacks_join(recorder->native_stacks, &stack);
	journal_add(&recorder->journal, &stack, NULL);
}

int interpret_event(void *context, const struct event *original, const void *data)
{
	struct recorder *recorder = context;
	struct journal *journal = &recorder->journal;
	struct event event = *original;
	struct process *process = event.pid ? process_find(recorder, (pid_t)event.pid) : NULL;
	bool is_stored = process || !event.pid;
	char name[EVENT_COMM_SIZE + 1];

	journal->now_ns = MAX(journal->now_ns, event.time_ns);
	if (event.kind == EVENT_CPU_RUN) {
		thread_introduce(recorder, (pid_t)event.tid, (pid_t)event.pid, false,
				 text_of(&event, data, name, sizeof(name)));
		is_stored = true;
	} else if (process) {
		if (event.kind != EVENT_TASK_NEW && event.kind != EVENT_TASK_EXIT)
			thread_introduce(recorder, (pid_t)event.tid, (pid_t)event.pid, true, NULL);
		overhead_count(recorder, process, &event);
		if (process->python)
			python_process_interpret(process->python, &event, data);
		light_waits_take(recorder, process, &event);
		is_stored = interpret(recorder, process, &event, data);
	}
	if (event.kind != EVENT_IOCTL && event.kind != EVENT_DEVICE && event.kind != EVENT_GAUGE)
		event.data_size = 0;
	if (is_stored)
		journal_add(journal, &event, data);
	if (is_stored && process)
		add_stack(recorder, process, &event, data, original->data_size);
	if (event.kind == EVENT_TASK_NEW || event.kind == EVENT_TASK_EXEC ||
	    event.kind == EVENT_TASK_EXIT)
		thread_forget(recorder, (pid_t)event.tid);
	if (event.kind == EVENT_TASK_NEW || event.kind == EVENT_TASK_EXEC)
		thread_introduce(recorder, (pid_t)event.tid, (pid_t)event.pid, true,
				 original->data_size ? text_of(original, data, name, sizeof(name))
						     : NULL);
	return journal->err;
}
