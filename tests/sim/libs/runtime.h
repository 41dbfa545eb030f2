/*
 * libruntime.so. The calls that a profiler may probe have the vendor's arguments; the handles
 * behind them, and the calls that only set things up, are the simulator's own. A failure of the
 * driver ends the job.
 */
#pragma once

#include <pthread.h>

#include "tests/sim/abi.h"
#include "tests/sim/libs/session.h"
#include "tests/sim/libs/sqe.h"

#define MAX_STREAMS 64 /* torch_npu makes a pool of 32 for its first collective */
/* Stands for pageable host memory of any size, and has nothing behind it. */
#define UNBACKED_HOST_MEMORY 0x7f0000000000ULL
#define STREAM_FAST_LAUNCH 0x200U

struct stream {
	pthread_mutex_t lock;
	uint32_t sq_id, timeline, next_task_id;
	uint32_t task_slots; /* 0 if only the ring limits the tasks in flight */
	_Atomic uint64_t recycled; /* entries whose slots are free again */
};

struct event {
	struct stream *stream;
	struct task_ref task;
};

struct kernel {
	enum task_kind kind;
	uint32_t sqe_count, name;
	uint64_t address;
	uint32_t blocks;
};

struct graph {
	void *vtable;
	uint32_t model; /* where the vendor has it */
	uint32_t sq_id;
	struct work work; /* of the notify wait that holds the launching stream */
	/* For a data-sunk graph, its channel: see acl_tdt_channel.c. */
	struct acltdt_channel *channel;
	void (*on_execute)(struct graph *graph, const struct stream *stream);
};

int rtSetDevice(int32_t device);
int rtStreamCreateWithFlags(struct stream **stream, int32_t priority, uint32_t flags);
int rtModelCreate(struct graph **graph, uint32_t tasks);

/* `arguments` is how long the kernel runs, in nanoseconds. */
int rtsLaunchKernelWithHostArgs(const struct kernel *kernel, uint32_t blocks, struct stream *stream,
				const void *config, const uint64_t *arguments);
int rtFftsPlusTaskLaunch(const struct next_task *collective, struct stream *stream);
int rtModelExecute(struct graph *graph, struct stream *stream, uint32_t flags);
int rtEventRecord(struct event *event, struct stream *stream);
int rtStreamWaitEvent(struct stream *stream, const struct event *event);

int rtMalloc(uint64_t *address, uint64_t bytes, uint32_t type, uint16_t module);
int rtFree(uint64_t address);
int rtMemcpy(uint64_t to, uint64_t room, uint64_t from, uint64_t bytes, enum copy_kind kind);
/* A copy into UNBACKED_HOST_MEMORY waits for its task. Any other memory counts as pinned. */
int rtMemcpyAsync(uint64_t to, uint64_t room, uint64_t from, uint64_t bytes, enum copy_kind kind,
		  struct stream *stream);

/* HAL_OK if all has finished, else HAL_TIMEOUT. */
int rtStreamQuery(struct stream *stream);
int rtEventQuery(const struct event *event);

int rtStreamSynchronize(struct stream *stream);
int rtStreamSynchronizeWithTimeout(struct stream *stream, int32_t timeout_ms);
int rtEventSynchronize(const struct event *event);
int rtEventSynchronizeWithTimeout(const struct event *event, int32_t timeout_ms);
int rtDeviceSynchronize(void);
int rtDeviceSynchronizeWithTimeout(int32_t timeout_ms);
