/* Lays out how the device spent a job's time, so that the totals are those of the report. */
#pragma once

#include "analysis/verdict/findings.h"

/* While the device is idle, a wait for it has only yet to notice. */
static inline enum cause starved_cause(enum cause cause)
{
	return cause == CAUSE_DEVICE_WAIT ? CAUSE_SYNC : cause;
}
