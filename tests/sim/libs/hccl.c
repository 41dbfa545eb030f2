/* The collectives: libhccl.so from CANN 9 on, and libhcomm.so before. */
#include "tests/sim/libs/cann.h"
#include "tests/sim/libs/truth.h"

#ifdef INNER_NAMES
#define BODY(name)                                                                                 \
	__typeof__(name) name##Inner;                                                              \
	int name##Inner
#else
#define BODY(name) int name
#endif

struct hccl_comm {
	uint16_t group, rank;
	uint64_t rounds;
};

BODY(HcclCommInitRootInfo)
(uint32_t ranks, const uint32_t *group, uint32_t rank, struct hccl_comm **comm)
{
	if (!*group || *group > MAX_GROUPS || ranks > MAX_RANKS || rank >= ranks)
		return HAL_INVALID;
	*comm = session_alloc(sizeof(**comm));
	**comm = (struct hccl_comm){ .group = ranks > 1 ? *group : 0, .rank = rank };
	if (ranks > 1)
		session_model()->groups[*group].size = ranks;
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

/* The buffers and their types mean nothing to the device model. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

BODY(HcclAllReduce)
(const void *send, void *receive, uint64_t count, int type, int operation, struct hccl_comm *comm,
 struct stream *stream)
{
	return enqueue("HcclAllReduce", count, comm, stream);
}

BODY(HcclReduceScatter)
(const void *send, void *receive, uint64_t count, int type, int operation, struct hccl_comm *comm,
 struct stream *stream)
{
	return enqueue("HcclReduceScatter", count, comm, stream);
}

BODY(HcclAllGather)
(const void *send, void *receive, uint64_t count, int type, struct hccl_comm *comm,
 struct stream *stream)
{
	return enqueue("HcclAllGather", count, comm, stream);
}

BODY(HcclBroadcast)
(void *buffer, uint64_t count, int type, uint32_t root, struct hccl_comm *comm,
 struct stream *stream)
{
	return enqueue("HcclBroadcast", count, comm, stream);
}
