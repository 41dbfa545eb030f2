/* The text of the driver's files under /proc. */
#pragma once

#include <stdio.h>

#include "tests/sim/device/model.h"

/* A queue's channel and stream have other numbers than the queue, as they may on a real host. */
#define CHANNEL_OF(sq_id) ((sq_id) + 5)
#define STREAM_OF(sq_id) ((sq_id) + 1)

/* The buffer for one queue in `summary` and `hw_sq`. */
extern size_t procfs_queue_text_bytes;
/* Each of these might have crashed an older driver. */
extern unsigned procfs_summary_reads;

void procfs_write_queue_list(struct model *model, uint32_t device, FILE *out);
void procfs_write_summary(struct model *model, uint32_t process, FILE *out);
void procfs_write_channel(struct model *model, uint32_t device, uint32_t sq_id, FILE *out);
