/* The curves of --host-sys: what the host and each job use of CPUs, memory, disks and network. */
#pragma once

enum usage_part {
	USAGE_CPU = 1 << 0,
	USAGE_MEMORY = 1 << 1,
	USAGE_DISK = 1 << 2,
	USAGE_NETWORK = 1 << 3,
};

/* The vendor's words for them, in that order. The last two need no curve. Ends with NULL. */
extern const char *const usage_names[];

struct recorder;

void usage_poll(struct recorder *recorder);
void usage_store(struct recorder *recorder);
