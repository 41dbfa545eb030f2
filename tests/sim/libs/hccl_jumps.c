/* libhccl.so of CANN 8.5: each function is only a tail jump, through the PLT, into libhcomm.so. */
#include "tests/sim/libs/cann.h"

#define JUMP(name, parameters, ...)                                                                \
	__typeof__(name) name##Inner;                                                              \
	int name parameters                                                                        \
	{                                                                                          \
		return name##Inner(__VA_ARGS__);                                                   \
	}

JUMP(HcclCommInitRootInfo,
     (uint32_t ranks, const uint32_t *group, uint32_t rank, struct hccl_comm **comm), ranks, group,
     rank, comm)
JUMP(HcclAllReduce,
     (const void *send, void *receive, uint64_t count, int type, int operation,
      struct hccl_comm *comm, struct stream *stream),
     send, receive, count, type, operation, comm, stream)
JUMP(HcclReduceScatter,
     (const void *send, void *receive, uint64_t count, int type, int operation,
      struct hccl_comm *comm, struct stream *stream),
     send, receive, count, type, operation, comm, stream)
JUMP(HcclAllGather,
     (const void *send, void *receive, uint64_t count, int type, struct hccl_comm *comm,
      struct stream *stream),
     send, receive, count, type, comm, stream)
JUMP(HcclBroadcast,
     (void *buffer, uint64_t count, int type, uint32_t root, struct hccl_comm *comm,
      struct stream *stream),
     buffer, count, type, root, comm, stream)
