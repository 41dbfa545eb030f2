#include "user/counters/helper.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analysis/support/text.h"
#include "analysis/support/vec.h"

/* Seconds of the fullest channel, so that a busy recorder does not make the helper wait. */
#define SOCKET_BYTES (32 << 20)
#define LIBRARY_PATH "LD_LIBRARY_PATH"
/* A process closes its files a moment before it can be waited for. */
#define EXIT_TRIES 20

struct helper {
	pid_t pid; /* 0 once it is reaped */
	int socket;
	struct helper_board *board;
	bool opens_channels;
};

typedef VEC(char *) text_list;

/* The vendor's libraries find each other through a variable that sudo drops. */
static int make_environment(const char *root, text_list *environment)
{
	const char *inherited = getenv(LIBRARY_PATH) ?: "";
	char *path;

	if (VEC_RESERVE(*environment, 1) ||
	    asprintf(&path, LIBRARY_PATH "=%s/" VENDOR_FOLDER ":%s/" VENDOR_COMMON_FOLDER "%s%s",
		     root, root, *inherited ? ":" : "", inherited) < 0)
		return -ENOMEM;
	environment->items[environment->count++] = path;
	for (char **variable = environ; *variable; variable++) {
		if (!text_starts_with(*variable, LIBRARY_PATH "=") &&
		    VEC_PUSH(*environment, *variable))
			return -ENOMEM;
	}
	return VEC_PUSH(*environment, NULL);
}

/* In a session of its own, Ctrl-C reaches it only through us, after the last events. */
static int spawn(struct helper *helper, int socket, int board)
{
	char *arguments[] = { HELPER_NAME, HELPER_COMMAND, NULL };
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	text_list environment = { 0 };
	int err = make_environment(helper->board->orders.root, &environment);

	posix_spawn_file_actions_init(&files);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
	if (!err &&
	    (posix_spawn_file_actions_adddup2(&files, socket, HELPER_SOCKET_FD) ||
	     posix_spawn_file_actions_adddup2(&files, board, HELPER_BOARD_FD) ||
	     posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0) ||
	     posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO)))
		err = -ENOMEM;
	if (!err)
		err = -posix_spawn(&helper->pid, "/proc/self/exe", &files, &attributes, arguments,
				   environment.items);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&files);
	if (environment.count)
		free(environment.items[0]);
	VEC_FREE(environment);
	return err;
}

static int share_board(struct helper *helper, const struct helper_orders *orders, int fd)
{
	void *board;

	if (fd < 0 || ftruncate(fd, sizeof(*helper->board)))
		return -errno;
	board = mmap(NULL, sizeof(*helper->board), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (board == MAP_FAILED)
		return -errno;
	helper->board = board;
	helper->board->orders = *orders;
	return 0;
}

int helper_start(const struct helper_orders *orders, struct helper **out)
{
	struct helper *helper;
	int ends[2], board, err;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return -errno;
	setsockopt(ends[1], SOL_SOCKET, SO_SNDBUFFORCE, &(int){ SOCKET_BYTES }, sizeof(int));
	helper = calloc(1, sizeof(*helper));
	if (!helper) {
		close(ends[0]);
		close(ends[1]);
		return -ENOMEM;
	}
	helper->socket = ends[0];
	helper->opens_channels = orders->opens_channels;
	board = memfd_create(HELPER_NAME, MFD_CLOEXEC);
	err = share_board(helper, orders, board);
	if (helper->board)
		err = spawn(helper, ends[1], board);
	if (board >= 0)
		close(board);
	close(ends[1]);
	if (err)
		helper_free(helper);
	else
		*out = helper;
	return err;
}

void helper_ask_for_device(struct helper *helper, uint16_t device)
{
	send(helper->socket, &device, sizeof(device), MSG_DONTWAIT | MSG_NOSIGNAL);
}

void helper_ask_to_stop(struct helper *helper)
{
	shutdown(helper->socket, SHUT_WR);
}

int helper_receive(struct helper *helper, uint64_t deadline_ns, struct helper_packet *packet)
{
	struct iovec parts[] = { { &packet->record, sizeof(packet->record) },
				 { packet->data, MAX_PACKET_DATA } };

	for (;;) {
		struct msghdr message = { .msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts) };
		ssize_t size = recvmsg(helper->socket, &message, MSG_DONTWAIT);
		uint64_t now_ns;

		if (size >= (ssize_t)sizeof(packet->record)) {
			packet->size = size - sizeof(packet->record);
			packet->data[packet->size] = '\0';
			return 1;
		}
		/* A helper that left a request unread reports a reset ahead of its last packets. */
		if (size < 0 && errno == ECONNRESET)
			continue;
		if (size >= 0 || errno != EAGAIN)
			return -EPIPE;
		now_ns = monotonic_ns();
		if (now_ns >= deadline_ns)
			return 0;
		poll(&(struct pollfd){ .fd = helper->socket, .events = POLLIN }, 1,
		     (int)((deadline_ns - now_ns) / NS_PER_MS) + 1);
	}
}

/* The open call that faulted, else the newest or the oldest. With none, `since_ns` is 0. */
static void find_open_call(const struct helper *helper, bool newest, struct vendor_call *found)
{
	found->since_ns = 0;
	for (size_t i = 0; i < ARRAY_SIZE(helper->board->calls); i++) {
		const struct vendor_call *call = &helper->board->calls[i];
		uint64_t since_ns = call->since_ns;

		if (!since_ns || (!call->has_faulted && found->since_ns &&
				  newest != (since_ns > found->since_ns)))
			continue;
		snprintf(found->name, sizeof(found->name), "%.*s", (int)sizeof(call->name) - 1,
			 call->name);
		found->since_ns = since_ns;
		if (call->has_faulted)
			return;
	}
}

bool helper_is_stuck(const struct helper *helper, uint64_t patience_ns, char why[VENDOR_TEXT_SIZE])
{
	struct vendor_call call;

	find_open_call(helper, false, &call);
	if (!call.since_ns || call.since_ns + patience_ns > monotonic_ns())
		return false;
	snprintf(why, VENDOR_TEXT_SIZE, "%s blocked and did not return", call.name);
	return true;
}

bool helper_has_crashed(struct helper *helper, char why[VENDOR_TEXT_SIZE])
{
	struct vendor_call call;
	int status = 0;

	find_open_call(helper, true, &call);
	for (int try = 0; helper->pid && try < EXIT_TRIES; try++) {
		if (waitpid(helper->pid, &status, WNOHANG))
			helper->pid = 0;
		else
			poll(NULL, 0, 1);
	}
	if (!call.since_ns && !status)
		return false;
	snprintf(why, VENDOR_TEXT_SIZE, "%s crashed (%s)",
		 call.since_ns ? call.name : "the library",
		 WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it ended its process");
	return true;
}

static void *reap(void *pid)
{
	TEMP_FAILURE_RETRY(waitpid(*(pid_t *)pid, NULL, 0));
	free(pid);
	return NULL;
}

/* Even a killed process may sit in the driver for a minute. */
static void reap_on_the_side(pid_t pid)
{
	pid_t *copy = malloc(sizeof(*copy));
	pthread_t thread;

	if (!copy)
		return;
	*copy = pid;
	if (pthread_create(&thread, NULL, reap, copy))
		free(copy);
	else
		pthread_detach(thread);
}

void helper_free(struct helper *helper)
{
	if (!helper)
		return;
	close(helper->socket);
	if (helper->pid && !helper->opens_channels)
		kill(helper->pid, SIGKILL);
	if (helper->pid)
		reap_on_the_side(helper->pid);
	if (helper->board)
		munmap(helper->board, sizeof(*helper->board));
	free(helper);
}
