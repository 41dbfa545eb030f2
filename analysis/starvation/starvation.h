/* When a job's device had nothing pending, from the best evidence at hand. See docs/method.md. */
#pragma once

#include "analysis/counters/task_times.h"
#include "analysis/device/heads.h"
#include "analysis/starvation/odds.h"

enum basis {
	BASIS_SYNCS,
	BASIS_COUNTERS,
	BASIS_QUEUE,
	BASIS_TASK_LOG
};

const char *basis_name(enum basis basis);

enum evidence_kind {
	EVIDENCE_PROOF, /* `idle` is 0 or 1 */
	EVIDENCE_FORWARDER, /* idle, though the host had sent more */
	EVIDENCE_SAMPLED, /* `idle` is a guess without bias, independent of its neighbours' */
	EVIDENCE_COARSE, /* `idle` is a guess that may be wholly wrong */
};

struct evidence {
	uint64_t start_ns, end_ns;
	float idle; /* the share of it */
	uint8_t kind;
	bool one_undelivered; /* so the sender may just have been stopped inside the send */
	uint8_t below, above; /* by so many 255ths, the read's own effect may have put `idle` off */
};

typedef VEC(struct evidence) evidence_list;

/* What the sweeps of some stretch of time showed. */
struct queue_facts {
	size_t sweeps, graph_movements, graph_laps;
	uint64_t known_head_ns, unknown_head_ns; /* with work pending */
	enum {
		END_UNKNOWN,
		END_EMPTY,
		END_PENDING
	} end_state;
};

struct unseen_sends {
	uint64_t time_ns, entries;
	uint64_t since_ns; /* they were sent after this */
};

struct starvation {
	enum basis basis;
	evidence_list evidence; /* a layer; `odds` speak for the time that it leaves open */
	struct odds odds;
	bool odds_borrowed; /* from steps around those that a schedule kept */
	size_t sweeps;
	interval_list holes; /* stretches with no whole sweep, of which the odds cannot speak */
	interval_list communication;
	VEC(struct unseen_sends) unseen_sends; /* how far the tails moved without the send probe */
	struct queue_facts facts;
	/* With BASIS_COUNTERS, as shares of the coarse evidence: what counts, and how far it may
	 * err. */
	struct {
		double trust, below, above;
	} counted;
};

/* From the history that the trace holds. `facts` are those of `extent`. `heads` may be NULL. */
int starvation_measure(const struct job *job, struct interval extent, struct heads *heads,
		       struct starvation *out);
/* The same for one of its devices, as the job numbers them. `view` gets that device's history. */
int starvation_measure_device(const struct job *job, uint16_t device, struct interval extent,
			      struct job *view, struct starvation *out);
void starvation_view_free(struct job *view);
void starvation_free(struct starvation *starvation);
/* Fills in the event that stores one bin of the odds. */
void starvation_odds_event(const struct odds *odds, unsigned bin, struct event *event);

/*
 * The expected starved time in a stretch that lies within `evidence` or, if that is NULL, within
 * open time. `sent_ns` is the last submission before it.
 */
static inline double starved_within(const struct starvation *starvation,
				    const struct evidence *evidence, uint64_t sent_ns,
				    struct interval stretch)
{
	if (evidence)
		return evidence->idle * (double)(stretch.end_ns - stretch.start_ns);
	return odds_idle_until(&starvation->odds, stretch.end_ns - sent_ns) -
	       odds_idle_until(&starvation->odds, stretch.start_ns - sent_ns);
}
