#include "analysis/capture/event_kinds.h"
#include "user/python/process.h"
#include "user/record/state.h"

#define MOST_STACKS 10000
#define STACK_WORTHY_NS (200 * NS_PER_US)
#define NOTABLE_WAIT_NS NS_PER_MS
/* As the probes have them. */
#define LONGEST_NAP_NS (300 * NS_PER_US)
#define SPIN_PAUSE_NS (500 * NS_PER_US)
#define SPIN_REPORT_NS (20 * NS_PER_MS)

/* How often a stack was sampled or slept at, and how often that was in a spin. */
union spin_odds {
	struct {
		uint16_t samples, spins;
		uint8_t kinds;
	};
	uint64_t value;
};

union file_value {
	struct wait_file file;
	uint64_t value;
};

static void remember(struct recorder *recorder, struct map *map, uint64_t key, uint64_t value)
{
	if (map->count >= MOST_STACKS)
		map_free(map);
	journal_check(&recorder->journal, map_set(map, key, value));
}

static struct light_thread *thread_of(const struct recorder *recorder, const struct event *event)
{
	struct known_thread *thread = map_pointer(&recorder->thread_by_tid, event->tid);

	return thread ? &thread->light : NULL;
}

static void keep_crossing_stack(struct recorder *recorder, struct process *process, pid_t tid,
				struct light_thread *thread)
{
	struct thread_state before, after;
	uint32_t stack;

	if (!programs_thread_state(recorder->programs, tid, &before) || !before.out_ns ||
	    before.preempted || before.out_ns == thread->crossing_ns)
		return;
	stack = python_process_stack_of(process->python, tid);
	/* It may have moved on before its stack was read. */
	if (!programs_thread_state(recorder->programs, tid, &after) ||
	    after.out_ns != before.out_ns)
		return;
	thread->crossing_ns = before.out_ns;
	thread->crossing_stack = stack;
}

void light_waits_keep_stacks(struct recorder *recorder)
{
	MAP_FOR(slot, recorder->thread_by_tid) {
		struct known_thread *thread = map_pointer(&recorder->thread_by_tid, slot->key);
		struct process *process = thread ? process_find(recorder, thread->pid) : NULL;

		if (process && process->python && !process->gone_ns &&
		    python_process_has_stacks(process->python, (uint32_t)slot->key))
			keep_crossing_stack(recorder, process, (pid_t)slot->key, &thread->light);
	}
}

void light_waits_begin(struct process *process)
{
	MAP_FOR(slot, process->light_waits.passing_fds)
		file_closed(process, (uint32_t)slot->key);
}

static void store_spin(struct recorder *recorder, const struct event *now, struct interval spin,
		       uint8_t kinds, uint32_t fd)
{
	struct event event = { now->time_ns, now->pid, now->tid, .kind = EVENT_YIELDS };

	if (spin.start_ns >= spin.end_ns || spin.end_ns > now->time_ns)
		return;
	event.streak.duration_ns = spin.end_ns - spin.start_ns;
	event.streak.ended_ago_ns = now->time_ns - spin.end_ns;
	event.streak.kinds = kinds;
	event.streak.file = fd;
	interpret_event(recorder, &event, NULL);
}

static bool polls(uint8_t class)
{
	return class >= SYSCALL_POLL && class <= SYSCALL_EPOLL;
}

static void count_spins(struct recorder *recorder, struct process *process, uint32_t stack,
			unsigned samples, unsigned spins, uint8_t kinds)
{
	struct map *known = &process->light_waits.spins;
	union spin_odds odds = { .value = map_get(known, stack) };

	if (!stack)
		return;
	if (MAX(odds.samples, odds.spins) > UINT16_MAX / 2) {
		odds.samples /= 2;
		odds.spins /= 2;
	}
	odds.samples += samples;
	odds.spins += spins;
	odds.kinds |= kinds;
	remember(recorder, known, stack, odds.value);
}

/* As SPIN_*; 0 unless that stack was mostly in a spin. */
static uint8_t spin_at(const struct process *process, uint32_t stack)
{
	union spin_odds odds = { .value = map_get(&process->light_waits.spins, stack) };

	return 2 * odds.spins > odds.samples ? odds.kinds : 0;
}

static uint32_t polled_fd(const struct light_thread *thread, uint8_t kinds)
{
	return kinds & SPIN_POLLS && thread->spin_fd ? thread->spin_fd - 1 : NO_FD;
}

/* Most of a spin in Python is spent outside its system call. */
static uint8_t spin_of_sample(const struct process *process, const struct light_thread *thread)
{
	uint8_t kinds = spin_at(process, thread->sample_stack);

	if (kinds)
		return kinds;
	if (thread->sample_class == SYSCALL_YIELD)
		return SPIN_YIELDS;
	return polls(thread->sample_class) && polls(thread->earlier_class) ? SPIN_POLLS : 0;
}

/* Only the next sample shows for how long the last one speaks. */
static void take_sample(struct recorder *recorder, struct process *process,
			struct light_thread *thread, const struct event *sample)
{
	uint64_t reach_ns = NS_PER_S / recorder->sample_hz / 2, last_ns = thread->sample_ns;
	bool is_next = sample->time_ns - last_ns < 3 * reach_ns;
	struct interval spin = { last_ns - thread->spun_ns < 2 * reach_ns ? thread->spun_ns
									  : last_ns - reach_ns,
				 last_ns + (is_next ? (sample->time_ns - last_ns) / 2 : reach_ns) };
	uint8_t kinds = spin_of_sample(process, thread);

	if (!bursts_lack_syscalls(recorder, last_ns)) {
		count_spins(recorder, process, thread->sample_stack, 1, 0, 0);
	} else if (kinds) {
		count_spins(recorder, process, thread->sample_stack, 0, thread->sample_class != 0,
			    kinds);
		store_spin(recorder, sample, spin, kinds, polled_fd(thread, kinds));
		thread->spun_ns = spin.end_ns;
	}
	thread->earlier_class = is_next ? thread->sample_class : 0;
	thread->sample_ns = sample->time_ns;
	thread->sample_class = sample->sample.class;
	thread->sample_stack = 0;
}

static void learn_spin(struct recorder *recorder, struct process *process,
		       struct light_thread *thread, const struct event *spin)
{
	uint64_t end_ns = spin->time_ns - spin->streak.ended_ago_ns;

	if (spin->streak.kinds & SPIN_POLLS)
		thread->spin_fd = spin->streak.file + 1;
	for (size_t i = 0; i < RECENT_SAMPLES; i++) {
		if (end_ns - thread->recent[i].time_ns < spin->streak.duration_ns)
			count_spins(recorder, process, thread->recent[i].stack, 0, 1,
				    spin->streak.kinds);
	}
	if (end_ns - thread->sleeps.last_ns < spin->streak.duration_ns)
		count_spins(recorder, process, thread->sleeps.stack, 0, thread->sleeps.count,
			    spin->streak.kinds);
	thread->sleeps.count = 0;
}

/* A loop that sleeps between its polls is hardly ever sampled, so its sleeps stand in. */
static void learn_sleep(struct recorder *recorder, struct process *process,
			struct light_thread *thread, const struct event *stack)
{
	if (thread->sleeps.stack != stack->stack.frame)
		thread->sleeps.count = 0;
	thread->sleeps.stack = stack->stack.frame;
	thread->sleeps.last_ns = event_reach(stack).start_ns;
	thread->sleeps.count += thread->sleeps.count < UINT8_MAX;
	count_spins(recorder, process, stack->stack.frame, 1, 0, 0);
}

static void take_sleep(struct recorder *recorder, const struct process *process,
		       struct light_thread *thread, const struct event *sleep)
{
	struct interval spin = event_reach(sleep);
	uint8_t kinds = thread->wait_ns == spin.start_ns ? spin_at(process, thread->wait_stack) : 0;

	if (!(kinds & SPIN_POLLS))
		return;
	if (spin.start_ns < thread->spun_ns + SPIN_PAUSE_NS)
		spin.start_ns = thread->spun_ns;
	store_spin(recorder, sleep, spin, kinds, polled_fd(thread, kinds));
	thread->spun_ns = spin.end_ns;
}

static void count_nap(struct recorder *recorder, struct light_thread *thread,
		      const struct event *event)
{
	struct interval reach = event_reach(event), *naps = &thread->naps;
	bool is_nap = event->kind == EVENT_OFF_CPU && event->off_cpu.class == SYSCALL_SLEEP &&
		      event->off_cpu.blocked_ns < LONGEST_NAP_NS;
	bool has_ended = reach.start_ns > naps->end_ns + SPIN_PAUSE_NS;

	if (has_ended || naps->end_ns > naps->start_ns + SPIN_REPORT_NS) {
		if (thread->nap_count >= LEAST_SPINS)
			store_spin(recorder, event, *naps, SPIN_NAPS, NO_FD);
		naps->start_ns = naps->end_ns;
		thread->nap_count = has_ended ? 0 : thread->nap_count;
	}
	if (is_nap)
		*naps = (struct interval){ thread->nap_count++ ? naps->start_ns : reach.start_ns,
					   reach.end_ns };
}

static bool has_file(uint8_t class, uint64_t object)
{
	return class != SYSCALL_FUTEX && class != SYSCALL_IOCTL && (uint32_t)object != NO_FD;
}

/* While the thread still waits, its descriptor is still that file's. */
static void name_while_open(struct recorder *recorder, struct process *process,
			    struct light_thread *thread, const struct event *stack)
{
	struct thread_state state;
	uint32_t fd;

	if (!programs_thread_state(recorder->programs, (pid_t)stack->tid, &state) ||
	    state.out_ns != stack->time_ns)
		return;
	fd = (uint32_t)wait_object(state.syscall, state.syscall_arguments);
	if (!has_file(state.syscall, fd))
		return;
	if (light_waits_doubt_fd(recorder, process, fd, stack->time_ns))
		file_closed(process, fd);
	thread->wait_file.name =
		describe_file(recorder, process, fd, NOTABLE_WAIT_NS, &thread->wait_file.type);
	thread->wait_file.role = file_role(process, fd, stack->time_ns);
	thread->wait_file.flags = file_peer_flag(process, fd);
	thread->wait_file.is_known =
		programs_thread_state(recorder->programs, (pid_t)stack->tid, &state) &&
		state.out_ns == stack->time_ns;
}

static void take_stack(struct recorder *recorder, struct process *process,
		       struct light_thread *thread, const struct event *stack)
{
	if (stack->stack.moment == PYTHON_AT_SAMPLE) {
		size_t slot = thread->recent_count++ % RECENT_SAMPLES;

		thread->recent[slot].time_ns = stack->time_ns;
		thread->recent[slot].stack = thread->sample_stack = stack->stack.frame;
	} else if (stack->stack.moment == PYTHON_BEFORE_WAIT) {
		thread->wait_ns = stack->time_ns;
		thread->wait_stack = stack->stack.frame;
		thread->wait_file.is_known = false;
		name_while_open(recorder, process, thread, stack);
	} else if (thread->has_slept && stack->stack.moment == PYTHON_AT_WAIT) {
		learn_sleep(recorder, process, thread, stack);
	} else if (thread->wait_file.is_known && !thread->wait_stack && stack->stack.frame &&
		   thread->wait_ns + stack->stack.duration_ns >= stack->time_ns) {
		remember(recorder, &process->light_waits.files,
			 key_pair(thread->wait_class, stack->stack.frame),
			 (union file_value){ thread->wait_file }.value);
	}
}

void light_waits_take(struct recorder *recorder, struct process *process, const struct event *event)
{
	struct light_thread *thread;

	if (event->kind == EVENT_FILE_OPEN || event->kind == EVENT_FILE_CLOSE ||
	    event->kind == EVENT_SOCKET)
		remember(recorder, &process->light_waits.passing_fds, event->file.fd, true);
	if (event->kind != EVENT_SAMPLE && event->kind != EVENT_STACK &&
	    event->kind != EVENT_YIELDS && event->kind != EVENT_OFF_CPU)
		return;
	thread = thread_of(recorder, event);
	if (!thread)
		return;
	if (event->kind == EVENT_SAMPLE)
		take_sample(recorder, process, thread, event);
	if (event->kind == EVENT_OFF_CPU && event->off_cpu.blocked_ns) {
		thread->has_slept = event->off_cpu.class == SYSCALL_SLEEP;
		if (thread->has_slept && bursts_lack_syscalls(recorder, event->time_ns))
			take_sleep(recorder, process, thread, event);
	}
	if (event->kind == EVENT_STACK)
		take_stack(recorder, process, thread, event);
	else if (event->kind != EVENT_YIELDS && bursts_lack_syscalls(recorder, event->time_ns))
		count_nap(recorder, thread, event);
	else if (event->kind == EVENT_YIELDS &&
		 !bursts_lack_syscalls(recorder, event_reach(event).start_ns + 1))
		learn_spin(recorder, process, thread, event);
}

bool light_waits_doubt_fd(const struct recorder *recorder, const struct process *process,
			  uint32_t fd, uint64_t time_ns)
{
	return bursts_lack_syscalls(recorder, time_ns) &&
	       map_find(&process->light_waits.passing_fds, fd);
}

void light_waits_name(struct recorder *recorder, struct process *process, struct event *wait,
		      uint32_t fd)
{
	struct light_thread *thread = thread_of(recorder, wait);
	union file_value learnt;

	if (!thread || !has_file(wait->off_cpu.class, fd))
		return;
	if (thread->wait_ns != event_reach(wait).start_ns) {
		thread->wait_ns = wait->time_ns;
		thread->wait_stack = 0;
		thread->wait_class = wait->off_cpu.class;
		thread->wait_file =
			(struct wait_file){ (uint32_t)wait->off_cpu.object, wait->off_cpu.file_type,
					    wait->off_cpu.object >> 32,
					    wait->off_cpu.flags &
						    (OFF_CPU_LOOPBACK | OFF_CPU_NETWORK),
					    !bursts_lack_syscalls(recorder, wait->time_ns) };
		return;
	}
	learnt.value = map_get(&process->light_waits.files,
			       key_pair(wait->off_cpu.class, thread->wait_stack));
	/* A path may be new each time, but only a burst shows that a connection is. */
	if (thread->wait_file.is_known &&
	    (thread->wait_file.type == FILE_REGULAR || !learnt.file.is_known))
		learnt.file = thread->wait_file;
	else if (wait->off_cpu.file_type || !learnt.file.is_known)
		return;
	wait->off_cpu.object = key_pair(learnt.file.role, learnt.file.name);
	wait->off_cpu.file_type = learnt.file.type;
	wait->off_cpu.flags |= learnt.file.flags;
}

void light_waits_add_stack(struct recorder *recorder, const struct event *wait)
{
	const struct light_thread *thread = thread_of(recorder, wait);
	struct event stack = { wait->time_ns, wait->pid, wait->tid, .kind = EVENT_STACK };
	uint64_t start_ns = event_reach(wait).start_ns;

	if (thread && thread->wait_ns == start_ns)
		stack.stack.frame = thread->wait_stack;
	if (thread && thread->crossing_ns == start_ns && !stack.stack.frame)
		stack.stack.frame = thread->crossing_stack;
	stack.stack.duration_ns = wait->time_ns - start_ns;
	if (!stack.stack.frame || stack.stack.duration_ns < STACK_WORTHY_NS)
		return;
	stack.stack.moment = PYTHON_AT_WAIT;
	journal_add(&recorder->journal, &stack, NULL);
}

void light_waits_free(struct light_waits *waits)
{
	map_free(&waits->passing_fds);
	map_free(&waits->files);
	map_free(&waits->spins);
}
