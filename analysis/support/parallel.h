/* Spreads independent pieces of work over threads. */
#pragma once

#include <stddef.h>

/*
 * Calls `work` for each index below `count`, on at most `workers` threads and never more than
 * there are CPUs; 0 is half the CPUs. Starts nothing new after a failure, and returns that.
 */
int parallel_for(size_t count, unsigned workers, int (*work)(void *context, size_t index),
		 void *context);
