/* A second history for a trace's directory, so that one window is loaded while another is read. */
#pragma once

#include "analysis/trace/trace.h"

/* It borrows the directory, which must not change meanwhile. NULL: out of memory. */
struct trace *twin_new(const struct trace *trace);
void twin_free(struct trace *twin); /* accepts NULL */
void twin_swap_history(struct trace *twin, struct trace *trace);
