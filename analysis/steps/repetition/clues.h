/* What is known of training and serving jobs, put as questions about a loop. */
#pragma once

#include "analysis/steps/repetition/loop.h"

#define UPDATE_KERNELS 3 /* fewer are no optimizer: they only add up a loss or a metric */

bool clue_window_has(const struct sign_index *index, enum op_role role);

/* Whether names show that a lap ends as a step does. A router and a metric use ArgMax too. */
bool clue_is_closed(const struct loop *loop);
bool clue_runs_backward(const struct loop *loop);
/* Whether the next input follows a lap's backward pass with no optimizer between. */
bool clue_lacks_update(const struct loop *loop);
/* Whether laps are whole enough to be steps even where other work takes most of the time. */
bool clue_stands_alone(const struct loop *loop);

/* Evaluation runs the usual kernels again, and a prefill runs others in their place. */
bool clue_is_other_pass(const struct loop *loop, const struct lap_difference *difference);
/* Whether a lap holds work that the other laps lead up to: an optimizer, or a model's two ends. */
bool clue_completes_laps(const struct loop *loop, const struct lap_difference *difference);
