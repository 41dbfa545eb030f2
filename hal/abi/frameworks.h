/*
 * The libraries, symbols and private layouts of torch_npu and MindSpore. Whoever reads a layout
 * checks it first. Offsets are the same on both architectures unless a comment says otherwise.
 */
#pragma once

#define TORCH_NPU_LIBRARY "libtorch_npu.so"
#define TORCH_LIBRARY "libtorch_cpu.so"
#define TORCH_ALLOCATOR "_ZN7c10_npu19NPUCachingAllocator9allocatorE"
/* A hidden function, which is told by its use of this vtable. */
#define TORCH_MEMORY_REPORT "reportMemoryDataToNpuProfiler"
#define TORCH_MEMORY_DATA "_ZTVN9torch_npu7toolkit8profiler10MemoryDataE"

/* What that function is given. */
struct torch_memory_usage {
	unsigned char device_type, device;
	unsigned char component; /* of an allocation: 1 for a workspace */
	unsigned long long address;
	long long bytes;
	unsigned long long allocated, reserved, active, stream;
};

/* A record_function's object holds its RecordFunction at one of these places. */
#define RECORD_FUNCTION_AT 16
#define OLDER_RECORD_FUNCTION_AT 24

#define MINDSPORE_COMMON_LIBRARY "libmindspore_common.so"
#define MINDSPORE_ASCEND_LIBRARY "libmindspore_ascend_res_manager.so"
#define MINDSPORE_POOL "_ZN9mindspore6device6ascend16AscendMemoryPool9instance_E"
#define MINDSPORE_MAPPED_SIZE                                                                      \
	"_ZNK9mindspore6device6ascend31AbstractAscendMemoryPoolSupport17GetVmmUsedMemSizeEv"
#define MINDSPORE_PARALLEL_CONTEXT "_ZN9mindspore8parallel15ParallelContext11GetInstanceEv"

#define MEM_BUF_SIZE 32
#define MEM_BUF_ADDRESS 40
#define MEM_BUF_ALLOCATOR_TOTALS 304

#define DATASET_OP_CHILDREN 24
#define DATASET_OP_QUEUE_SIZE 88
#define DATASET_OP_TREE 96
#define DATASET_OP_QUEUE 128
#define DATASET_TREE_ROOT 8
#define DATASET_QUEUE_CAPACITY 8
#define DATASET_QUEUE_HEAD 104

#define PARALLEL_DEVICES 8
#define PARALLEL_RANK 48
#define PARALLEL_MODE 64
#define PARALLEL_STAGES 80
