/*
 * The runtime takes a slot for each task before it calls the HAL, and spins while its stream has
 * none. No send is refused then, so only the samples of the queue show it.
 */
#pragma once

#include "analysis/trace/trace.h"

/* Fills an empty list with the times at which some stream had no slot to spare. */
int task_slots_taken(const struct job *job, interval_list *out);
