/* The last seconds of a stream, compressed, with all that is needed to read them. */
#pragma once

#include "analysis/trace/trace.h"

struct lookback;

struct lookback *lookback_new(void);
void lookback_free(struct lookback *lookback); /* accepts NULL */
struct event_sink lookback_sink(struct lookback *lookback);
/* Drops what is older than `keep_from_ns`, and more while it is over its bound in bytes. */
int lookback_trim(struct lookback *lookback, uint64_t keep_from_ns);
/* `trace` has taken the same stream and was just compacted. What it let go, this does in time. */
int lookback_prune(struct lookback *lookback, const struct trace *trace);
/* Passes on all that it holds, as a stream that stands by itself. This uses the lookback up. */
int lookback_replay(struct lookback *lookback, struct event_sink out);
