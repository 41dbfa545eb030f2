/* The lines of the job's code that each cause's starved time belongs to. */
#pragma once

#include "analysis/causes/path.h"

struct line_total {
	enum cause cause;
	uint32_t thread;
	uint32_t stack; /* of all that pass through the line, the one with the most time */
	double ns;
	double function_ns; /* of all lines of its function, for this cause and thread */
};

typedef VEC(struct line_total) line_list;

struct findings;
struct moment;

/* A stack, and the thread whose it is. */
struct thread_stack {
	uint32_t thread, stack;
};

struct thread_stack find_backward_caller(const struct job_threads *threads,
					 const struct path_step *step);

/* Where the thread is that waits for a backward thread just then; else zero. */
static inline struct thread_stack backward_caller(const struct job_threads *threads,
						  const struct path_step *step)
{
	return threads->views[step->thread].runs_backward ? find_backward_caller(threads, step)
							  : (struct thread_stack){ 0 };
}

/* The stack that a moment's cause is shown with. It may be empty. */
struct thread_stack moment_place(const struct findings *findings, const struct moment *moment);

/*
 * Fills `findings.lines` from the sorted `places`. A function's lines stay together, since one
 * whose time is spread over five of them matters more than any of them shows.
 */
int findings_list_lines(struct findings *findings);
/* NULL if the cause has none. Its others follow it. */
const struct line_total *findings_first_line(const struct findings *findings, enum cause cause);
/* Whether that line has most of the cause's time, so that the cause can be said to be there. */
bool findings_line_dominates(const struct findings *findings, enum cause cause);
