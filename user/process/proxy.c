#include "user/process/proxy.h"

#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user/process/proc_files.h"

/* Longer than a busy disk takes for one read, and short enough for the event buffers. */
#define PATIENCE_MS 500
/* Once something hangs, more is likely to: each rank of a job, for one. */
#define SHORT_PATIENCE_MS 100
#define LONG_PATIENCE_MS 5000
#define LOOK_MS 25
#define COMPLAINT_SIZE 768
#define MAX_COMPLAINTS 16
#define MAX_CPUS 4096

/* Shared with one proxy. The socket carries only the turn, and descriptors. */
struct mailbox {
	ssize_t (*run)(const struct proxy_arguments *arguments);
	size_t output_size;
	bool returns_fd;
	atomic_bool is_answered;
	ssize_t result;
	_Alignas(max_align_t) char input[PROXY_INPUT_SIZE];
	_Alignas(max_align_t) char output[PROXY_OUTPUT_SIZE];
};

struct proxy {
	pid_t pid;
	int socket;
	struct mailbox *mailbox;
	struct resource stuck_on;
};

static struct {
	struct proxy current; /* its pid is 0 while there is none */
	VEC(struct proxy) abandoned;
	unsigned generation;
	uint64_t past_cpu_ns;
	cpu_set_t cpus[MAX_CPUS / CPU_SETSIZE];
	char complaints[MAX_COMPLAINTS][COMPLAINT_SIZE];
	size_t complaint_count;
} proxies;

union descriptor_message {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

static bool pass_turn(int socket, int fd)
{
	union descriptor_message control = { .bytes = { 0 } };
	struct msghdr message = { .msg_iov = &(struct iovec){ "", 1 }, .msg_iovlen = 1 };

	if (fd >= 0) {
		control.header.cmsg_len = CMSG_LEN(sizeof(fd));
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
	}
	return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL)) == 1;
}

static bool take_turn(int socket, int *fd)
{
	union descriptor_message control;
	struct msghdr message = { .msg_iov = &(struct iovec){ &(char){ 0 }, 1 },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };

	*fd = -1;
	if (TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC)) != 1)
		return false;
	if (CMSG_FIRSTHDR(&message))
		memcpy(fd, CMSG_DATA(&control.header), sizeof(*fd));
	return true;
}

void process_isolate(const int *kept, size_t count)
{
	pid_list fds = { 0 };
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	/* Listing them takes a descriptor, and all may be in use. */
	close(STDIN_FILENO);
	list_numbers(&fds, "/proc/self/fd");
	VEC_FOR(fd, fds) {
		size_t i = 0;

		while (i < count && kept[i] != *fd)
			i++;
		if (i == count)
			close(*fd);
	}
	VEC_FREE(fds);
}

_Noreturn static void serve(int socket, struct mailbox *mailbox)
{
	struct proxy_arguments arguments = { .input = mailbox->input, .output = mailbox->output };

	process_isolate(&socket, 1);
	/* A wait for NFS can be ended so, and need not outlast us. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (take_turn(socket, &arguments.lent_fd)) {
		int fd;

		arguments.output_size = mailbox->output_size;
		mailbox->result = mailbox->run(&arguments);
		fd = mailbox->returns_fd ? (int)mailbox->result : -1;
		if (arguments.lent_fd >= 0)
			close(arguments.lent_fd);
		mailbox->is_answered = true;
		pass_turn(socket, fd);
		if (fd >= 0)
			close(fd);
	}
	_exit(EXIT_SUCCESS);
}

/* A child of ours must not talk to our proxy. It starts its own if it needs one. */
static void forget_in_child(void)
{
	if (proxies.current.pid)
		close(proxies.current.socket);
	proxies.current.pid = 0;
	proxies.past_cpu_ns = 0;
	proxies.generation++;
}

static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, forget_in_child);
}

static int start(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct mailbox *mailbox;
	int ends[2], err;
	pid_t pid;

	pthread_once(&once, watch_forks);
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return -errno;
	mailbox = mmap(NULL, sizeof(*mailbox), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		       -1, 0);
	pid = mailbox == MAP_FAILED ? -1 : fork();
	if (pid == 0)
		serve(ends[1], mailbox);
	err = pid < 0 ? -errno : 0;
	close(ends[1]);
	if (err) {
		close(ends[0]);
		if (mailbox != MAP_FAILED)
			munmap(mailbox, sizeof(*mailbox));
		return err;
	}
	proxies.current = (struct proxy){ .pid = pid, .socket = ends[0], .mailbox = mailbox };
	memset(proxies.cpus, 0, sizeof(proxies.cpus));
	return 0;
}

void proxy_prepare(void)
{
	if (!proxies.current.pid)
		start();
}

unsigned proxy_generation(void)
{
	return proxies.generation;
}

uint64_t proxy_cpu_ns(void)
{
	clockid_t clock;

	if (!proxies.current.pid || clock_getcpuclockid(proxies.current.pid, &clock))
		return proxies.past_cpu_ns;
	return proxies.past_cpu_ns + clock_ns(clock);
}

/* It ends by itself once its call returns. */
static void abandon(struct resource resource)
{
	proxies.past_cpu_ns = proxy_cpu_ns();
	close(proxies.current.socket);
	proxies.current.stuck_on = resource;
	if (VEC_PUSH(proxies.abandoned, proxies.current))
		munmap(proxies.current.mailbox, sizeof(struct mailbox));
	proxies.current.pid = 0;
	proxies.generation++;
}

static void reap_abandoned(void)
{
	size_t kept = 0;

	VEC_FOR(proxy, proxies.abandoned) {
		bool is_ours, has_ended;
		pid_t reaped = waitpid(proxy->pid, NULL, WNOHANG);

		/* Of those that we inherited, only the mailbox tells. */
		is_ours = reaped >= 0;
		has_ended =
			is_ours ? reaped > 0 : kill(proxy->pid, 0) || proxy->mailbox->is_answered;
		if (has_ended)
			munmap(proxy->mailbox, sizeof(struct mailbox));
		else
			proxies.abandoned.items[kept++] = *proxy;
	}
	proxies.abandoned.count = kept;
}

/* NULL stands for any resource. */
static bool is_stuck(const struct resource *resource)
{
	VEC_FOR(proxy, proxies.abandoned) {
		if (!proxy->mailbox->is_answered &&
		    (!resource || (proxy->stuck_on.kind == resource->kind &&
				   proxy->stuck_on.id == resource->id)))
			return true;
	}
	return false;
}

static char *new_complaint(void)
{
	proxies.complaint_count = MIN(proxies.complaint_count + 1, MAX_COMPLAINTS);
	return proxies.complaints[proxies.complaint_count - 1];
}

static void complain_of(const struct resource *resource)
{
	char what[COMPLAINT_SIZE / 2];

	if (resource->name)
		snprintf(what, sizeof(what), "%s", resource->name);
	else
		snprintf(what, sizeof(what), "The memory of process %d", (int)resource->id);
	snprintf(new_complaint(), COMPLAINT_SIZE,
		 "%s could not be read in time, as if a mount were hung. Probes, function names "
		 "and Python data that depend on it are missing until it answers. Check the "
		 "job's network and FUSE mounts.",
		 what);
}

const char *proxy_next_complaint(void)
{
	return proxies.complaint_count ? proxies.complaints[--proxies.complaint_count] : NULL;
}

/* We keep off the CPUs on which a job is busy, and so must the proxy. */
static void share_affinity(void)
{
	cpu_set_t cpus[ARRAY_SIZE(proxies.cpus)];

	if (sched_getaffinity(0, sizeof(cpus), cpus) ||
	    CPU_EQUAL_S(sizeof(cpus), cpus, proxies.cpus))
		return;
	memcpy(proxies.cpus, cpus, sizeof(cpus));
	sched_setaffinity(proxies.current.pid, sizeof(cpus), cpus);
}

/* Only the time that it sleeps counts: on a crowded host it may wait long for a CPU. */
static bool await_answer(int patience_ms)
{
	struct pollfd answer = { .fd = proxies.current.socket, .events = POLLIN };
	struct process_status status;

	while (patience_ms > 0) {
		int ready = poll(&answer, 1, LOOK_MS);

		if (ready > 0)
			return true;
		if (!ready && (process_status_read(proxies.current.pid, &status) || !status.runs))
			patience_ms -= LOOK_MS;
	}
	return poll(&answer, 1, 0) > 0;
}

static ssize_t exchange(const struct proxy_call *call)
{
	int patience_ms = call->is_slow	   ? LONG_PATIENCE_MS
			  : is_stuck(NULL) ? SHORT_PATIENCE_MS
					   : PATIENCE_MS;
	struct mailbox *mailbox = proxies.current.mailbox;
	int fd;

	mailbox->run = call->run;
	mailbox->output_size = MIN(call->output_size, PROXY_OUTPUT_SIZE);
	mailbox->returns_fd = call->returns_fd;
	mailbox->is_answered = false;
	memcpy(mailbox->input, call->input, call->input_size);
	if (!pass_turn(proxies.current.socket, call->lent_fd ? *call->lent_fd : -1) ||
	    !await_answer(patience_ms) || !take_turn(proxies.current.socket, &fd)) {
		complain_of(&call->resource);
		abandon(call->resource);
		return -ETIMEDOUT;
	}
	if (mailbox->result >= 0 && call->returns_fd)
		return fd < 0 ? -EMFILE : fd;
	if (mailbox->result > 0 && call->output)
		memcpy(call->output, mailbox->output, mailbox->result);
	return mailbox->result;
}

ssize_t proxy_call(const struct proxy_call *call)
{
	int err;

	if (call->input_size > PROXY_INPUT_SIZE)
		return -E2BIG;
	reap_abandoned();
	if (is_stuck(&call->resource))
		return -ETIMEDOUT;
	err = proxies.current.pid ? 0 : start();
	if (err) {
		snprintf(new_complaint(), COMPLAINT_SIZE,
			 "No process could be started to read the job's files (%s), so probes and "
			 "names are missing. Raise the limits on processes and open files.",
			 strerror(-err));
		return -ETIMEDOUT;
	}
	share_affinity();
	return exchange(call);
}
