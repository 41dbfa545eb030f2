/* Recent events, compressed in memory until it is known whether they are wanted. */
#pragma once

#include "analysis/capture/sink.h"
#include "analysis/support/base.h"

struct backlog;

struct backlog *backlog_new(void);
void backlog_free(struct backlog *backlog); /* accepts NULL */
struct event_sink backlog_sink(struct backlog *backlog);
/* Ends the current chunk. Events leave only in whole chunks, so call this every so often. */
int backlog_seal(struct backlog *backlog);
/* Passes on, and forgets, the sealed chunks that end at or before `until_ns`. */
int backlog_release(struct backlog *backlog, uint64_t until_ns, struct event_sink sink);
size_t backlog_bytes(const struct backlog *backlog);
