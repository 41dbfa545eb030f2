/* What is known of each kind of event without decoding it. */
#pragma once

#include "analysis/support/intervals.h"
#include "bpf/events.h"

/* Whether later events rest on it, so that it must be kept when its time is not. */
bool event_is_lasting(const struct event *event);
/* The time that an event tells about. */
struct interval event_reach(const struct event *event);
