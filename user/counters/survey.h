/* Tries each way to read counters, in helper processes, and says what it met. */
#pragma once

#include <stdbool.h>

struct survey_finding {
	const char *subject; /* "DCMI", "DSMI", "the HAL", "NPU 0 HBM channel", "channels" */
	bool works;
	const char *detail; /* a phrase; it may quote a vendor library, so it may hold any bytes */
};

/*
 * Takes well under a second on a healthy host, and at most 5 s for each backend that hangs.
 * `tries_channels` holds every channel of every device for a second, which shuts other profilers
 * out meanwhile. Returns 0 or -errno.
 */
int counters_survey(const char *ascend_root, bool tries_channels,
		    void (*found)(void *context, const struct survey_finding *finding),
		    void *context);
