#include "user/python/process.h"

#include <bpf/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "user/process/proc_files.h"
#include "user/python/frames.h"
#include "user/python/interpreter.h"
#include "user/python/polls.h"
#include "user/python/thread_names.h"

/* A process may not have loaded or started its interpreter yet. */
#define FIRST_RETRY_NS (10 * NS_PER_MS)
#define LAST_RETRY_NS (10 * NS_PER_S)
/* A job may start threads without end, and each reading of names takes a millisecond or so. */
#define NAMES_INTERVAL_NS (100 * NS_PER_MS)
/* Looks at one process's stacks get one part in so many of the recorder's time. */
#define POLLING_SHARE 16
#define ASLEEP_NS (200 * NS_PER_MS)
#define WHAT_IS_LOST                                                                               \
	"its collections count as host_code, its GIL waits as lock, and it has no Python stacks"

/* What holds until the process calls exec. */
struct image {
	struct python_build build;
	uint64_t searched; /* python_build_find()'s */
	bool has_build, is_checked, is_announced;
	uint64_t slot_offset; /* 0 until the probes can follow its threads */
	uint64_t retry_ns, retry_interval_ns;
	struct map threads; /* tid -> the slot that holds its state */
	struct python_stacks stacks;
	struct python_interpreter interpreter;
	struct python_polls polls;
	uint64_t polled_ns, next_stacks_ns;
	uint64_t stirred_ns; /* when a thread last ran */
	struct map names; /* tid -> the text that was stored, once it has been looked for */
	uint64_t next_names_ns;
};

struct python_process {
	pid_t pid;
	bool is_job;
	int interpreters_fd, threads_fd;
	const struct programs *programs;
	struct journal *journal;
	struct memory memory;
	struct image image;
};

struct python_process *python_process_new(pid_t pid, const struct programs *programs,
					  struct journal *journal)
{
	struct python_process *python = calloc(1, sizeof(*python));

	if (!python)
		return NULL;
	python->pid = pid;
	python->interpreters_fd = programs_map(programs, "pythons");
	python->threads_fd = programs_map(programs, "python_threads");
	python->programs = programs;
	python->journal = journal;
	python->memory = (struct memory){ memory_read_process, &python->pid };
	return python;
}

static void forget_image(struct python_process *python)
{
	struct image *image = &python->image;

	MAP_FOR(slot, image->threads)
		bpf_map_delete_elem(python->threads_fd, &(uint32_t){ slot->key });
	if (image->is_checked)
		bpf_map_delete_elem(python->interpreters_fd, &python->pid);
	map_free(&image->threads);
	map_free(&image->names);
	python_stacks_free(&image->stacks);
	python_polls_free(&image->polls);
	*image = (struct image){ 0 };
}

void python_process_free(struct python_process *python)
{
	if (python)
		forget_image(python);
	free(python);
}

/* The one address in a thread's own C library data that the kernel knows. 0 in a new thread. */
static uint64_t robust_list_of(pid_t tid)
{
	uint64_t head;
	size_t size;

	return syscall(SYS_get_robust_list, tid, &head, &size) ? 0 : head;
}

static void tell_probes(struct python_process *python, int map, pid_t id, const void *value)
{
	if (programs_read_user_memory(python->programs) &&
	    bpf_map_update_elem(map, &id, value, BPF_ANY))
		journal_note(python->journal, 0,
			     "There are more Python threads than can be followed, so some show no "
			     "collections or stacks; record fewer jobs at a time.");
}

static void follow_thread(struct python_process *python, pid_t tid)
{
	struct python_thread thread = { .robust_list = robust_list_of(tid) };

	if (!thread.robust_list)
		return;
	thread.state_slot = thread.robust_list + python->image.slot_offset;
	tell_probes(python, python->threads_fd, tid, &thread);
	journal_check(python->journal, map_set(&python->image.threads, tid, thread.state_slot));
}

static void find_threads(struct python_process *python)
{
	struct image *image = &python->image;
	pid_list tids = { 0 };

	list_numbers(&tids, "/proc/%d/task", python->pid);
	for (size_t i = 0; i < tids.count && !image->slot_offset; i++)
		image->slot_offset = python_state_slot_find(&python->memory, &image->build,
							    robust_list_of(tids.items[i]));
	for (size_t i = 0; i < tids.count && image->slot_offset; i++)
		follow_thread(python, tids.items[i]);
	VEC_FREE(tids);
}

static int check_interpreter(struct python_process *python)
{
	struct image *image = &python->image;
	int err = python_interpreter_find(&python->memory, &image->build, &image->interpreter);

	if (err)
		return err;
	image->is_checked = true;
	image->stacks = (struct python_stacks){ .pid = python->pid, .build = &image->build };
	if (programs_go_deep(python->programs))
		image->interpreter.offsets.argument_size = sizeof(uint64_t);
	tell_probes(python, python->interpreters_fd, python->pid, &image->interpreter);
	return 0;
}

static void announce(struct python_process *python, int err)
{
	struct event event = { .kind = EVENT_PYTHON_RUNTIME, .pid = python->pid };
	struct image *image = &python->image;
	const char *name = image->build.name;

	if (!image->build.layout)
		journal_note(python->journal, python->pid,
			     "%s is not a known build, so " WHAT_IS_LOST
			     ". Ordinary builds of CPython 3.9 to 3.14 are known.",
			     name);
	else if (err == -EPROTO)
		journal_note(python->journal, python->pid,
			     "%s is not laid out in memory as that version is, so " WHAT_IS_LOST
			     ". Use an unpatched build.",
			     name);
	else if (err && err != -EAGAIN && err != -ESRCH && err != -ETIMEDOUT)
		journal_note(python->journal, python->pid,
			     "The memory of %s cannot be read (%s), so " WHAT_IS_LOST
			     ". Reading it needs CAP_SYS_PTRACE and process_vm_readv.",
			     name, strerror(-err));
	else if (!err && !image->slot_offset)
		journal_note(python->journal, python->pid,
			     "The threads of %s were not found in its C library's data, so its "
			     "collections count as host_code and it has no Python stacks. They are "
			     "found in glibc, by get_robust_list.",
			     name);
	if (!image->is_checked || image->is_announced)
		return;
	image->is_announced = true;
	event.python_runtime.address = image->build.runtime;
	event.python_runtime.size = image->build.runtime_size;
	journal_add(python->journal, &event, NULL);
}

static void look(struct python_process *python)
{
	struct image *image = &python->image;
	int err = 0;

	image->retry_interval_ns =
		MIN(MAX(2 * image->retry_interval_ns, FIRST_RETRY_NS), LAST_RETRY_NS);
	image->retry_ns = monotonic_ns() + image->retry_interval_ns;
	if (!image->has_build && python_build_find(python->pid, &image->searched, &image->build))
		return;
	image->has_build = true;
	if (!image->build.layout)
		image->retry_ns = UINT64_MAX;
	else if (!image->is_checked)
		err = check_interpreter(python);
	if (image->is_checked && !image->slot_offset)
		find_threads(python);
	if (python->is_job)
		announce(python, err);
}

void python_process_is_job(struct python_process *python)
{
	python->is_job = true;
	look(python);
}

static void store_name(struct python_process *python, pid_t tid, const char *name)
{
	struct event event = { .kind = EVENT_PYTHON_THREAD, .pid = python->pid, .tid = tid };

	event.thread.name = journal_text(python->journal, name);
	if (event.thread.name && event.thread.name != map_get(&python->image.names, tid))
		journal_add(python->journal, &event, NULL);
	journal_check(python->journal, map_set(&python->image.names, tid, event.thread.name));
}

static void name_threads(struct python_process *python)
{
	struct python_thread_name *names = calloc(PYTHON_MAX_THREAD_NAMES, sizeof(*names));
	struct image *image = &python->image;
	size_t count = names ? python_thread_names_of(python->pid, &image->build, names) : 0;

	image->next_names_ns = python->journal->now_ns + NAMES_INTERVAL_NS;
	MAP_FOR(slot, image->threads) {
		uint64_t robust_list = slot->value - image->slot_offset;
		/* That is what the module would call it. */
		const char *name = slot->key == (uint64_t)python->pid ? "MainThread" : NULL;

		for (size_t i = 0; i < count; i++) {
			if (robust_list - names[i].pthread < PTHREAD_HEAD_SIZE)
				name = names[i].name;
		}
		if (name)
			store_name(python, (pid_t)slot->key, name);
	}
	free(names);
}

/* A thread that shows a stack runs Python, and so may have a name. */
static void name_if_new(struct python_process *python, uint32_t tid)
{
	struct image *image = &python->image;

	if (map_find(&image->names, tid) || !map_find(&image->threads, tid) ||
	    python->journal->now_ns < image->next_names_ns)
		return;
	journal_check(python->journal, map_set(&image->names, tid, 0));
	name_threads(python);
}

static uint32_t name_frames(struct python_process *python, const struct python_frame *frames,
			    size_t count, uint64_t now_ns)
{
	struct frame_name names[PYTHON_MAX_NAMES];

	return journal_stack(
		python->journal, 0, names,
		python_stack_name(&python->image.stacks, frames, count, now_ns, names));
}

/* Since when it has been blocked or in a probed call, if that was by the journal's time; else 0. */
static uint64_t waits_since(const struct python_process *python, pid_t tid)
{
	uint64_t now_ns = python->journal->now_ns;
	struct thread_state state;

	if (!programs_thread_state(python->programs, tid, &state))
		return 0;
	if (state.calls[0].start_ns && state.calls[0].start_ns <= now_ns)
		return state.calls[0].start_ns;
	return state.out_ns <= now_ns && !state.preempted ? state.out_ns : 0;
}

static size_t copy_frames(const struct python_process *python, uint64_t slot,
			  struct python_frame out[PYTHON_MAX_FRAMES])
{
	return python_frames_of_thread(python->pid, &python->image.interpreter.offsets, slot, out);
}

static void poll_stack(struct python_process *python, pid_t tid, uint64_t slot)
{
	struct python_polls *polls = &python->image.polls;
	struct python_frame frames[PYTHON_MAX_FRAMES];
	struct thread_state before, after;
	uint64_t now_ns = monotonic_ns();
	size_t count;

	/* One look is enough for a whole wait. */
	if (!programs_thread_state(python->programs, tid, &before) ||
	    (before.out_ns && before.out_ns < python_polls_last_ns(polls, tid) && !before.polling))
		return;
	count = copy_frames(python, slot, frames);
	/* If it blocked or woke meanwhile, the frames may be of either side. */
	if (!programs_thread_state(python->programs, tid, &after) ||
	    (after.out_ns != before.out_ns && !after.polling))
		return;
	journal_check(python->journal,
		      python_polls_add_stack(polls, tid, now_ns, before.out_ns && !before.preempted,
					     name_frames(python, frames, count, now_ns)));
}

void python_process_poll(struct python_process *python)
{
	struct image *image = &python->image;
	uint64_t now_ns, cpu_ns;

	if (programs_read_user_memory(python->programs) || !image->slot_offset)
		return;
	now_ns = monotonic_ns();
	/* A worker that has long been asleep was looked at when it went to sleep. */
	if (now_ns < image->polled_ns + PYTHON_POLL_MS * NS_PER_MS / 2 ||
	    (!python->is_job && image->polled_ns > image->stirred_ns + ASLEEP_NS))
		return;
	image->polled_ns = now_ns;
	python_poll_collector(&image->polls, &python->memory, &image->interpreter, &image->threads);
	if (now_ns < image->next_stacks_ns || !programs_take_stacks(python->programs))
		return;
	cpu_ns = proxy_cpu_ns();
	MAP_FOR(slot, image->threads)
		poll_stack(python, (pid_t)slot->key, slot->value);
	image->next_stacks_ns = now_ns + POLLING_SHARE * (proxy_cpu_ns() - cpu_ns);
}

bool python_process_polled_stack(struct python_process *python, const struct event *stored,
				 struct event *out)
{
	struct event event = { .kind = EVENT_STACK,
			       .time_ns = stored->time_ns,
			       .pid = stored->pid,
			       .tid = stored->tid,
			       .stack.moment = PYTHON_AT_WAIT };
	const struct python_polls *polls = &python->image.polls;
	struct interval wait = { stored->time_ns, stored->time_ns };

	if (!python->image.polled_ns)
		return false;
	if (stored->kind == EVENT_SAMPLE) {
		event.stack.moment = PYTHON_AT_SAMPLE;
		event.stack.collecting = python_polled_collecting(polls, event.tid, event.time_ns);
		event.stack.frame = python_polled_stack_near(polls, event.tid, event.time_ns);
	} else if (stored->kind == EVENT_OFF_CPU) {
		wait.start_ns -= stored->off_cpu.blocked_ns + stored->off_cpu.runnable_ns;
	} else if (stored->kind == EVENT_CALL) {
		wait.start_ns -= stored->call.duration_ns;
	} else if (stored->kind == EVENT_SYSCALL) {
		wait.start_ns -= stored->syscall.duration_ns;
	}
	event.stack.duration_ns = wait.end_ns - wait.start_ns;
	if (event.stack.duration_ns)
		event.stack.frame = python_polled_stack_within(polls, event.tid, wait);
	if (event.stack.frame)
		name_if_new(python, event.tid);
	*out = event;
	return event.stack.collecting || event.stack.frame;
}

size_t python_process_calls(struct python_process *python, const struct event *stack,
			    const void *data, struct python_call out[PYTHON_MAX_FRAMES])
{
	return python_stack_calls(&python->image.stacks, data,
				  stack->data_size / sizeof(struct python_frame), stack->time_ns,
				  out);
}

int python_process_module(const struct python_process *python, uint64_t object, uint64_t parent,
			  struct python_module *out)
{
	return python_module_of(python->pid, python->image.build.layout, object, parent, out);
}

bool python_process_has_stacks(const struct python_process *python, uint32_t tid)
{
	return map_find(&python->image.names, tid);
}

uint32_t python_process_stack_of(struct python_process *python, uint32_t tid)
{
	const uint64_t *slot = map_find(&python->image.threads, tid);
	struct python_frame frames[PYTHON_MAX_FRAMES];
	size_t count = slot ? copy_frames(python, *slot, frames) : 0;

	return count ? name_frames(python, frames, count, python->journal->now_ns) : 0;
}

void python_process_end(struct python_process *python)
{
	if (python->image.slot_offset)
		name_threads(python);
	MAP_FOR(slot, python->image.threads) {
		struct event event = { .kind = EVENT_STACK,
				       .time_ns = python->journal->now_ns,
				       .pid = python->pid,
				       .tid = slot->key,
				       .stack.moment = PYTHON_AT_WAIT };
		uint64_t since_ns;

		event.stack.frame = python_process_stack_of(python, event.tid);
		since_ns = event.stack.frame ? waits_since(python, (pid_t)event.tid) : 0;
		if (!since_ns)
			continue;
		event.stack.duration_ns = event.time_ns - since_ns;
		journal_add(python->journal, &event, NULL);
	}
}

void python_process_interpret(struct python_process *python, struct event *event, const void *data)
{
	struct image *image = &python->image;

	switch (event->kind) {
	case EVENT_STACK:
		if (image->is_checked)
			event->stack.frame = name_frames(
				python, data, event->data_size / sizeof(struct python_frame),
				event->time_ns);
		if (event->stack.frame)
			name_if_new(python, event->tid);
		break;
	case EVENT_TASK_EXEC:
		forget_image(python);
		break;
	case EVENT_TASK_EXIT:
		if (map_find(&image->threads, event->tid))
			bpf_map_delete_elem(python->threads_fd, &event->tid);
		map_remove(&image->threads, event->tid);
		map_remove(&image->names, event->tid);
		python_polls_forget(&image->polls, event->tid);
		break;
	case EVENT_SAMPLE:
	case EVENT_OFF_CPU:
	case EVENT_CALL:
		image->stirred_ns = event->time_ns;
		if (!image->slot_offset && event->time_ns >= image->retry_ns)
			look(python);
		if (image->slot_offset && !map_find(&image->threads, event->tid))
			follow_thread(python, (pid_t)event->tid);
		break;
	default:
		break;
	}
}
