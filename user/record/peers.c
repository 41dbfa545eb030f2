#include "user/record/peers.h"

#include <stdio.h>
#include <unistd.h>

#include "analysis/support/text.h"
#include "user/process/descriptors.h"
#include "user/process/sockets.h"
#include "user/record/state.h"

/* Being watched costs a process about as much as the scheduler's probes cost a job. */
#define MAX_PEERS 32
#define MAX_PEER_THREADS 1024
#define MAX_HOPS 4
#define MAX_FOUND 8
#define NOTABLE_WAIT_NS (2 * NS_PER_MS)
#define SEARCH_TURN_NS (2 * NS_PER_MS)
#define FIRST_REST_NS (10 * NS_PER_S)
#define MAX_DOUBLED_REST_NS (3600 * NS_PER_S)

static size_t count_peers(const struct recorder *recorder)
{
	size_t count = 0;

	VEC_FOR(process, recorder->processes)
		count += (*process)->is_peer && !(*process)->gone_ns;
	return count;
}

/* Whatever a watched process starts is watched too, which for init would be everything. */
static bool may_watch(const struct recorder *recorder, pid_t pid)
{
	struct process_status status;

	return pid > 1 && pid != getpid() && count_peers(recorder) < MAX_PEERS &&
	       process_status_read(pid, &status) == 0 && !status.kernel &&
	       status.threads <= MAX_PEER_THREADS && !text_starts_with(status.name, "msprof");
}

static bool join_chain(struct recorder *recorder, const struct process *waiter, pid_t pid)
{
	struct process *process = process_find(recorder, pid);

	if (!process && may_watch(recorder, pid))
		process = process_watch_peer(recorder, pid);
	if (!process || process->gone_ns)
		return false;
	if (process->is_job || process->hops)
		return true;
	process->hops = waiter->is_job ? 1 : waiter->hops + 1;
	/* It may be bound to other CPUs than the job. */
	programs_sample_cpus_of(recorder->programs, pid);
	return true;
}

/* A wait that the device works through delays nothing. */
static bool is_worth_following(const struct recorder *recorder, const struct process *process,
			       uint64_t waited_ns, uint64_t end_ns)
{
	if (waited_ns < NOTABLE_WAIT_NS || recorder->options->skips_cpu)
		return false;
	return process->is_job ? process->activity_ns + NOTABLE_WAIT_NS / 2 <= end_ns
			       : process->hops && process->hops < MAX_HOPS;
}

void peers_saw_wait(struct recorder *recorder, struct process *process, const struct event *wait)
{
	const struct known_thread *waker =
		map_pointer(&recorder->thread_by_tid, wait->off_cpu.waker);
	bool is_doubtful =
		(wait->off_cpu.flags & (OFF_CPU_SOFTIRQ | OFF_CPU_LOOPBACK)) == OFF_CPU_SOFTIRQ;

	if (!waker || !waker->pid || waker->pid == process->pid ||
	    wait->off_cpu.flags & OFF_CPU_NETWORK ||
	    !is_worth_following(recorder, process, wait->off_cpu.blocked_ns, wait->time_ns))
		return;
	/* A packet's softirq may have run on top of a bystander, but hardly twice in a row. */
	if (!is_doubtful || process->doubtful_waker == waker->pid)
		join_chain(recorder, process, waker->pid);
	if (is_doubtful)
		process->doubtful_waker = waker->pid;
}

void peers_saw_child(struct recorder *recorder, struct process *child)
{
	child->is_peer = true;
	child->is_target = false;
	if (count_peers(recorder) > MAX_PEERS)
		programs_unwatch(recorder->programs, child->pid);
}

static void find_other_end(const struct process *process, uint32_t fd, char link[PEER_LINK_SIZE])
{
	char name[DESCRIPTOR_NAME_SIZE];
	enum file_type type =
		fd == NO_FD ? FILE_UNKNOWN : descriptor_describe(process->pid, (int)fd, name);
	uint64_t inode = type == FILE_SOCKET ? socket_look_up(process->pid, name).peer_inode : 0;

	link[0] = '\0';
	if (inode)
		snprintf(link, PEER_LINK_SIZE, "socket:[%llu]", (unsigned long long)inode);
	else if (type == FILE_PIPE)
		snprintf(link, PEER_LINK_SIZE, "%.*s", PEER_LINK_SIZE - 1, name);
}

/* Processes that work together were mostly started together. */
static int farthest_first(const void *a, const void *b, void *own)
{
	pid_t pid = *(const pid_t *)own;

	return COMPARE(abs(*(const pid_t *)b - pid), abs(*(const pid_t *)a - pid));
}

void peers_saw_spin(struct recorder *recorder, struct process *process, const struct event *spin)
{
	struct peer_search *search = &process->peer_search;
	struct process_status status;

	if (spin->time_ns < search->next_ns || search->left.count || search->found >= MAX_FOUND ||
	    !is_worth_following(recorder, process, spin->streak.duration_ns,
				spin->time_ns - spin->streak.ended_ago_ns) ||
	    process_status_read((pid_t)spin->tid, &status) || is_consumer_thread(status.name))
		return;
	search->rest_ns = MAX(2 * MIN(search->rest_ns, MAX_DOUBLED_REST_NS), FIRST_REST_NS);
	search->next_ns = spin->time_ns + search->rest_ns;
	find_other_end(process, spin->streak.file, search->link);
	if (!search->link[0] &&
	    (maps_read_kind(process->pid, MAPS_SHARED_MEMORY, &search->shared_memory) ||
	     !search->shared_memory.mappings.count))
		return;
	list_numbers(&search->left, "/proc");
	if (search->left.count)
		qsort_r(search->left.items, search->left.count, sizeof(pid_t), farthest_first,
			&process->pid);
	journal_check(&recorder->journal, VEC_PUSH(search->left, status.parent));
}

/* Unlike its maps, this is read without taking a lock of the process. */
static bool uses_shared_memory(pid_t pid)
{
	char text[4096];
	const char *line;

	read_text_file(text, sizeof(text), "/proc/%d/status", pid);
	line = strstr(text, "\nRssShmem:");
	return line && strtoull(line + strlen("\nRssShmem:"), NULL, 10);
}

static bool shares_memory(const struct maps *own, pid_t pid)
{
	struct maps other;
	bool found = false;

	if (!uses_shared_memory(pid) || maps_read_kind(pid, MAPS_SHARED_MEMORY, &other))
		return false;
	VEC_FOR(theirs, other.mappings) {
		VEC_FOR(ours, own->mappings)
			found |= ours->inode == theirs->inode && ours->device == theirs->device;
	}
	maps_free(&other);
	return found;
}

static void try_next(struct recorder *recorder, struct process *process)
{
	struct peer_search *search = &process->peer_search;
	pid_t pid = search->left.items[--search->left.count];
	struct event event = {
		.kind = EVENT_PEER, .pid = process->pid, .tid = process->pid, .peer.pid = pid
	};

	if (pid != process->pid &&
	    (search->link[0] ? process_holds(pid, search->link)
			     : shares_memory(&search->shared_memory, pid)) &&
	    join_chain(recorder, process, pid)) {
		journal_add(&recorder->journal, &event, NULL);
		search->found++;
	}
	if (!search->left.count || search->found >= MAX_FOUND || process->gone_ns)
		peer_search_free(search);
}

void peers_search(struct recorder *recorder)
{
	uint64_t until_ns = monotonic_ns() + SEARCH_TURN_NS;
	bool has_more = true;

	/* In turns, so that each gets to its likeliest at once. Finding one adds a process. */
	while (has_more && monotonic_ns() < until_ns) {
		has_more = false;
		for (size_t i = 0; i < recorder->processes.count; i++) {
			if (!recorder->processes.items[i]->peer_search.left.count)
				continue;
			try_next(recorder, recorder->processes.items[i]);
			has_more = true;
		}
	}
}

void peer_search_free(struct peer_search *search)
{
	VEC_FREE(search->left);
	maps_free(&search->shared_memory);
}
