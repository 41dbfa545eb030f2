/*
 * What the management libraries and the channels share: the host that they are installed on, its
 * settings (docs/testing.md lists them), and the ways in which a call can go wrong.
 */
#pragma once

#include <stddef.h>

#include "tests/sim/device/model.h"

#define CHANNELS 160

/* NULL if the libraries lie outside any host. */
struct model *rig_model(void);
/* Opens a file of the host's. */
int rig_open(const char *name, int flags);
double rig_setting(const char *name, double fallback);
int rig_chip_id(void);

int rig_device_count(void);
/* -1 for an id that is not there. */
int rig_physical_id(int logical);

enum answer {
	ANSWER_OK,
	ANSWER_UNSUPPORTED,
	ANSWER_NO_DEVICE,
	ANSWER_FAILED,
};

/* The last thing that a call does: any fault that is set for it, then its library's error code. */
int rig_finish(const char *symbol, int device, enum answer answer, void *out, size_t size);
#define FINISH(device, answer, out) rig_finish(__func__, device, answer, out, sizeof(*(out)))

/* The device's clocks at a time of the host's. */
uint64_t rig_device_ns(uint64_t host_ns);
uint64_t rig_syscnt(uint64_t host_ns);
uint32_t rig_syscnt_khz(void);

/* The seconds between two times, with those of a burst counted as many times as it says. */
double rig_weighted_seconds(uint64_t from_ns, uint64_t to_ns);
/* The sum of a device's counts in one of the host's files, whose lines hold both. */
uint64_t rig_count(const char *name, int device);
/* The share of the time in which tasks ran that use any of these units. */
double rig_busy(int device, unsigned units, uint64_t from_ns, uint64_t to_ns);

/* A channel is held by a lock on one byte of a file, so it is freed when its owner dies. */
bool rig_lock_channel(int fd, int device, int channel);
bool rig_channel_is_held(int device, int channel);
