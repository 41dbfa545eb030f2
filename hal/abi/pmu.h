/* The AI Cores' performance counters: which events make up a group, and what they mean. */
#pragma once

#include "hal/abi/chips.h"

#define PMU_EVENTS 10
#define PMU_METRICS 12

/* Stored in captures. */
enum pmu_group {
	PMU_NONE = 0,
	PMU_PIPE = 1,
	PMU_ARITHMETIC = 2,
	PMU_MEMORY = 3,
	PMU_MEMORY_L0 = 4,
	PMU_MEMORY_UB = 5,
	PMU_CONFLICTS = 6,
	PMU_L2_CACHE = 7,
	PMU_MEMORY_ACCESS = 8,
	PMU_GROUPS
};

/* The vendor's name, such as "PipeUtilization". */
const char *pmu_group_name(enum pmu_group group);

enum pmu_core {
	PMU_CORE_CUBE, /* or a core that has both units */
	PMU_CORE_VECTOR,
	PMU_CORES
};

/* What a weighted sum of events is divided by. */
enum pmu_basis {
	PER_CYCLE,
	PER_BUSY_SECOND, /* of one core */
	PER_SECOND, /* so the cores add up */
	PER_EVENTS, /* the sum that `divisor` gives */
};

struct pmu_term {
	uint16_t event;
	int16_t weight; /* 0 ends a sum */
};

struct pmu_metric {
	const char *names[PMU_CORES];
	enum pmu_basis basis;
	struct pmu_term terms[6], divisor[7];
};

struct pmu_program {
	uint16_t events[PMU_EVENTS + 1]; /* by slot, up to a 0 */
	const struct pmu_metric *metrics; /* up to one with no name; at most PMU_METRICS */
};

/* NULL where the chip lacks the group. */
const struct pmu_program *pmu_program(const struct chip *chip, enum pmu_group group,
				      enum pmu_core core);

/* A metric's value over any samples is the sum of their amounts over the sum of their bases. */
struct pmu_share {
	double amount, base;
};

/* The base of PER_SECOND is 0, as one sample does not tell its length. */
struct pmu_share pmu_evaluate(const struct pmu_program *program, const struct pmu_metric *metric,
			      const uint64_t counts[PMU_EVENTS], uint64_t cycles, double core_hz);
