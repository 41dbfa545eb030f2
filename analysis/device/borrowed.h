/*
 * A kept step has few samples, and its last tasks run after it. So a schedule also stores what the
 * steps around it showed of each kind of task.
 */
#pragma once

#include "analysis/device/kinds.h"

/* Passes an EVENT_DEVICE_TIME for each figure of `heads`, which span a live trace. */
int kinds_lend(const struct heads *heads, struct event_sink sink);
/* Takes the stored figures where they rest on more than the kinds' own. */
int kinds_borrow(struct kinds *kinds);
