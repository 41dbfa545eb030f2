/* Where each thread of a job that has stopped is, and its ranks grouped by that. */
#pragma once

#include "analysis/ranks/ranks.h"
#include "analysis/support/json_out.h"
#include "analysis/support/sentence.h"

/* Its name, and for a worker's that of its process. */
struct sentence word_waiting_thread(const struct findings *findings, const struct thread *thread);
void waits_print(const struct findings *findings, bool is_verbose, FILE *out);
void waits_write_json(const struct findings *findings, struct json_out *json);

void stack_groups_print(const struct ranks *ranks, bool is_verbose, FILE *out);
void stack_groups_write_json(const struct ranks *ranks, struct json_out *json);
