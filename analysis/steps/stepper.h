/* Cuts a job into steps by the most exact means that it offers, live or offline. */
#pragma once

#include "analysis/trace/trace.h"

/* Stored in captures. */
enum step_source {
	STEPS_NONE = 0,
	STEPS_INFERRED = 1,
	STEPS_MARKER = 2,
	STEPS_OPERATOR = 3,
	STEPS_FRAMEWORK = 4,
	STEP_SOURCES
};

const char *step_source_name(enum step_source source);

struct stepper;

/* `step_op` names the operator that ends each step, or is NULL. Both must outlive the stepper. */
struct stepper *stepper_new(const struct job *job, const char *step_op);
void stepper_free(struct stepper *stepper); /* accepts NULL */

/* Leaves out all that the job holds so far. */
void stepper_skip_history(struct stepper *stepper);
/* Live: reads what the job has gained, up to `now_ns`. */
int stepper_poll(struct stepper *stepper, uint64_t now_ns);
/* Offline: reads up to `until_ns`, so that this history may be forgotten. */
int stepper_read(struct stepper *stepper, uint64_t until_ns);
/* Reads the rest; nothing more will come. */
int stepper_finish(struct stepper *stepper);
/* At most this many steps can be taken now. */
size_t stepper_ready(const struct stepper *stepper);
/* Hands over the next whole step, which is (start, end], or returns false. */
bool stepper_take(struct stepper *stepper, struct interval *step);
/* Of that step, if the recorder followed it. */
struct step_counts stepper_counts(const struct stepper *stepper);

enum step_source stepper_source(const struct stepper *stepper);
/* The sources without which it finds no step by itself, as a mask. */
unsigned stepper_needs(const struct stepper *stepper);
/* Whether waiting longer for a first step is likely to be in vain. */
bool stepper_sees_no_period(const struct stepper *stepper);
/* Why there are no steps or what is doubtful about them, as a sentence; else NULL. */
const char *stepper_doubt(const struct stepper *stepper);
