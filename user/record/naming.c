/*
 * A task has no name, only its kernel's address. The name probes treble the cost of a launch, so
 * they stay only while they teach something: which name goes with an address, or a task's name
 * where there is no address.
 */
#include "user/record/state.h"

#define SETTLE_NS (300 * NS_PER_MS)
/* Below this many tasks a second, the probe costs too little to be worth dropping. */
#define CHEAP_RATE 2000
/* How long to wait for a kernel that was seen without the probe to come round again. */
#define PATIENCE_NS (20 * NS_PER_S)
#define MAX_ADDRESSES 200000
/* It was launched outside any operator, as Triton's kernels are. */
#define NAMELESS UINT32_MAX

/* The operator that a thread is launching. */
struct launch {
	uint32_t name; /* 0: none */
	bool has_kernel;
	bool has_end; /* a probe will tell it; otherwise only the first kernel is surely its own */
};

_Static_assert(sizeof(struct launch) == sizeof(uint64_t), "it is a map's value");

static const char *generated_name(struct recorder *recorder, const struct event *call)
{
	const char *function, *library;

	/* The call may be its function's last instruction. */
	symbolizer_user(recorder->symbolizer, (pid_t)call->pid, call->operator_call.caller - 1,
			&function, &library);
	return function && is_generated_operator(function) ? function : "";
}

void naming_called(struct recorder *recorder, struct process *process, const struct event *call,
		   const char *name)
{
	enum operator_moment moment = call->operator_call.moment;
	struct naming *naming = &process->naming;
	struct launch launch, before;
	uint64_t *latest;

	if (naming->dropped)
		return;
	latest = map_insert(&naming->latest, call->tid);
	if (!latest) {
		journal_check(&recorder->journal, -ENOMEM);
		return;
	}
	memcpy(&before, latest, sizeof(before));
	naming->calls++;
	naming->sees_executors |= moment == OPERATOR_EXECUTED;
	if (moment == OPERATOR_GENERATED)
		name = generated_name(recorder, call);
	launch = (struct launch){ .name = journal_lasting_text(&recorder->journal, name),
				  .has_end = moment != OPERATOR_NAMED || naming->sees_executors };
	/* An aclnn call may only wrap a generated operator that is not exported. */
	if (moment == OPERATOR_GENERATED && !launch.name && !before.has_kernel &&
	    naming->sees_executors)
		launch.name = before.name;
	memcpy(latest, &launch, sizeof(launch));
	deep_saw_call(recorder, process, call, launch.name);
}

/* The name of a kernel that a thread sends now, NAMELESS, or 0 if the probes cannot say. */
static uint32_t take_name(struct naming *naming, pid_t tid)
{
	uint64_t *latest = map_find(&naming->latest, tid);
	struct launch launch;
	uint32_t name;

	if (!latest)
		return 0;
	memcpy(&launch, latest, sizeof(launch));
	name = launch.has_end || !launch.has_kernel ? launch.name : 0;
	launch.has_kernel = true;
	memcpy(latest, &launch, sizeof(launch));
	/* During the first launch, it is yet to be seen whether its end will be told. */
	return name || naming->calls == 1 ? name : NAMELESS;
}

static void has_news(struct recorder *recorder, struct naming *naming)
{
	naming->news_ns = recorder->journal.now_ns;
	naming->sends_since_news = 0;
	naming->wanted = true;
}

static void learn(struct recorder *recorder, struct process *process, uint64_t address,
		  uint32_t name)
{
	struct event event = { .kind = EVENT_OPERATOR,
			       .pid = process->pid,
			       .operator_name = { address, name } };
	struct naming *naming = &process->naming;
	size_t known = naming->names.count;
	uint64_t *stored = known < MAX_ADDRESSES ? map_insert(&naming->names, address) : NULL;

	if (!stored)
		return;
	if (naming->names.count > known) {
		naming->awaited++;
		has_news(recorder, naming);
	}
	if (name && !*stored)
		naming->awaited -= naming->awaited > 0;
	if (name && (!*stored || *stored == NAMELESS))
		*stored = name;
	if (!name || name == NAMELESS || map_find(&naming->pairs, hash_mix(address, name)))
		return;
	journal_check(&recorder->journal, map_set(&naming->pairs, hash_mix(address, name), 1));
	journal_add(&recorder->journal, &event, NULL);
	has_news(recorder, naming);
}

void naming_sent(struct recorder *recorder, struct process *process, struct event *send)
{
	struct task task = task_decode(send->send.chip, send->send.header, send->send.subtype,
				       send->send.address);
	struct naming *naming = &process->naming;
	uint32_t name;

	naming->sends_since_news++;
	if (task.class != TASK_KERNEL)
		return;
	name = take_name(naming, (pid_t)send->tid);
	deep_saw_kernel(recorder, process, send, name == NAMELESS ? 0 : name);
	if (task.address) {
		learn(recorder, process, task.address, name);
	} else if (name == NAMELESS) {
		naming->has_bare_tasks = true;
	} else if (name || naming->tells_tasks_apart || !naming->has_bare_tasks) {
		send->send.name = name;
		naming->tells_tasks_apart |= name != 0;
		has_news(recorder, naming);
	}
}

static void drop(struct process *process)
{
	struct naming *naming = &process->naming;

	/* At once, or the last name would be given to all later tasks. */
	map_free(&naming->latest);
	naming->dropped = true;
	naming->wanted = false;
	naming->awaited = 0;
	placement_remove(&process->placement, GROUP_NAMES);
}

void naming_update(struct recorder *recorder, struct process *process)
{
	struct naming *naming = &process->naming;
	uint64_t quiet_ns = recorder->journal.now_ns - naming->news_ns;

	if (!process->placement.symbols[GROUP_NAMES] || process->budget.is_light ||
	    deep_is_on(&process->deep))
		return;
	if (naming->dropped && naming->wanted) {
		naming->dropped = false;
		journal_check(&recorder->journal,
			      placement_restore(&process->placement, recorder->programs,
						&recorder->options->plan, 1U << GROUP_NAMES));
	} else if (!naming->dropped && naming->news_ns &&
		   quiet_ns > (naming->awaited ? PATIENCE_NS : SETTLE_NS) &&
		   naming->sends_since_news * NS_PER_S > CHEAP_RATE * quiet_ns) {
		drop(process);
	}
}

void naming_rest(struct process *process)
{
	bool is_wanted = process->naming.wanted || process->naming.tells_tasks_apart;

	drop(process);
	process->naming.wanted = is_wanted;
}

void naming_free(struct naming *naming)
{
	map_free(&naming->names);
	map_free(&naming->pairs);
	map_free(&naming->latest);
}
