/* The HAL's calls for profiling channels. Each returns the vendor's result. */
#pragma once

#include "hal/abi/channels.h"
#include "hal/live/polling.h"

/* The library keeps this much of a channel for its reader, and overwrites it without a word. */
#define CHANNEL_RING_BYTES (4 << 20)

/* Loads the HAL and lists its devices. On failure says why. */
bool profiling_open(const char *root, struct npu_list *npus, char why[VENDOR_TEXT_SIZE]);

/* If the device cannot tell, all count as offered. */
void profiling_list(const struct npu *npu, bool offered[CHANNEL_IDS]);
int profiling_start(const struct npu *npu, enum channel_id id, struct channel_config *config);
/* How many bytes, or a negative error. */
int profiling_read(const struct npu *npu, enum channel_id id, char *bytes, unsigned room);
int profiling_flush(const struct npu *npu, enum channel_id id);
int profiling_stop(const struct npu *npu, enum channel_id id);

/* No call gives both sides' time, so this is the narrowest of a few reads between two of ours. */
int profiling_read_clock(const struct npu *npu, enum device_clock clock, struct device_record *out);
