#include "user/export/delivery.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/sockios.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user/cli/invoker.h"
#include "user/cli/messages.h"
#include "user/cli/relay.h"
#include "user/cli/signals.h"
#include "user/cli/streams.h"

/* The job's threads come first. */
#define NICENESS 10
#define PATIENCE_MS 3000
#define CANNOT_RUN 127

/* Messages are counts of cycles, or one of these. */
#define END_OF_CYCLES UINT64_MAX
#define END_WITHOUT_STEPS (UINT64_MAX - 1)

struct courier {
	struct export_request request;
	const char *on_ready;
	const struct step_filter_options *schedule;
	const char *capture;
	char folder[PATH_MAX];
	uint64_t cycle; /* the next */
	bool has_failed;
};

static int describe_cycle(const struct courier *courier, const char *capture, const char *folder)
{
	const struct findings_options *steps = &courier->request.findings;
	char cycle[24], range[48] = "";

	snprintf(cycle, sizeof(cycle), "%" PRIu64, courier->cycle);
	if (steps->selects_steps)
		snprintf(range, sizeof(range), "%" PRId64 "-%" PRId64, steps->first_step,
			 steps->last_step);
	if (setenv("MSPROF_CAPTURE", capture, 1) || setenv("MSPROF_OUTPUT", folder, 1) ||
	    setenv("MSPROF_CYCLE", cycle, 1) || setenv("MSPROF_STEPS", range, 1))
		return -errno;
	return 0;
}

_Noreturn static void become_command(const struct courier *courier)
{
	char capture[PATH_MAX], folder[PATH_MAX];
	int err = realpath(courier->capture, capture) && realpath(courier->folder, folder)
			  ? invoker_become()
			  : -errno;

	if (!err)
		err = describe_cycle(courier, capture, folder);
	signal(SIGPIPE, SIG_DFL);
	signal(SIGXFSZ, SIG_DFL);
	/* The job may be reading our stdin, and stdout is the report's. */
	if (!err && (dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) < 0 ||
		     dup2(STDERR_FILENO, STDOUT_FILENO) < 0 ||
		     execl("/bin/sh", "sh", "-c", courier->on_ready, NULL)))
		err = -errno;
	fail("cannot start --on-ready: %s", strerror(-err));
	_exit(CANNOT_RUN);
}

static int run_command(const struct courier *courier)
{
	pid_t pid = fork();
	int status;

	if (pid == 0)
		become_command(courier);
	if (pid < 0 || waitpid(pid, &status, 0) < 0)
		return -errno;
	if (status)
		warn_user("--on-ready %s %d after cycle %" PRIu64,
			  WIFEXITED(status) ? "ended with status" : "was ended by signal",
			  WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status),
			  courier->cycle);
	return 0;
}

/* Returns false if the capture has nothing of that cycle. */
static bool deliver(struct courier *courier)
{
	struct export_request *request = &courier->request;
	int err = 0;

	if (request->findings.selects_steps)
		step_filter_cycle_steps(courier->schedule, courier->cycle,
					&request->findings.first_step,
					&request->findings.last_step);
	/* With no format, the capture is read only to see whether a last cycle was begun. */
	if (request->formats || (request->findings.selects_steps && !request->is_growing))
		err = export_capture(courier->capture, courier->folder, request);
	if (err == -ERANGE)
		return false;
	if (!err && courier->on_ready)
		err = run_command(courier);
	courier->has_failed |= exit_status_of(err) != EXIT_DONE;
	return !err;
}

static void deliver_until(struct courier *courier, uint64_t message)
{
	struct export_request *request = &courier->request;
	uint64_t repeat = courier->schedule->schedule.repeat;

	request->is_growing = message < END_WITHOUT_STEPS;
	request->findings.selects_steps = message != END_WITHOUT_STEPS;
	if (!request->findings.selects_steps) {
		deliver(courier);
		return;
	}
	/* The last cycle waits for the end, which still adds to what its estimates rest on. */
	if (repeat)
		message = MIN(message, repeat - request->is_growing);
	for (; courier->cycle < message; courier->cycle++) {
		if (!deliver(courier) && !request->is_growing)
			break;
	}
}

_Noreturn static void serve(struct courier *courier, int socket)
{
	uint64_t message = 0;

	/* Above all the gate of a job that we start, which must close when the recorder closes it.
	 */
	close_inherited(socket);
	/* Ctrl-C ends the recording, not what is being done with it. */
	setsid();
	signals_release();
	relay_start();
	setpriority(PRIO_PROCESS, 0, MAX(NICENESS, getpriority(PRIO_PROCESS, 0)));
	while (message < END_WITHOUT_STEPS &&
	       recv(socket, &message, sizeof(message), 0) == sizeof(message))
		deliver_until(courier, message);
	relay_finish(EXIT_DONE);
	_exit(courier->has_failed ? EXIT_FAILED : EXIT_DONE);
}

int delivery_start(const struct delivery_options *options,
		   const struct step_filter_options *schedule, const char *capture,
		   struct delivery *delivery)
{
	struct courier courier = { options->request, options->on_ready, schedule,
				   .capture = capture };
	int sockets[2], err;
	pid_t pid;

	if (!options->request.formats && !options->on_ready)
		return 0;
	if (options->on_ready)
		invoker_check_environment("--on-ready");
	snprintf(courier.folder, sizeof(courier.folder), "%.*s.",
		 (int)(basename(capture) - capture), capture);
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets))
		return -errno;
	pid = fork();
	if (pid == 0)
		serve(&courier, sockets[1]);
	err = pid < 0 ? -errno : 0;
	close(sockets[1]);
	if (err)
		close(sockets[0]);
	else
		*delivery = (struct delivery){ .pid = pid, .socket = sockets[0] };
	return err;
}

static bool announce(const struct delivery *delivery, uint64_t message)
{
	return send(delivery->socket, &message, sizeof(message), MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

void delivery_announce(struct delivery *delivery, uint64_t cycles)
{
	int unread = 0;

	if (!delivery->pid || cycles <= delivery->announced_cycles)
		return;
	/* A later count says all that an earlier one does, and the end must always find room. */
	if (ioctl(delivery->socket, SIOCOUTQ, &unread) == 0 && !unread &&
	    announce(delivery, cycles))
		delivery->announced_cycles = cycles;
}

void delivery_announce_end(struct delivery *delivery, bool kept_steps)
{
	if (delivery->pid)
		announce(delivery, kept_steps ? END_OF_CYCLES : END_WITHOUT_STEPS);
}

int delivery_finish(struct delivery *delivery)
{
	struct pollfd hangup = { .fd = delivery->socket, .events = POLLIN };
	int ready, status = 0;

	if (!delivery->pid)
		return 0;
	shutdown(delivery->socket, SHUT_WR);
	ready = poll(&hangup, 1, PATIENCE_MS);
	if (!ready) {
		progress("Waiting for --export and --on-ready; Ctrl-C leaves them running.");
		ready = poll(&hangup, 1, -1);
	}
	close(delivery->socket);
	if (ready < 0)
		progress("--export and --on-ready go on in pid %d.", delivery->pid);
	else
		waitpid(delivery->pid, &status, 0);
	if (WIFSIGNALED(status))
		return fail("the export was ended by signal %d; run `msprof-bpf export` on the "
			    "capture",
			    WTERMSIG(status));
	return status ? ALREADY_TOLD : 0;
}
