/* libascend_hal.so */
#pragma once

#include <stddef.h>

#include "tests/sim/abi.h"

int halDeviceOpen(uint32_t device);
int halSqCqAllocate(uint32_t device, struct sqcq_input *input, struct sqcq_output *output);
int halSqCqQuery(uint32_t device, struct sqcq_query *query);
int halCqReportRecv(uint32_t device, struct report_recv *recv);
int halSqMemGet(uint32_t device, const struct sq_mem_input *input, struct sq_mem_output *output);
int halMemAlloc(uint64_t *address, uint64_t bytes, uint64_t flags);
int halMemFree(uint64_t address);
int drvMemcpy(uint64_t to, size_t room, uint64_t from, size_t bytes);

/* halSqTaskSend and halSqMsgSend. Through this table they work even with their symbols hidden. */
extern const struct hal_senders {
	int (*task)(uint32_t device, struct task_send *send);
	int (*message)(uint32_t device, const struct sq_message *message);
} hal_senders;
