/*
 * libtorch_npu.so: what a framework does with the vendor's libraries. Jobs are written on this,
 * in C or through jobs/npu.py. Streams are small numbers; any failure ends the job.
 */
#pragma once

#include "tests/sim/libs/runtime.h"

enum npu_collective {
	NPU_ALL_REDUCE,
	NPU_REDUCE_SCATTER,
	NPU_ALL_GATHER,
	NPU_BROADCAST,
	NPU_REDUCE,
	NPU_ALL_TO_ALL,
	NPU_SEND,
	NPU_RECEIVE,
};

/* How an operator reaches the runtime. */
enum npu_route {
	NPU_ACLNN, /* a built-in one, which passes its name to InitL2Phase2Context */
	NPU_GENERATED, /* the function of its name in libcust_opapi.so */
	NPU_ACLOP, /* aclopCompileAndExecute, with its name as the type */
	NPU_ACLOP_V2,
	NPU_DIRECT, /* no operator library, as with Triton's and ATB's kernels */
};

struct npu_operator;

void npu_init(uint32_t streams);

/*
 * Operators with the same `kernel` text share a start address. One with an empty name passes no
 * name to the operator library. `kind` is TASK_CUBE, TASK_VECTOR or TASK_FFTS_PLUS.
 */
struct npu_operator *npu_operator(const char *name, const char *kernel, enum task_kind kind,
				  uint32_t sqe_count);
/* How many kernels each call of an aclnn or generated operator launches. It may be none. */
void npu_set_kernels(struct npu_operator *op, uint32_t count);
void npu_route(struct npu_operator *op, enum npu_route route);
/* Gives its one kernel the vendor's details. `function` is the level-0 one's name. */
void npu_describe(struct npu_operator *op, const char *type, const char *function, uint32_t core,
		  uint32_t blocks, uint32_t mix_ratio);
/* Without `dims`, it is an optional one that is left out. */
void npu_add_tensor(struct npu_operator *op, bool is_output, uint32_t type, uint32_t format,
		    const int64_t *dims, uint32_t rank);
/* A text, or else a number. */
void npu_add_attribute(struct npu_operator *op, const char *text, const void *number);

/* A further communicator, which is named "group_name_" and its number. */
struct hccl_comm *npu_group(uint32_t number, uint32_t ranks, uint32_t rank);

struct graph *npu_graph(uint32_t tasks);
/* For each of a graph's tasks in turn, with the time into a replay at which it ends. */
void npu_capture(struct graph *graph, const struct npu_operator *op, uint32_t task,
		 uint32_t end_ns);

/* These pass through the task queue. A device time of NEVER hangs the stream. */
void npu_launch(struct npu_operator *op, uint32_t stream, uint64_t device_ns);
/* With `execute`, the operator is then launched on stream 0, in the same vendor call. */
void npu_compile(struct npu_operator *op, uint64_t cost_ns, bool execute);
void npu_replay(struct graph *graph, uint32_t stream, uint64_t device_ns);
void npu_upload_async(uint32_t stream, uint64_t device_ns);
void npu_collective(enum npu_collective which, uint32_t stream, uint64_t device_ns);
/* It takes 1 ns for each element. `type` is HCCL's number. */
void npu_collective_in(struct hccl_comm *comm, enum npu_collective which, int type, uint32_t stream,
		       uint64_t count);
void npu_record_event(uint32_t stream);
/* Makes `stream` wait for the event last recorded on `other`. */
void npu_wait_event(uint32_t stream, uint32_t other);

/* These drain the task queue first. */
void npu_sync_stream(uint32_t stream);
void npu_sync_event(uint32_t stream);
void npu_sync_device(void);
/* A copy task that the caller waits for. */
void npu_download(uint32_t stream, uint64_t device_ns);
/* Syncs the stream, then copies through the driver, with no task. */
void npu_copy(uint32_t stream, uint64_t bytes, enum copy_kind kind);

uint64_t npu_malloc(uint64_t bytes);
void npu_free(uint64_t address);

/* Writes down a true step boundary, once the launches before it have been sent. */
void npu_step(void);
