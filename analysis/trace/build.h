/* What the parts of trace_sink() share. Events may come from any file, so they trust none. */
#pragma once

#include "analysis/trace/trace.h"

/* 146 years: lets later stages add and subtract times freely. */
#define MAX_TIME_NS (1ULL << 62)

static inline uint64_t before(uint64_t time_ns, uint64_t duration_ns)
{
	return time_ns - MIN(time_ns, duration_ns);
}

static inline struct span span_of(const struct thread *thread, uint64_t end_ns,
				  uint64_t duration_ns)
{
	return (struct span){ .start_ns = before(end_ns, duration_ns),
			      .end_ns = end_ns,
			      .thread = thread->index,
			      .direction = -1 };
}

/* In thread_events.c. `job` is NULL for a thread of any other process. */
int take_thread_event(struct trace *trace, struct job *job, const struct event *event,
		      const void *data);

/* In job_events.c. */
int take_job_event(struct job *job, const struct event *event);
int add_submission(struct job *job, struct thread *thread, const struct event *event);
int add_call(struct job *job, struct thread *thread, const struct event *event);
int add_mark(struct job *job, const struct thread *thread, const struct event *event);
int set_property(const struct trace *trace, property_list *properties, const struct event *event);

/* Version 1 said only when a stack was taken, which is this soon after its wait. */
#define JOINED_STACK_DELAY_NS NS_PER_MS

/* In stack_events.c. `kind` is for version 1, where the id is that of a text. */
int find_stack(struct trace *trace, uint32_t id, enum frame_kind kind, uint32_t *out);
int add_frame(struct trace *trace, const struct event *event, const char *data);
void add_stack(struct trace *trace, struct job *job, struct thread *thread,
	       const struct event *event);
int add_joined_stack(struct trace *trace, struct job *job, struct thread *thread,
		     const struct event *event);

/* In kernel_events.c. */
int take_kernel_event(struct job *job, const struct event *event, const void *data);
