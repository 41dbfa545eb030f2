/*
 * Whatever touches a job's files or its address space can block for ever on a hung mount, and no
 * signal ends such a wait. A thread that is stuck there would keep us from exiting, and our probes
 * from going. So those calls run in a child process that holds nothing of ours, and is replaced
 * when it gets stuck. Only one thread may use this.
 */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "analysis/support/base.h"

#define PROXY_INPUT_SIZE ((size_t)2 * PATH_MAX)
#define PROXY_OUTPUT_SIZE ((size_t)256 << 10)

/* What a call may hang on. While one call is stuck on it, all others fail at once. */
enum resource_kind {
	RESOURCE_DEVICE,
	RESOURCE_MOUNT,
	RESOURCE_FOLDER, /* where the mount is not known; by a hash of its name */
	RESOURCE_LOCKS, /* of a process, which it holds in exec, mmap or a page fault */
	RESOURCE_MEMORY, /* of a process, any page of which may come from a file */
};

struct resource {
	enum resource_kind kind;
	uint64_t id;
	const char *name; /* of a file, for the user; NULL for a process */
};

/* What a function gets in the proxy. It can use none of our other memory or descriptors. */
struct proxy_arguments {
	const void *input;
	void *output;
	size_t output_size;
	int lent_fd;
};

struct proxy_call {
	/* Returns -errno, or else the size of its output if the call has one. */
	ssize_t (*run)(const struct proxy_arguments *arguments);
	const void *input;
	size_t input_size;
	void *output;
	size_t output_size;
	const int *lent_fd;
	bool returns_fd; /* which becomes ours */
	bool is_slow; /* it sleeps for seconds even when all is well */
	struct resource resource;
};

/* Optional. The earlier the proxy is forked, the less of our memory it keeps alive. */
void proxy_prepare(void);
/* Returns what `run` did, or -ETIMEDOUT if there was no answer. A later try may get one. */
ssize_t proxy_call(const struct proxy_call *call);
/* It changes when the proxy is replaced, and what earlier calls left open there is gone. */
unsigned proxy_generation(void);
/* The CPU time that calls have taken there. */
uint64_t proxy_cpu_ns(void);
/* A sentence about a call that got no answer, each given once; NULL when there is no other. */
const char *proxy_next_complaint(void);

/* For a child that may outlive us: closes every descriptor but these, and blocks all signals. */
void process_isolate(const int *kept, size_t count);
