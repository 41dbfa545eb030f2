/* Trouble on the NPU's own network port, from --sys-io. */
#pragma once

#include "analysis/support/sentence.h"
#include "analysis/verdict/findings.h"

#define MOST_BURSTS 3

/* Each is NAN where it was not polled. */
struct network_trouble {
	double retries, pause_frames, errors;
};

struct network_burst {
	const struct step *step;
	struct network_trouble trouble;
};

struct network {
	struct network_trouble total, usual; /* of the covered time, and the median of a step */
	double usual_wait_ns;
	struct network_burst bursts[MOST_BURSTS]; /* the worst first; the rest have no step */
};

struct network_trouble network_trouble_in(const struct findings *findings, struct interval range);
/* Returns 0 or -ENOMEM. */
int network_find(const struct findings *findings, struct network *out);
/* "1200 RoCE retries and 30 pause frames"; empty if there were hardly any. */
struct sentence word_trouble(struct network_trouble trouble);
