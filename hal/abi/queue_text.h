/* The driver's procfs text about submission queues. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define QUEUE_FIELD_MISSING (-1)

/* A field that the text lacks is QUEUE_FIELD_MISSING. */
struct queue_state {
	int32_t id, pid, channel, depth;
	int32_t head, tail; /* the hardware's own, never the driver's cached ones */
	int64_t sent; /* entries so far; kio queues do not count them */
	bool forwarded; /* uio_t */
	bool uses_ioctl; /* kio */
	/* Before 9.0.0, `hw_sq` drops all but the first line of a text of over 512 bytes. */
	bool is_cut_off;
};

/* Calls `found` for each queue in a device's `hw_sq`; stops when that returns non-0. */
int queue_list_parse(const char *text, int (*found)(void *context, const struct queue_state *),
		     void *context);
/* Parses one `trs_chan` file. */
struct queue_state queue_channel_parse(const char *text);

/* Whether head, tail and depth are there and fit each other. */
bool queue_state_readable(const struct queue_state *queue);
/* A loaded graph has its tail preset and its head at the start, however long it waits. */
bool queue_looks_parked(const struct queue_state *queue);
/* Takes the name of a folder in trs_core/proc. */
bool queue_folder_parse(const char *name, int *pid, int *device);
