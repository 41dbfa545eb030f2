/*
 * Ctrl-Z, and the stops that a terminal deals to a background job. A stopped recorder can neither
 * keep to --duration and --max-overhead nor remove its probes. So it stops only for as long as it
 * takes to type `bg` or `fg`; after that it wakes by itself, and is to end as on Ctrl-C.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* While there are probes. It also wakes at `end_ns`, which a later call may change. */
void suspension_limit(uint64_t end_ns);
/* Whether it woke by itself. stop_requested() is then true too, until suspension_allow(). */
bool suspension_expired(void);
/* Once the probes are gone. Says so, and returns true, if it had woken by itself. */
bool suspension_allow(void);
