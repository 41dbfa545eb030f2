/* The latest counters of the devices that a monitor sees. */
#pragma once

#include "analysis/report/wording.h"
#include "user/monitor/monitor.h"

enum device_figure {
	DEVICE_AICORE, /* from 0 to 1 */
	DEVICE_MEMORY_USED, /* bytes */
	DEVICE_MEMORY_TOTAL,
	DEVICE_FIGURES
};

struct device_figures {
	unsigned id;
	unsigned jobs;
	double values[DEVICE_FIGURES]; /* NAN where unknown */
};

typedef VEC(struct device_figures) device_figures_list;

/* Those that have counters or jobs, by id. Returns 0 or -ENOMEM; free `out` in either case. */
int device_figures_read(const struct monitor *monitor, device_figures_list *out);
/* "3" or "0,1"; empty if its devices are unknown. */
struct sentence job_devices_words(const struct job *job);
/* Its latest; NAN if that is unknown or old. */
double job_tensor_bytes(const struct job *job, enum tensor_value value);
