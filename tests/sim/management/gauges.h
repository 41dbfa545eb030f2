/* What a device answers when it is polled, through whichever library. Devices are physical ids. */
#pragma once

#include "tests/sim/management/rig.h"

#define MIB (1ULL << 20)

struct chip_names {
	char type[32], name[32], version[32];
};

struct hbm {
	uint64_t size;
	uint32_t mhz;
	uint64_t used;
	int32_t celsius;
	uint32_t bandwidth;
};

struct user {
	int32_t pid;
	uint64_t bytes;
};

enum answer gauge_names(struct chip_names *names);
enum answer gauge_utilization(int device, int type, unsigned *percent);
enum answer gauge_frequency(int type, unsigned *mhz);
enum answer gauge_hbm(uint64_t unit_bytes, struct hbm *hbm);
int gauge_deciwatts(void);
int gauge_celsius(int device);
/* Returns how many, at most MAX_PROCESSES. */
int gauge_users(int device, struct user *users);
int gauge_cores(bool vector);

static inline uint32_t gauge_pci_bus(int device)
{
	return 0xc1 + device;
}
