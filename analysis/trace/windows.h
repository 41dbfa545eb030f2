/*
 * A long capture, one window of its history at a time, so that memory does not grow with it.
 *
 * The first reading fills the trace's directory and chooses the windows. Any of them can then be
 * loaded. A span is stamped with its end, so those that reach back into a window from beyond it
 * are set aside on that reading.
 */
#pragma once

#include "analysis/capture/file.h"
#include "analysis/trace/trace.h"

struct windows;

/* Called while the trace holds the history of `extent`, and a little on either side. */
typedef int window_visitor(void *context, struct interval extent);

/*
 * Takes over `file`. `*out` is NULL if the trace holds it all, as for a short capture or a pipe.
 * Errors: capture_read()'s and the visitor's.
 */
int windows_read(FILE *file, struct trace *trace, struct capture_condition *condition,
		 window_visitor *visit, void *context, struct windows **out);
/* For what needs all history at once. */
void windows_join(struct windows *windows);
/* As windows_load(), but into a twin of the trace, and on any thread while no other loads. */
int windows_load_twin(const struct windows *windows, uint64_t time_ns, struct trace *twin);
/* Then makes that window the trace's. */
void windows_take_twin(struct windows *windows, uint64_t time_ns, struct trace *twin);

/* These accept NULL. */
void windows_free(struct windows *windows);
/*
 * Loads the window that holds the instant after `time_ns`, and tells its extent; together they
 * cover all time. Returns 0, -ESTALE if the file has changed, or an error of reading it.
 */
int windows_load(struct windows *windows, uint64_t time_ns, struct interval *extent);
/* The extent of that window. */
struct interval windows_extent(const struct windows *windows, uint64_t time_ns);
void windows_unload(struct windows *windows);
