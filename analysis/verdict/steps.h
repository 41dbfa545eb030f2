/* Chooses the steps and the time that a job's figures cover, and compares the steps. */
#pragma once

#include "analysis/support/statistics.h"
#include "analysis/verdict/findings.h"

/* What the first pass gathers for that. Start from zero. */
struct step_survey {
	struct stepper *stepper;
	/* Every `stride`th time from one sync or replay to the next. */
	number_list beats;
	uint64_t stride, beat_count, beat_ns;
};

int step_survey_add(struct step_survey *survey, const struct job *job,
		    const struct findings_options *options, struct interval extent);
void step_survey_free(struct step_survey *survey);

/* Returns 0, -ENOMEM, or -ERANGE if no step is among those selected. */
int findings_cut_steps(struct findings *findings, struct step_survey *survey,
		       const struct findings_options *options);
/* Once their time is added up. */
int findings_compare_steps(struct findings *findings);
/* A bit for each cause that some step spent host time on. */
uint32_t steps_host_causes(const struct findings *findings);
