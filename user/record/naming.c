/*
 * A task has no name, only its kernel's address. The name probe doubles the cost of a launch, so
 * it stays only while it teaches something: which name goes with an address, or a task's name
 * where there is no address.
 */
#include "user/record/state.h"

#define SETTLE_NS (300 * NS_PER_MS)
/* Below this many tasks a second, the probe costs too little to be worth dropping. */
#define CHEAP_RATE 2000
/* How long to wait for a kernel that was seen without the probe to come round again. */
#define PATIENCE_NS (20 * NS_PER_S)
#define MAX_ADDRESSES 200000

void naming_called(struct recorder *recorder, struct process *process, pid_t tid, const char *name)
{
	struct journal *journal = &recorder->journal;

	if (!process->naming.dropped)
		journal_check(journal, map_set(&process->naming.latest, tid,
					       (uint64_t)journal_text(journal, name) << 1));
}

static void has_news(struct recorder *recorder, struct naming *naming)
{
	naming->news_ns = recorder->journal.now_ns;
	naming->sends_since_news = 0;
	naming->wanted = true;
}

static void learn(struct recorder *recorder, struct process *process, uint64_t address,
		  uint32_t name, bool is_first)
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
	/* A later task may be from an operator that bypasses the probe, so it renames nothing. */
	if (!name || *stored == name || (*stored && !is_first) ||
	    map_find(&naming->pairs, hash_mix(address, name)))
		return;
	if (!*stored) {
		*stored = name;
		naming->awaited -= naming->awaited > 0;
	}
	journal_check(&recorder->journal, map_set(&naming->pairs, hash_mix(address, name), 1));
	journal_add(&recorder->journal, &event, NULL);
	has_news(recorder, naming);
}

void naming_sent(struct recorder *recorder, struct process *process, struct event *send)
{
	struct task task = task_decode(send->send.chip, send->send.header, send->send.subtype,
				       send->send.address);
	struct naming *naming = &process->naming;
	uint64_t *latest = map_find(&naming->latest, send->tid);
	uint32_t name = latest ? *latest >> 1 : 0;
	bool is_first = latest && !(*latest & 1);

	naming->sends_since_news++;
	if (task.class != TASK_KERNEL)
		return;
	if (latest)
		*latest |= 1;
	if (task.address) {
		learn(recorder, process, task.address, name, is_first);
		return;
	}
	send->send.name = name;
	naming->tells_tasks_apart = true;
	has_news(recorder, naming);
}

void naming_update(struct recorder *recorder, struct process *process)
{
	struct naming *naming = &process->naming;
	uint64_t quiet_ns = recorder->journal.now_ns - naming->news_ns;

	if (!process->placement.symbols[GROUP_NAMES] || naming->is_shed)
		return;
	if (naming->dropped && naming->wanted) {
		naming->dropped = false;
		journal_check(
			&recorder->journal,
			placement_restore(&process->placement, recorder->programs, GROUP_NAMES));
	} else if (!naming->dropped && naming->news_ns &&
		   quiet_ns > (naming->awaited ? PATIENCE_NS : SETTLE_NS) &&
		   naming->sends_since_news * NS_PER_S > CHEAP_RATE * quiet_ns) {
		naming_drop(process);
	}
}

void naming_drop(struct process *process)
{
	struct naming *naming = &process->naming;

	/* At once, or the last name would be given to all later tasks. */
	map_free(&naming->latest);
	naming->dropped = true;
	naming->wanted = false;
	naming->awaited = 0;
	placement_remove(&process->placement, GROUP_NAMES);
}

void naming_free(struct naming *naming)
{
	map_free(&naming->names);
	map_free(&naming->pairs);
	map_free(&naming->latest);
}
