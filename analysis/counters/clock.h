/* Maps one of a device's clocks to the host's. */
#pragma once

#include "analysis/counters/reading.h"

struct clock_anchor {
	uint64_t ticks, host_ns;
	double error_ns;
};

struct clock_map {
	VEC(struct clock_anchor) anchors; /* none if the clock could not be read */
	double ns_per_tick; /* over the whole recording */
	double error_ns, drift_ppm; /* NaN where unknown */
};

/* `nominal` is the length of a tick in ns, were there no drift. The caller frees the anchors. */
struct clock_map clock_map_fit(struct device_reading *reading, enum device_clock clock,
			       double nominal);
/* Needs an anchor. The result is 0 for a time that no host can have. */
uint64_t clock_map_to_host(const struct clock_map *map, uint64_t ticks);
