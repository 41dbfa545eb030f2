/* For a recorder with `counters.starts_released`: when it may hold the devices open. */
#pragma once

#include "user/record/recorder.h"

/* Starts or ends the helpers that read counters. See counter_source_hold(). */
void recorder_hold_devices(struct recorder *recorder, bool holds);
