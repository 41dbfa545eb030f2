#include "user/probes/address_locks.h"

#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user/process/proc_files.h"
#include "user/process/proxy.h"

struct use {
	pid_t pid;
	uint64_t file;
};

static VEC(struct use) uses;

/* Reading an address where nothing is mapped takes the lock and touches no page. */
static void pass_lock(pid_t pid)
{
	struct iovec local = { &(char){ 0 }, 1 }, remote = { NULL, 1 };

	process_vm_readv(process_proc_id(pid), &local, 1, &remote, 1, 0);
}

static ssize_t run_pass_lock(const struct proxy_arguments *arguments)
{
	pass_lock(*(const pid_t *)arguments->input);
	return 0;
}

static bool is_locked(pid_t pid)
{
	return proxy_call(&(struct proxy_call){ .run = run_pass_lock,
						.input = &pid,
						.input_size = sizeof(pid),
						.resource = { RESOURCE_LOCKS, pid, NULL } }) != 0;
}

static bool is_using(pid_t pid, uint64_t file)
{
	VEC_FOR(use, uses) {
		if (use->pid == pid && use->file == file)
			return true;
	}
	return false;
}

int address_locks_admit(pid_t pid, uint64_t file_identity)
{
	if (!is_using(pid, file_identity) && VEC_PUSH(uses, (struct use){ pid, file_identity }))
		return -ENOMEM;
	VEC_FOR(use, uses) {
		if (use->file == file_identity && is_locked(use->pid))
			return -ETIMEDOUT;
	}
	return 0;
}

static void list_locked_sharers(pid_t pid, pid_list *locked)
{
	pid_list asked = { 0 };

	VEC_FOR(use, uses) {
		if (!pid_list_has(&asked, use->pid) && is_using(pid, use->file) &&
		    VEC_PUSH(asked, use->pid) == 0 && is_locked(use->pid) &&
		    VEC_PUSH(*locked, use->pid))
			break;
	}
	VEC_FREE(asked);
}

/* Through a grandchild, which nobody has to wait for. */
static void hold_until_unlocked(const pid_list *locked, const fd_list *fds)
{
	pid_t child = fork();

	if (child > 0)
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	if (child)
		return;
	process_isolate(fds->items, fds->count);
	if (fork() == 0) {
		VEC_FOR(pid, *locked)
			pass_lock(*pid);
	}
	_exit(EXIT_SUCCESS);
}

void address_locks_close(pid_t pid, fd_list *fds)
{
	pid_list locked = { 0 };

	if (fds->count)
		list_locked_sharers(pid, &locked);
	if (locked.count)
		hold_until_unlocked(&locked, fds);
	VEC_FREE(locked);
	async_close(fds);
}

void address_locks_forget(pid_t pid)
{
	size_t kept = 0;

	/* One that is stuck is still in the way of the others. */
	if (!uses.count || is_locked(pid))
		return;
	VEC_FOR(use, uses) {
		if (use->pid != pid)
			uses.items[kept++] = *use;
	}
	uses.count = kept;
}
