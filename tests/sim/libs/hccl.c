/* The collectives: libhccl.so from CANN 9 on, and libhcomm.so before. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/sim/libs/cann.h"
#include "tests/sim/libs/truth.h"

#ifdef INNER_NAMES
#define BODY(name, ...) int name##Inner(__VA_ARGS__)
#else
#define BODY(name, ...) int name(__VA_ARGS__)
#endif

/* The buffers and their types mean nothing to the device model. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

#define NAME_BYTES 128
#define CONFIG_CAPABILITY 16
#define CONFIG_NAME_AT 32

/* Only the name lies where the vendor's may: an old-style C++ string among other members. */
struct hccl_comm {
	uint16_t group, rank;
	uint64_t rounds;
	uint8_t more[184];
	const char *name;
	uint8_t still_more[312];
	struct {
		uint64_t length, capacity, references;
		char text[NAME_BYTES];
	} string;
};

/* Each further communicator of a job takes the next group. */
BODY(HcclGetRootInfo, uint32_t *group)
{
	static _Atomic uint32_t made;

	*group = session_setting("NPU_SIM_GROUP", 1) + made++;
	return HAL_OK;
}

static int join(uint32_t ranks, const uint32_t *group, uint32_t rank, const char *name,
		struct hccl_comm **comm)
{
	if (!*group || *group > MAX_GROUPS || ranks > MAX_RANKS || rank >= ranks)
		return HAL_INVALID;
	*comm = session_alloc(sizeof(**comm));
	**comm = (struct hccl_comm){ .group = ranks > 1 ? *group : 0, .rank = rank };
	(*comm)->name = (*comm)->string.text;
	(*comm)->string.length =
		*name ? snprintf((*comm)->string.text, NAME_BYTES, "%s", name)
		      : snprintf((*comm)->string.text, NAME_BYTES, "group_name_%u", *group);
	if (ranks > 1)
		session_model()->groups[*group].size = ranks;
	return HAL_OK;
}

BODY(HcclCommInitRootInfo, uint32_t ranks, const uint32_t *group, uint32_t rank,
     struct hccl_comm **comm)
{
	return join(ranks, group, rank, "", comm);
}

BODY(HcclCommInitRootInfoConfig, uint32_t ranks, const uint32_t *group, uint32_t rank,
     const char *config, struct hccl_comm **comm)
{
	return join(ranks, group, rank, config + CONFIG_NAME_AT, comm);
}

BODY(HcclGetCommConfigCapability, void)
{
	return CONFIG_CAPABILITY;
}

BODY(HcclSetConfig, void)
{
	return HAL_OK;
}

BODY(HcclGetCommName, const struct hccl_comm *comm, char *name)
{
	snprintf(name, NAME_BYTES, "%s", comm->name);
	return HAL_OK;
}

BODY(HcclGetCommAsyncError, const struct hccl_comm *comm, int *error)
{
	*error = 0;
	return HAL_OK;
}

BODY(HcclCommDestroy, struct hccl_comm *comm)
{
	free(comm);
	return HAL_OK;
}

static int enqueue(const char *name, uint64_t count, struct hccl_comm *comm, struct stream *stream)
{
	struct next_task task = {
		{ count, .group = comm->group, .rank = comm->rank, .round = comm->rounds++ },
		truth_name(name),
	};

	session_model()->processes[session_queue(stream->sq_id)->process].group = comm->group;
	return rtFftsPlusTaskLaunch(&task, stream);
}

BODY(HcclAllReduce, const void *send, void *receive, uint64_t count, int type, int operation,
     struct hccl_comm *comm, struct stream *stream)
{
	return enqueue("HcclAllReduce", count, comm, stream);
}

BODY(HcclReduceScatter, const void *send, void *receive, uint64_t count, int type, int operation,
     struct hccl_comm *comm, struct stream *stream)
{
	return enqueue("HcclReduceScatter", count, comm, stream);
}

BODY(HcclAllGather, const void *send, void *receive, uint64_t count, int type,
     struct hccl_comm *comm, struct stream *stream)
{
	return enqueue("HcclAllGather", count, comm, stream);
}

BODY(HcclBroadcast, void *buffer, uint64_t count, int type, uint32_t root, struct hccl_comm *comm,
     struct stream *stream)
{
	return enqueue("HcclBroadcast", count, comm, stream);
}

BODY(HcclReduce, const void *send, void *receive, uint64_t count, int type, int operation,
     uint32_t root, struct hccl_comm *comm, struct stream *stream)
{
	return enqueue("HcclReduce", count, comm, stream);
}

BODY(HcclAlltoAll, const void *send, uint64_t count, int type, void *receive,
     uint64_t receive_count, int receive_type, struct hccl_comm *comm, struct stream *stream)
{
	return enqueue("HcclAlltoAll", count, comm, stream);
}

/* These two meet as a collective does, so their communicator must have only the two ranks. */
BODY(HcclSend, const void *buffer, uint64_t count, int type, uint32_t peer, struct hccl_comm *comm,
     struct stream *stream)
{
	return enqueue("HcclSend", count, comm, stream);
}

BODY(HcclRecv, void *buffer, uint64_t count, int type, uint32_t peer, struct hccl_comm *comm,
     struct stream *stream)
{
	return enqueue("HcclRecv", count, comm, stream);
}
