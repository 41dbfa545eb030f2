/*
 * What really happened, for tests to compare with. It goes straight into the mapped file
 * $NPU_SIM_TRUTH, which tests/sim/truth.py reads while the job runs or after it has ended.
 */
#pragma once

#include "tests/sim/device/model.h"

void truth_open(int32_t host_pid);
/* A small number that stands for the text. */
uint32_t truth_name(const char *text);
/* One successful send, which began at `sent_ns` and put `task` on the device. */
void truth_submission(struct task_ref task, uint32_t sq_id, uint32_t name, uint64_t sent_ns);
void truth_full_ring(void);
/* Writes down the ends that have become known since their tasks were sent. */
void truth_settle(void);
uint64_t truth_submission_count(void);

/* A span that only the job knows of: "step", "stall", "pause". */
void truth_note(const char *name, uint64_t start_ns, uint64_t end_ns);
/* From now on, recording this event stands for a step's boundary and sends nothing. */
void truth_mark_steps_by(const void *event);
/* Returns whether it is that event. */
bool truth_note_if_step(const void *event);
/* Says that the job is ready, then waits until the FIFO $NPU_SIM_GATE, if any, is opened. */
void truth_wait_at_gate(void);
bool truth_stop_requested(void);
