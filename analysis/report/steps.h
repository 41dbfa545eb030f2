/* The parts of a report on a job's steps. */
#pragma once

#include "analysis/support/json_out.h"
#include "analysis/support/text.h"
#include "analysis/verdict/findings.h"

#define TIME(ns) (duration_words((double)(ns)).text)

static inline const char *step_word(const struct findings *findings)
{
	return findings->step_source == STEPS_NONE ? "window" : "step";
}

/* Each prints nothing where it has nothing to tell. */
void steps_print(const struct findings *findings, FILE *out);
void step_kinds_print(const struct findings *findings, FILE *out);
void slow_steps_print(const struct findings *findings, bool is_verbose, FILE *out);
void step_kinds_write_json(const struct findings *findings, struct json_out *json);
