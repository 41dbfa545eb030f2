/* The text of the driver's files under /proc. */
#pragma once

#include <stdio.h>

#include "tests/sim/device/model.h"

/* A queue's channel and stream have other numbers than the queue, as they may on a real host. */
#define CHANNEL_OF(sq_id) ((sq_id) + 5)
#define STREAM_OF(sq_id) ((sq_id) + 1)

void procfs_write_summary(struct model *model, uint32_t process, FILE *out);
void procfs_write_channel(struct model *model, uint32_t device, uint32_t sq_id, FILE *out);
