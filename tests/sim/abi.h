/*
 * The vendor's ioctl numbers and argument layouts. They are written out here, apart from the
 * product's tables in hal/, so that a mistake in either shows in the tests.
 */
#pragma once

#include <stdint.h>

#define MANAGER_BIND 0x5A00U
#define TRS_SQCQ_ALLOC 0xC060580FU
#define TRS_SQCQ_QUERY 0xC0345812U
#define TRS_SQCQ_SEND 0x40405813U
#define TRS_SQCQ_RECV 0xC0485814U
#define SVM2_ALLOC 0x41584D03U
#define SVM2_FREE 0x41584D04U
#define SVM2_MEMCPY 0xC1584D05U
#define SVM3_COPY_SUBMIT 0xC038550AU
#define SVM3_COPY_WAIT 0x4010550DU
#define SVM3_POPULATE 0x4048551EU
#define SVM3_DEPOPULATE 0x4040551FU

#define SQE_BYTES 64
#define SQ_PROPERTY_HEAD 1
#define SQ_TYPE_LOGIC 2
#define SQ_FLAG_GRAPH 0x100U

enum hal_result {
	HAL_OK = 0,
	HAL_INVALID = 3,
	HAL_NO_RESOURCES = 14,
	HAL_NO_COMMAND_SLOT = 15,
	HAL_TIMEOUT = 16,
};

enum copy_kind {
	COPY_H2H,
	COPY_H2D,
	COPY_D2H,
	COPY_D2D,
	COPY_UNSET,
};

struct manager_bind {
	char module[256];
	int32_t device;
	/* Not the vendor's: its driver learns this from the caller's namespace. */
	uint32_t host_device;
};

struct sqcq_input {
	uint32_t type, ts_id, sqe_size, cqe_size, sqe_depth, cqe_depth, group_id, flag;
	uint32_t cq_id, sq_id;
	uint32_t reserved[14];
};

struct sqcq_output {
	uint32_t sq_id, cq_id;
};

struct sqcq_query {
	uint32_t type, ts_id, sq_id, cq_id, property;
	uint32_t value[8];
};

struct task_send {
	uint32_t type, ts_id, sq_id;
	int32_t timeout;
	const uint8_t *sqes;
	uint32_t sqe_count, pos;
	uint32_t reserved[8];
};

struct report_recv {
	uint32_t type, ts_id, cq_id;
	int32_t timeout_ms;
	uint8_t *cqes;
	uint32_t cqe_count, reported, stream_id, task_id;
	uint32_t reserved[8];
};

struct sq_mem_input {
	uint32_t type, ts_id, sq_id, command_count;
	uint32_t reserved[8];
};

struct sq_mem_output {
	uint32_t command_count;
	uint8_t *command;
	uint32_t pos;
	uint32_t reserved[7];
};

struct sq_message {
	uint32_t type, ts_id, sq_id, command_count, report_count;
	uint32_t reserved[8];
};

struct svm2_argument {
	uint32_t logical_device, device, vf_id;
	union {
		struct {
			uint64_t address, bytes;
		} pages;
		struct {
			uint64_t to, from, bytes;
			uint32_t flags, direction;
		} copy;
		uint8_t largest[328];
	};
};

struct svm3_copy {
	uint64_t from, to, bytes;
	uint32_t from_device, to_device;
	uint64_t reserved[3];
};

struct svm3_pages {
	uint64_t address, bytes;
	uint64_t reserved[7];
};

#define ASSERT_ARGUMENT(command, type)                                                             \
	_Static_assert(((command) >> 16 & 0x3fff) == sizeof(type), #type " does not "              \
									 "fit " #command)
ASSERT_ARGUMENT(TRS_SQCQ_ALLOC, struct sqcq_input);
ASSERT_ARGUMENT(TRS_SQCQ_QUERY, struct sqcq_query);
ASSERT_ARGUMENT(TRS_SQCQ_SEND, struct task_send);
ASSERT_ARGUMENT(TRS_SQCQ_RECV, struct report_recv);
ASSERT_ARGUMENT(SVM2_MEMCPY, struct svm2_argument);
ASSERT_ARGUMENT(SVM3_COPY_SUBMIT, struct svm3_copy);
ASSERT_ARGUMENT(SVM3_POPULATE, struct svm3_pages);
