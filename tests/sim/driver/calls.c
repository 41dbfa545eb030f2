#include "tests/sim/driver/calls.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

struct waiting_call {
	struct waiting_call *next;
	fuse_req_t request;
	struct driver_call call;
};

static struct waiting_call *waiting;

/* Returns whether the call was answered. */
static bool try_call(fuse_req_t request, struct driver_call *call)
{
	int result = driver_ioctl(fuse_req_userdata(request), call);
	bool has_output = _IOC_DIR(call->command) & _IOC_READ;

	if (result == -EINPROGRESS)
		return false;
	if (result)
		fuse_reply_err(request, -result);
	else
		fuse_reply_ioctl(request, 0, &call->argument,
				 has_output ? _IOC_SIZE(call->command) : 0);
	return true;
}

void calls_start(fuse_req_t request, struct driver_file *file, uint32_t command, void *address,
		 const void *input, size_t input_size)
{
	struct driver_call call = { file, fuse_req_ctx(request)->pid, command, address,
				    .start_ns = now_ns() };
	struct waiting_call *entry;

	if (input_size > sizeof(call.argument)) {
		fuse_reply_err(request, ENOTTY);
		return;
	}
	if (input_size)
		memcpy(&call.argument, input, input_size);
	if (try_call(request, &call))
		return;
	entry = malloc(sizeof(*entry));
	if (!entry) {
		fuse_reply_err(request, ENOMEM);
		return;
	}
	*entry = (struct waiting_call){ waiting, request, call };
	waiting = entry;
}

static bool resume(struct waiting_call *entry)
{
	/* Even a killed caller stays in the kernel until it has an answer. */
	if (entry->call.interruptible && fuse_req_interrupted(entry->request)) {
		fuse_reply_err(entry->request, EINTR);
		return true;
	}
	return entry->call.resume_ns <= now_ns() && try_call(entry->request, &entry->call);
}

/* Answers the calls that are due, and returns the time until the next one is. */
static struct timespec resume_due_calls(void)
{
	uint64_t next = now_ns() + SECOND, now;

	for (struct waiting_call **link = &waiting, *entry; (entry = *link);) {
		if (resume(entry)) {
			*link = entry->next;
			free(entry);
			continue;
		}
		if (entry->call.resume_ns < next)
			next = entry->call.resume_ns;
		link = &entry->next;
	}
	now = now_ns();
	next = next > now ? next - now : 0;
	return (struct timespec){ (time_t)(next / SECOND), (long)(next % SECOND) };
}

void calls_serve(struct fuse_session *session)
{
	struct pollfd kernel = { .fd = fuse_session_fd(session), .events = POLLIN };
	struct fuse_buf buffer = { 0 };

	while (!fuse_session_exited(session)) {
		struct timespec timeout = resume_due_calls();
		int size;

		if (waiting && ppoll(&kernel, 1, &timeout, NULL) <= 0)
			continue;
		size = fuse_session_receive_buf(session, &buffer);
		if (size > 0)
			fuse_session_process_buf(session, &buffer);
		else if (size != -EINTR)
			break;
	}
	free(buffer.mem);
}
