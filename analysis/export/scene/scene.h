/* Everything on a job's timeline, item by item, for the formats that hold all of it. */
#pragma once

#include "analysis/export/scene/bands.h"
#include "analysis/export/scene/labels.h"
#include "analysis/verdict/session.h"

enum item_kind {
	ITEM_STEP,
	ITEM_SUBMISSION,
	ITEM_CALL,
	ITEM_IOCTL,
	ITEM_MARK,
	ITEM_STATE, /* a thread's, named by its cause */
	ITEM_WAKEUP, /* from when the thread was woken until it ran */
	ITEM_CPU_RUN,
	ITEM_QUEUE_DEPTH,
	ITEM_BAND,
	ITEM_LOSS,
	ITEM_TASK, /* a submission, as the device ran it */
	ITEM_ESTIMATED_TASK, /* where the device timed none; it lasts the mean of its kind */
	ITEM_COUNTER,
	ITEM_STACK, /* where a thread was in Python; those of one thread come in order */
	ITEM_KINDS,
};

#define ALL_ITEMS ((1U << ITEM_KINDS) - 1)
#define TASK_ITEMS (1U << ITEM_TASK | 1U << ITEM_ESTIMATED_TASK)

struct item {
	enum item_kind kind;
	uint64_t start_ns, end_ns; /* equal for an instant */
	const struct thread *thread; /* thread 0 where it is nobody's */
	uint32_t name, culprit, where; /* labels */
	uint64_t serial; /* of a submission or its task, counting from 0 */
	const struct task_kind *task_kind;
	bool is_estimate;
	bool is_cut; /* it went on beyond the time that is exported */
	union {
		const struct step *step;
		const struct submission *submission;
		const struct span *span; /* of a call or an ioctl */
		enum cause cause; /* of a state */
		const struct thread *waker;
		uint16_t cpu;
		uint32_t stack;
		struct {
			uint16_t id, pending;
		} queue;
		const struct band *band;
		struct {
			const struct device *device;
			const struct series *series;
			double value;
		} counter;
	};
};

struct item_visitor {
	unsigned kinds; /* bit N: it wants kind N */
	struct labels *labels;
	/* The item holds only during the call. */
	void (*visit)(void *context, const struct item *item);
	void *context;
};

/* Errors: those of findings_walk(). */
int scene_walk(struct findings *findings, const struct item_visitor *visitor);
/* The time that is exported: that of the figures and, if the job fell silent, the silence. */
struct interval scene_extent(const struct findings *findings);
/* Add it to a time of the capture to get the vendor's clock, nanoseconds since 1970. */
uint64_t epoch_offset_ns(const struct trace *trace);
/* The same, but as its group's first rank counts, if their collectives line the two up. */
uint64_t common_offset_ns(const struct session *session, size_t job);
