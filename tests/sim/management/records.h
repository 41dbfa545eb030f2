/* The bytes that each profiling channel delivers. */
#pragma once

#include <stdio.h>

#include "tests/sim/management/rig.h"

struct stream {
	int device, channel;
	uint8_t config[128];
	uint64_t period_ns, started_ns;
	uint64_t done_ns; /* the records up to here are written */
	uint64_t totals[2];
	uint8_t rolling;
	uint64_t next_task[MAX_TIMELINES + 1];
	FILE *out;
};

/* The size of the channel's configuration, or -1 if this chip has no such channel. */
int records_config_size(int channel);
/* Reads the configuration. False if it is not one that the device accepts. */
bool records_begin(struct stream *stream, uint32_t period_ms);
void records_write(struct stream *stream, uint64_t until_ns);
