/* Adds up starved time with what is needed for its bounds. All of these start from zero. */
#pragma once

#include "analysis/starvation/starvation.h"

/* Within the time that one `struct starvation` speaks of. */
struct starved_sum {
	double length_ns, estimate_ns, proven_ns, unproven_ns;
	double coarse_low_ns, coarse_high_ns; /* how far coarse evidence may be off */
	double sampled_variance;
	struct age_histogram open;
};

void starved_sum_add(struct starved_sum *sum, const struct evidence *evidence, uint64_t sent_ns,
		     struct interval stretch, double starved_ns);
/* The same for all of `range`. */
void starved_sum_add_range(struct starved_sum *sum, const struct job *job,
			   const struct starvation *starvation, struct interval range);

/* Over any time: each field is a sum. */
struct starved_total {
	double length_ns, estimate_ns;
	double least_ns, most_ns; /* as far as proofs go */
	double below_ns, above_ns; /* errors that no number of samples removes */
	double variance;
};

void starved_total_add(struct starved_total *total, const struct starved_sum *sum,
		       const struct starvation *starvation);

struct starved_share {
	double fraction, low, high;
};

/* A 99% confidence interval, cut to what is proven. With BASIS_SYNCS, the proofs alone. */
struct starved_share starved_total_share(const struct starved_total *total);
