/* The figures of a step that the JSON, the database, the trace view and the page all give. */
#pragma once

#include <math.h>

#include "analysis/verdict/findings.h"

/*
 * COUNT(name, value) and TIME(name, value in ns), of `step`. Each output adds its own suffix to a
 * time's name. FLAG is for outputs that have no words for it. The order is the database's.
 */
#define STEP_COLUMNS(COUNT, TIME, FLAG)                                                            \
	COUNT("submissions", step->submissions)                                                    \
	COUNT("syncs", step->syncs)                                                                \
	TIME("starved", llround(step->starved_ns))                                                 \
	TIME("communication", (int64_t)step->communication_ns)                                     \
	FLAG("slow", step->slow)                                                                   \
	COUNT("launches", step->launches)                                                          \
	COUNT("copies", step->copies)                                                              \
	COUNT("replays", step->replays)                                                            \
	FLAG("light", step->is_light)

#define NO_COLUMN(name, value)
