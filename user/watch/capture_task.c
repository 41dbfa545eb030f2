#include "user/watch/capture_task.h"

#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user/cli/messages.h"
#include "user/cli/streams.h"
#include "user/cli/suspension.h"

_Noreturn static void run_child(const struct capture_order *order, struct capture_outcome *outcome,
				pid_t parent)
{
	int err;

	prctl(PR_SET_NAME, "msprof-capture");
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (getppid() != parent)
		_exit(EXIT_FAILED);
	/* Else it would keep the monitor's probes in place, and its pipes open. */
	close_inherited(order->steps_pipe);
	if (order->history)
		suspension_allow();
	else
		suspension_limit(order->duration_ns ? monotonic_ns() + order->duration_ns
						    : UINT64_MAX);
	err = capture_order_fill(order, outcome);
	if (!order->history)
		async_close_wait();
	_exit(exit_status_of(err));
}

static void forget(struct capture_task *task)
{
	if (task->outcome != MAP_FAILED)
		munmap(task->outcome, sizeof(*task->outcome));
	*task = (struct capture_task){ 0 };
}

void capture_task_start(struct capture_task *task, const struct capture_order *order,
			struct capture_counts *counts)
{
	pid_t parent = getpid();

	task->trigger = order->trigger;
	task->outcome = mmap(NULL, sizeof(*task->outcome), PROT_READ | PROT_WRITE,
			     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	/* A child that records needs the closers' lock, and gets none of their threads. */
	if (!order->history)
		async_close_wait();
	task->child = task->outcome == MAP_FAILED ? -1 : fork();
	if (!task->child)
		run_child(order, task->outcome, parent);
	if (task->child > 0)
		return;
	warn_user("cannot start a capture: %s; raise the limits on memory and processes",
		  strerror(errno));
	counts->failures++;
	forget(task);
}

bool capture_task_reap(struct capture_task *task, struct capture_counts *counts,
		       struct capture_outcome *outcome)
{
	int status = 0;

	if (!task->child || waitpid(task->child, &status, WNOHANG) == 0)
		return false;
	if (WIFSIGNALED(status))
		warn_user("a capture was killed (%s); if memory ran out, give `watch` more",
			  strsignal(WTERMSIG(status)));
	*outcome = *task->outcome;
	counts->saved[task->trigger] += outcome->is_saved;
	counts->false_alarms += outcome->is_false_alarm;
	counts->failures += status != 0;
	forget(task);
	return true;
}

void capture_task_stop(struct capture_task *task)
{
	if (!task->child)
		return;
	kill(task->child, SIGTERM);
	/* Ctrl-Z stops it with us, and we may have woken alone. */
	kill(task->child, SIGCONT);
	waitpid(task->child, NULL, 0);
	forget(task);
}
