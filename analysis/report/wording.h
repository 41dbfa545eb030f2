/* The sentences that every form of report shares. */
#pragma once

#include "analysis/support/sentence.h"
#include "analysis/verdict/findings.h"

/* "host-bound, NPU starved for 41% of a 50 ms step" */
struct sentence word_verdict(const struct findings *findings);
/* "python (pid 4242, rank 3, NPU 3)" */
struct sentence word_stall(uint64_t still_ns);
struct sentence word_job(const struct job *job);
/* These three are empty where nothing is known. */
struct sentence word_culprit(const struct findings *findings, enum cause cause);
struct sentence word_where(const struct findings *findings, enum cause cause);
struct sentence word_advice(const struct findings *findings, const struct cause_total *total);
/* "NPU" for NULL. */
struct sentence name_device(const struct device_share *share);
/* What a slow step had more of than the usual one. */
struct sentence word_slow_step(const struct findings *findings, const struct step *step);
/* What a thread was doing when the recording ended. */
struct sentence word_last_wait(const struct findings *findings, const struct thread_wait *wait);
