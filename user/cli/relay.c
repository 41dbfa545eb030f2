#include "user/cli/relay.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "hal/live/clock.h"
#include "user/cli/signals.h"

/* Hours of progress lines, and the most that the kernel grants by default. */
#define PIPE_BYTES (1 << 20)
/* A stream that flows gets its text before we go on, so that it precedes what the job prints. */
#define SETTLING_NS (20 * NS_PER_MS)
/* One that has taken nothing for this long stands still. */
#define PATIENCE_NS NS_PER_S
#define SHORTEST_NAP_NS (50 * NS_PER_US)
#define LONGEST_NAP_NS (20 * NS_PER_MS)

/* In memory that children share. The counts are of bytes. */
struct relay {
	int target, ends[2];
	_Atomic int64_t queued, taken;
	_Atomic int64_t results_end; /* `queued` after the last text for stdout */
	_Atomic uint64_t moved_ns; /* when the target last took text, or was given some to take */
	atomic_int err; /* of the last write to the target */
	atomic_bool dropped_results, dropped_messages;
};

/* They are one if both streams are, which keeps their lines in order. */
static struct relay *results, *messages;
static bool stdout_waits, told_loss;

static int write_all(int fd, const char *bytes, size_t size)
{
	while (size) {
		ssize_t written = write(fd, bytes, size);

		/* Whoever shares the stream may have made it non-blocking. */
		if (written < 0 && errno == EAGAIN)
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		else if (written < 0 && errno != EINTR)
			return errno;
		bytes += MAX(written, 0);
		size -= MAX(written, 0);
	}
	return 0;
}

static void *pass_on(void *context)
{
	struct relay *relay = context;
	char bytes[PIPE_BUF];
	ssize_t size;

	while ((size = TEMP_FAILURE_RETRY(read(relay->ends[0], bytes, sizeof(bytes)))) > 0) {
		relay->err = write_all(relay->target, bytes, size);
		relay->moved_ns = monotonic_ns();
		relay->taken += size;
	}
	return NULL;
}

static bool stands_still(const struct relay *relay)
{
	return relay->moved_ns + PATIENCE_NS < monotonic_ns();
}

static void nap(uint64_t waited_ns)
{
	uint64_t ns = MIN(MAX(waited_ns / 4, SHORTEST_NAP_NS), LONGEST_NAP_NS);

	nanosleep(&(struct timespec){ .tv_nsec = (long)ns }, NULL);
}

/* False if the stream stands still before `end`, and we may not or need not wait for it. */
static bool await(const struct relay *relay, int64_t end, bool insists)
{
	for (uint64_t start_ns = monotonic_ns(); relay->taken < end;) {
		if (stands_still(relay) && (!insists || stop_requested()))
			return false;
		nap(monotonic_ns() - start_ns);
	}
	return true;
}

/* False if the pipe had no room for all of it. */
static bool enqueue(struct relay *relay, const char *bytes, size_t size)
{
	bool was_idle = relay->taken >= relay->queued;
	uint64_t start_ns = monotonic_ns();
	ssize_t written;
	int64_t end;

	if (was_idle)
		relay->moved_ns = start_ns;
	written = write(relay->ends[1], bytes, size);
	relay->queued += MAX(written, 0);
	end = relay->queued;
	while (was_idle && relay->taken < end && monotonic_ns() < start_ns + SETTLING_NS)
		nap(monotonic_ns() - start_ns);
	return written == (ssize_t)size;
}

static ssize_t write_messages(void *unused, const char *bytes, size_t size)
{
	(void)unused;
	if (!enqueue(messages, bytes, size))
		messages->dropped_messages = true;
	return (ssize_t)size;
}

static ssize_t write_results(void *unused, const char *bytes, size_t size)
{
	int err = 0;

	(void)unused;
	for (size_t at = 0; at < size && !err; at += PIPE_BUF) {
		if (!enqueue(results, bytes + at, MIN(size - at, PIPE_BUF)))
			results->dropped_results = true;
		results->results_end = results->queued;
		if (stdout_waits && !await(results, results->results_end, true))
			err = EAGAIN;
		else if (results->taken >= results->results_end)
			err = results->err;
	}
	if (!err)
		return (ssize_t)size;
	told_loss = true; /* by the caller */
	errno = err;
	return 0;
}

/* With SIGTTOU blocked, writing from the background never stops the process. */
static bool start_thread(struct relay *relay)
{
	sigset_t all, before;
	pthread_t thread;
	int err;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	err = pthread_create(&thread, NULL, pass_on, relay);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return !err && !pthread_detach(thread);
}

static struct relay *relay_new(int target)
{
	struct relay *relay = mmap(NULL, sizeof(*relay), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (relay == MAP_FAILED)
		return NULL;
	relay->target = target;
	if (pipe2(relay->ends, O_CLOEXEC) == 0) {
		fcntl(relay->ends[1], F_SETFL, O_NONBLOCK);
		fcntl(relay->ends[1], F_SETPIPE_SZ, PIPE_BYTES);
		if (start_thread(relay))
			return relay;
		close(relay->ends[0]);
		close(relay->ends[1]);
	}
	munmap(relay, sizeof(*relay));
	return NULL;
}

static bool streams_are_one(void)
{
	struct stat out, err;

	return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 &&
	       out.st_dev == err.st_dev && out.st_ino == err.st_ino &&
	       (fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) != O_RDONLY &&
	       (fcntl(STDERR_FILENO, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

static void replace(FILE **stream, cookie_write_function_t *write_text, int buffering)
{
	FILE *relayed = fopencookie(NULL, "w", (cookie_io_functions_t){ .write = write_text });

	if (!relayed)
		return;
	setvbuf(relayed, NULL, buffering, 0);
	fflush(*stream);
	*stream = relayed;
}

/* Where no thread or pipe can be had, the recorder will not start either, and says why. */
void relay_start(void)
{
	messages = relay_new(STDERR_FILENO);
	results = streams_are_one() ? messages : relay_new(STDOUT_FILENO);
	if (messages)
		replace(&stderr, write_messages, _IONBF);
	if (results)
		replace(&stdout, write_results, _IOFBF);
}

bool relay_is_behind(void)
{
	return results && results->taken < results->results_end;
}

void relay_let_stdout_wait(void)
{
	stdout_waits = true;
}

void relay_say(const char *text)
{
	if (messages)
		write_messages(NULL, text, strlen(text));
}

bool relay_owns(int fd)
{
	return (results && fd == results->ends[1]) || (messages && fd == messages->ends[1]);
}

static int finish_results(void)
{
	bool arrived;

	fflush(stdout);
	arrived = await(results, results->results_end, true);
	if (told_loss || !results->results_end)
		return 0;
	if (!arrived || results->dropped_results)
		return fail("some output was lost, as nothing read it; send it to a file");
	/* A reader such as `head` has had all that it wanted. */
	if (results->err && results->err != EPIPE)
		return fail("cannot write to stdout: %s; send it elsewhere",
			    strerror(results->err));
	return 0;
}

int relay_finish(int status)
{
	if (results && finish_results() && !status)
		status = EXIT_FAILED;
	if (messages && messages->dropped_messages && await(messages, messages->queued, false))
		warn_user("some messages were lost, as nothing read them");
	if (messages)
		await(messages, messages->queued, status != EXIT_DONE);
	return status;
}
