#include "tests/sim/libs/cann.h"
#include "tests/sim/libs/truth.h"

struct hccl_comm {
	uint16_t group, rank;
	uint64_t rounds;
};

int HcclCommInitRootInfo(uint32_t ranks, const uint32_t *group, uint32_t rank,
			 struct hccl_comm **comm)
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

int HcclAllReduce(const void *send, void *receive, uint64_t count, int type, int operation,
		  struct hccl_comm *comm, struct stream *stream)
{
	return enqueue(__func__, count, comm, stream);
}

int HcclReduceScatter(const void *send, void *receive, uint64_t count, int type, int operation,
		      struct hccl_comm *comm, struct stream *stream)
{
	return enqueue(__func__, count, comm, stream);
}

int HcclAllGather(const void *send, void *receive, uint64_t count, int type, struct hccl_comm *comm,
		  struct stream *stream)
{
	return enqueue(__func__, count, comm, stream);
}

int HcclBroadcast(void *buffer, uint64_t count, int type, uint32_t root, struct hccl_comm *comm,
		  struct stream *stream)
{
	return enqueue(__func__, count, comm, stream);
}
