#include "user/record/unfinished.h"

#include "analysis/capture/event_kinds.h"
#include "user/record/state.h"

struct ending {
	struct recorder *recorder;
	uint64_t end_ns;
	struct map stored; /* of a thread and a kind of event */
};

static void store(struct ending *ending, const struct event *event)
{
	struct recorder *recorder = ending->recorder;
	uint64_t key = key_pair(event->tid, event->kind);

	if (map_find(&ending->stored, key))
		return;
	journal_check(&recorder->journal, map_set(&ending->stored, key, 1));
	interpret_event(recorder, event, NULL);
}

static void store_absence(struct ending *ending, struct event event, uint64_t out_ns,
			  uint64_t ready_ns)
{
	ready_ns = MIN(ready_ns, ending->end_ns);
	event.kind = EVENT_OFF_CPU;
	event.time_ns = ending->end_ns;
	event.off_cpu.blocked_ns = ready_ns - out_ns;
	event.off_cpu.runnable_ns = (uint32_t)(event.time_ns - ready_ns);
	event.off_cpu.runnable_high = MIN((event.time_ns - ready_ns) >> 32, UINT8_MAX);
	event.off_cpu.flags |= OFF_CPU_OPEN;
	if (out_ns <= ending->end_ns)
		store(ending, &event);
}

static void close_absence(struct ending *ending, struct event event,
			  const struct thread_state *state)
{
	bool was_woken = state->wake_ns > state->out_ns;
	uint64_t arguments[3];
	long number;

	/* One that has never switched may have been running all along. */
	if (!state->out_ns || (!state->in_ns && !was_woken &&
			       !thread_blocked_in((pid_t)event.tid, &number, arguments)))
		return;
	event.off_cpu.flags = state->wait_flags;
	event.off_cpu.rival = state->preempted ? state->rival : 0;
	event.off_cpu.class = state->preempted ? SYSCALL_NONE : state->syscall;
	event.off_cpu.object = wait_object(event.off_cpu.class, state->syscall_arguments);
	store_absence(ending, event, state->out_ns,
		      state->preempted ? state->out_ns
		      : was_woken      ? state->wake_ns
				       : UINT64_MAX);
}

static void close_streak(struct ending *ending, struct event event, enum event_kind kind,
			 uint64_t first_ns, uint64_t last_ns)
{
	if (!first_ns || last_ns <= first_ns || first_ns > event.time_ns)
		return;
	last_ns = MIN(last_ns, event.time_ns);
	event.kind = kind;
	event.streak.duration_ns = last_ns - first_ns;
	event.streak.ended_ago_ns = event.time_ns - last_ns;
	store(ending, &event);
}

/* Makes `event` the call, up to the event's time. False if the thread is not in it then. */
static bool cut_call(const struct thread_state *state, const struct open_call *call,
		     struct event *event)
{
	/* A call that other sends followed was left by an exception. */
	if (!call->start_ns || call->start_ns > event->time_ns ||
	    state->first_try_ns > call->start_ns + NS_PER_S)
		return false;
	event->kind = EVENT_CALL;
	event->call.id = call->id;
	event->call.flags = CALL_OPEN;
	event->call.duration_ns = event->time_ns - call->start_ns;
	memcpy(event->call.arguments, call->arguments, sizeof(event->call.arguments));
	return true;
}

void unfinished_cut_calls(struct recorder *recorder, pid_t pid, uint64_t calls, uint64_t now_ns)
{
	pid_list tids = { 0 };

	list_numbers(&tids, "/proc/%d/task", pid);
	VEC_FOR(tid, tids) {
		struct event event = { .time_ns = now_ns, .pid = pid, .tid = *tid };
		struct thread_state state;

		if (!programs_thread_state(recorder->programs, *tid, &state))
			continue;
		for (size_t i = 0; i < OPEN_CALLS; i++) {
			if (calls & call_bit(state.calls[i].id) &&
			    cut_call(&state, &state.calls[i], &event)) {
				journal_check(&recorder->journal,
					      merge_add(recorder->merge, &event, NULL));
				break;
			}
		}
	}
	VEC_FREE(tids);
}

static void close_thread(struct ending *ending, pid_t tid)
{
	struct event event = { .time_ns = ending->end_ns, .tid = tid };
	struct thread_state state;

	if (!programs_thread_state(ending->recorder->programs, tid, &state))
		return;
	event.pid = state.pid;
	if (!ending->recorder->options->skips_cpu)
		close_absence(ending, event, &state);
	close_streak(ending, event, EVENT_RING_FULL, state.first_try_ns, state.last_try_ns);
	if (is_spinning(&state)) {
		struct event spin = event;

		spin.streak.file = state.spin_fd;
		spin.streak.kinds = state.spin_kinds;
		close_streak(ending, spin, EVENT_YIELDS, state.first_yield_ns, state.last_yield_ns);
	}
	if (cut_call(&state, &state.calls[0], &event))
		store(ending, &event);
}

/* What ended after the recording, but before its thread's state was read, has left only an event.
 */
static int cut_late(void *context, const struct event *late, const void *data)
{
	struct ending *ending = context;
	uint64_t start_ns = event_reach(late).start_ns;
	struct event event = *late;

	(void)data;
	if (start_ns >= ending->end_ns)
		return 0;
	event.time_ns = ending->end_ns;
	event.data_size = 0;
	if (late->kind == EVENT_OFF_CPU) {
		store_absence(ending, event, start_ns, start_ns + late->off_cpu.blocked_ns);
	} else if (late->kind == EVENT_CALL) {
		event.call.flags |= CALL_OPEN;
		event.call.duration_ns = ending->end_ns - start_ns;
		store(ending, &event);
	} else if (late->kind == EVENT_YIELDS || late->kind == EVENT_RING_FULL) {
		close_streak(ending, event, late->kind, start_ns,
			     start_ns + late->streak.duration_ns);
	}
	return 0;
}

void unfinished_store(struct recorder *recorder, uint64_t end_ns)
{
	struct ending ending = { recorder, end_ns, { 0 } };
	struct journal *journal = &recorder->journal;
	uint64_t watermark_ns = monotonic_ns();
	pid_list tids = { 0 };

	/* Closing one may introduce others. */
	MAP_FOR(slot, recorder->thread_by_tid)
		journal_check(journal, VEC_PUSH(tids, (pid_t)slot->key));
	VEC_FOR(tid, tids)
		close_thread(&ending, *tid);
	journal_check(journal, buffers_drain(recorder->buffers, &watermark_ns));
	journal_check(journal, merge_release(recorder->merge, UINT64_MAX,
					     (struct event_sink){ cut_late, &ending }));
	map_free(&ending.stored);
	VEC_FREE(tids);
}
