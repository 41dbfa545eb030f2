/* The parts of a report that name the job's code: a cause's lines and gain, and the functions. */
#pragma once

#include "analysis/support/json_out.h"
#include "analysis/support/sentence.h"
#include "analysis/verdict/findings.h"

/* An array of its frames, outermost first. */
void stack_write_json(const struct trace *trace, const char *key, uint32_t stack,
		      struct json_out *json);

void lines_print(const struct findings *findings, const struct cause_total *total, int indent,
		 FILE *out);
/* Adds `gain_ns` and `lines` to the open object of a cause. */
void lines_write_json(const struct findings *findings, enum cause cause, struct json_out *json);
/* Empty where it is unknown. */
struct sentence word_gain(const struct findings *findings, enum cause cause);

void functions_print(const struct findings *findings, FILE *out);
void functions_write_json(const struct findings *findings, struct json_out *json);
