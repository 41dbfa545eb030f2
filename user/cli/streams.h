/* This process's standard streams, and the descriptors beside them. */
#pragma once

#include <stdbool.h>

/* Else the first files that we open would take the place of closed streams, and get their text. */
void streams_fill_closed(void);
/*
 * Once there are threads, the kernel waits out an RCU grace period each time that it doubles the
 * table of descriptors. So grow it before.
 */
void reserve_descriptors(void);
/* It is a terminal, and its user has not set NO_COLOR. */
bool stdout_shows_colours(void);
/* Flushes stdout, and tells if `what`, such as "the report", has not all arrived. */
int stdout_finish(const char *what);
/* In a child that calls no exec: closes all but the streams, their relays and `kept`. */
void close_inherited(int kept);
