/* The ids and layouts of tracepoints. */
#pragma once

#include <stdint.h>

/* A descriptor of tracefs's `events` folder, or -errno. If need be, from a mount of our own. */
int tracefs_open(void);
/* `event` is as "sched/sched_switch". Both return a number or -errno. */
int tracefs_event_id(int events, const char *event);
int tracefs_field_offset(int events, const char *event, const char *field);
