#include "user/record/launch.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user/cli/invoker.h"
#include "user/cli/messages.h"

#define SIGNAL_STATUS 128
/* An exec takes milliseconds, but for ever if the program or a folder in PATH is on a hung mount.
 */
#define EXEC_PATIENCE_MS 500

_Noreturn static void run_child(char *const *argv, int gate, int failure)
{
	char go;
	int err;

	if (read(gate, &go, 1) != 1)
		_exit(EXIT_FAILED);
	err = -invoker_become();
	if (!err) {
		execvp(argv[0], argv);
		err = errno;
	}
	_exit(write(failure, &err, sizeof(err)) < 0 ? EXIT_USAGE : EXIT_FAILED);
}

int launch_prepare(char *const *argv, struct launch *launch)
{
	int gate[2], failure[2], err;

	invoker_check_environment("the job");
	if (pipe2(gate, O_CLOEXEC))
		return -errno;
	if (pipe2(failure, O_CLOEXEC)) {
		err = -errno;
		close(gate[0]);
		close(gate[1]);
		return err;
	}
	*launch = (struct launch){
		.pid = fork(), .gate = gate[1], .failure = failure[0], .program = argv[0]
	};
	err = launch->pid < 0 ? -errno : 0;
	if (launch->pid == 0) {
		close(gate[1]);
		run_child(argv, gate[0], failure[1]);
	}
	close(gate[0]);
	close(failure[1]);
	return err;
}

static void close_pipe(int *fd)
{
	close(*fd);
	*fd = -1;
}

static int tell_failure(const struct launch *launch, int err)
{
	if (err == ENOENT && !strchr(launch->program, '/'))
		return fail("cannot run %s: %s; check its name, and that it is in PATH (%s)",
			    launch->program, strerror(err), invoker_variable("PATH") ?: "unset");
	return err ? fail("cannot run %s: %s; check its name, and that the user who ran sudo may "
			  "run it",
			  launch->program, strerror(err))
		   : 0;
}

static int await_exec(struct launch *launch, int patience_ms)
{
	int err = 0;

	if (launch->failure < 0 ||
	    poll(&(struct pollfd){ .fd = launch->failure, .events = POLLIN }, 1, patience_ms) <= 0)
		return 0;
	/* A successful exec closes the pipe with nothing in it. */
	if (read(launch->failure, &err, sizeof(err)) < 0)
		err = errno;
	close_pipe(&launch->failure);
	return tell_failure(launch, err);
}

int launch_release(struct launch *launch)
{
	int err = write(launch->gate, "", 1) == 1 ? 0 : errno;

	close_pipe(&launch->gate);
	return err ? tell_failure(launch, err) : await_exec(launch, EXEC_PATIENCE_MS);
}

int launch_check(struct launch *launch)
{
	return launch->pid > 0 ? await_exec(launch, 0) : 0;
}

void launch_abandon(struct launch *launch)
{
	if (launch->pid <= 0 || launch->gate < 0)
		return;
	close_pipe(&launch->gate);
	close_pipe(&launch->failure);
	waitpid(launch->pid, NULL, 0);
}

bool launch_is_stopped(const struct launch *launch)
{
	siginfo_t stop = { 0 };

	return waitid(P_PID, launch->pid, &stop, WSTOPPED | WNOHANG | WNOWAIT) == 0 && stop.si_pid;
}

int launch_status(struct launch *launch)
{
	int status;

	if (waitpid(launch->pid, &status, WNOHANG) != launch->pid)
		return -1;
	return WIFSIGNALED(status) ? SIGNAL_STATUS + WTERMSIG(status) : WEXITSTATUS(status);
}
