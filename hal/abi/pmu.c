#include "hal/abi/pmu.h"

/* clang-format off */
#define LIST(...) { __VA_ARGS__ }
#define METRICS(...) (const struct pmu_metric[]){ __VA_ARGS__, { .names = { NULL } } }
#define METRIC(name, per, ...) \
	{ .names = { "aic_" name, "aiv_" name }, .basis = (per), .terms = { __VA_ARGS__ } }
#define RATIO(name, event) METRIC(name "_ratio", PER_CYCLE, { (event), 1 })
#define RATE(name, event) METRIC(name "_per_s", PER_SECOND, { (event), 1 })
#define BANDWIDTH(name, event, bytes) \
	METRIC(name "_bytes_per_busy_s", PER_BUSY_SECOND, { (event), (bytes) })
#define TRAFFIC(name, ...) METRIC(name "_bytes_per_s", PER_SECOND, __VA_ARGS__)
#define ICACHE_MISSES(misses, requests) \
	{ { "aic_icache_miss_ratio", "aiv_icache_miss_ratio" }, PER_EVENTS, \
	  { { (misses), 1 } }, { { (requests), 1 } } }
/* The cache is shared, so both kinds of core count towards one figure. */
#define L2_HITS(hits, all) { { "l2_hit_ratio", "l2_hit_ratio" }, PER_EVENTS, hits, all }
/* An event whose meaning the vendor does not publish. */
#define RAW(event) RATE("event_" #event, event)

static const struct pmu_program pipe = {
	{ 0x8, 0xa, 0x9, 0xb, 0xc, 0xd, 0x54, 0x55 },
	METRICS(RATIO("vec", 0x8), RATIO("mac", 0xa), RATIO("scalar", 0x9), RATIO("mte1", 0xb),
		RATIO("mte2", 0xc), RATIO("mte3", 0xd), ICACHE_MISSES(0x55, 0x54)),
};

static const struct pmu_program cube_pipe_910b = {
	{ 0x416, 0x417, 0x9, 0x302, 0xc, 0x303, 0x54, 0x55 },
	METRICS(METRIC("mac_ratio", PER_CYCLE, { 0x416, 1 }, { 0x417, 1 }), RATIO("scalar", 0x9),
		RATIO("mte1", 0x302), RATIO("mte2", 0xc), RATIO("fixpipe", 0x303),
		ICACHE_MISSES(0x55, 0x54)),
};

#define ARITHMETIC(int32_operations, other_operations) { \
	{ 0x49, 0x4a, 0x4b, 0x4c, 0x4d, 0x4e, 0x4f }, \
	METRICS(RATIO("mac_fp16", 0x49), RATIO("mac_int8", 0x4a), RATIO("vec_fp32", 0x4b), \
		METRIC("vec_fp16_ratio", PER_CYCLE, { 0x4c, 1 }, { 0x4d, 1 }), \
		RATIO("vec_int32", 0x4e), RATIO("vec_misc", 0x4f), \
		METRIC("cube_fops_per_s", PER_SECOND, { 0x49, 8192 }, { 0x4a, 16384 }), \
		METRIC("vector_fops_per_s", PER_SECOND, { 0x4b, 64 }, { 0x4c, 128 }, { 0x4d, 64 }, \
		       { 0x4e, (int32_operations) }, { 0x4f, (other_operations) })), \
}

static const struct pmu_program arithmetic = ARITHMETIC(64, 32);
static const struct pmu_program arithmetic_310p = ARITHMETIC(16, 16);

/* Where the vendor's two parsers differ on a width, these are those of its sampling one. */
static const struct pmu_program memory = {
	{ 0x15, 0x16, 0x31, 0x32, 0xf, 0x10, 0x12, 0x13 },
	METRICS(BANDWIDTH("ub_read", 0x15, 128), BANDWIDTH("ub_write", 0x16, 128),
		BANDWIDTH("l1_read", 0x31, 512), BANDWIDTH("l1_write", 0x32, 128),
		BANDWIDTH("l2_read", 0xf, 256), BANDWIDTH("l2_write", 0x10, 256),
		BANDWIDTH("main_mem_read", 0x12, 8), BANDWIDTH("main_mem_write", 0x13, 8)),
};

static const struct pmu_program memory_l0 = {
	{ 0x1b, 0x1c, 0x21, 0x22, 0x27, 0x28, 0x29, 0x2a },
	METRICS(BANDWIDTH("l0a_read", 0x1b, 512), BANDWIDTH("l0a_write", 0x1c, 512),
		BANDWIDTH("l0b_read", 0x21, 512), BANDWIDTH("l0b_write", 0x22, 256),
		BANDWIDTH("l0c_read", 0x27, 256), BANDWIDTH("l0c_write", 0x29, 256),
		BANDWIDTH("l0c_cube_read", 0x28, 1024), BANDWIDTH("l0c_cube_write", 0x2a, 1024)),
};

static const struct pmu_program memory_ub = {
	{ 0x10, 0x13, 0x37, 0x38, 0x3d, 0x3e, 0x43, 0x44 },
	METRICS(BANDWIDTH("ub_vector_read", 0x43, 32), BANDWIDTH("ub_vector_write", 0x44, 16),
		BANDWIDTH("ub_scalar_read", 0x37, 16), BANDWIDTH("ub_scalar_write", 0x38, 16),
		BANDWIDTH("ub_mte_read", 0x3d, 16), BANDWIDTH("ub_mte_write", 0x3e, 16)),
};

static const struct pmu_program conflicts = {
	{ 0x64, 0x65, 0x66 },
	METRICS(RATIO("vec_bankgroup_cflt", 0x64), RATIO("vec_bank_cflt", 0x65),
		RATIO("vec_resc_cflt", 0x66)),
};

static const struct pmu_program l2_cache = {
	{ 0x500, 0x502, 0x504, 0x506, 0x508, 0x50a },
	METRICS(RATE("l2_write_hits", 0x500), RATE("l2_write_misses", 0x502),
		RATE("l2_r0_read_hits", 0x504), RATE("l2_r0_read_misses", 0x506),
		RATE("l2_r1_read_hits", 0x508), RATE("l2_r1_read_misses", 0x50a),
		L2_HITS(LIST({ 0x500, 1 }, { 0x504, 1 }, { 0x508, 1 }),
			LIST({ 0x500, 1 }, { 0x502, 1 }, { 0x504, 1 }, { 0x506, 1 }, { 0x508, 1 },
			     { 0x50a, 1 }))),
};

static const struct pmu_program memory_access = {
	{ 0x32, 0x3d, 0x3e, 0x206, 0x20c, 0x50c, 0x50d, 0x50e },
	METRICS(TRAFFIC("main_mem_read", { 0x50d, 128 }, { 0x50e, 128 }),
		TRAFFIC("main_mem_write", { 0x50c, 128 }),
		TRAFFIC("gm_to_l1", { 0x32, 256 }, { 0x206, -256 }),
		TRAFFIC("l0c_to_l1", { 0x206, 128 }),
		TRAFFIC("l0c_to_gm", { 0x20c, 128 }, { 0x206, -128 }),
		TRAFFIC("gm_to_ub", { 0x3e, 128 }), TRAFFIC("ub_to_gm", { 0x3d, 128 })),
};

static const struct pmu_program programs_950[PMU_GROUPS] = {
	[PMU_PIPE] = {
		{ 0x501, 0x301, 0x1, 0x701, 0x202, 0x203, 0x34, 0x35, 0x714 },
		METRICS(RATIO("vec", 0x501), RATIO("mac", 0x301), RATIO("scalar", 0x1),
			RATIO("mte1", 0x701), RATIO("mte2", 0x202), RATIO("mte3", 0x203),
			RATIO("fixpipe", 0x714), ICACHE_MISSES(0x35, 0x34)),
	},
	[PMU_ARITHMETIC] = { { 0x323, 0x324 }, METRICS(RAW(0x323), RAW(0x324)) },
	[PMU_MEMORY] = {
		{ 0x422, 0x423, 0x56f, 0x571, 0x570, 0x572, 0x707, 0x709 },
		METRICS(RAW(0x422), RAW(0x423), RAW(0x56f), RAW(0x571), RAW(0x570), RAW(0x572),
			RAW(0x707), RAW(0x709)),
	},
	[PMU_MEMORY_L0] = {
		{ 0x304, 0x703, 0x306, 0x705, 0x712, 0x30a, 0x308 },
		METRICS(RAW(0x304), RAW(0x703), RAW(0x306), RAW(0x705), RAW(0x712), RAW(0x30a),
			RAW(0x308)),
	},
	[PMU_MEMORY_UB] = {
		{ 0x3, 0x5, 0x70c, 0x206, 0x204, 0x571, 0x572 },
		METRICS(RAW(0x3), RAW(0x5), RAW(0x70c), RAW(0x206), RAW(0x204), RAW(0x571),
			RAW(0x572)),
	},
	[PMU_CONFLICTS] = {
		{ 0x540, 0x556, 0x502, 0x528 },
		METRICS(RAW(0x540), RAW(0x556), RAW(0x502), RAW(0x528)),
	},
	[PMU_L2_CACHE] = {
		{ 0x424, 0x425, 0x426, 0x42a, 0x42b, 0x42c },
		METRICS(RATE("l2_read_hits", 0x424), RATE("l2_read_misses", 0x425),
			RATE("l2_read_victims", 0x426), RATE("l2_write_hits", 0x42a),
			RATE("l2_write_misses", 0x42b), RATE("l2_write_victims", 0x42c),
			L2_HITS(LIST({ 0x424, 1 }, { 0x42a, 1 }),
				LIST({ 0x424, 1 }, { 0x425, 1 }, { 0x42a, 1 }, { 0x42b, 1 }))),
	},
};
/* clang-format on */

static const struct {
	const char *name;
	const struct pmu_program *program;
} groups[PMU_GROUPS] = {
	[PMU_NONE] = { "AiCoreNone", NULL },
	[PMU_PIPE] = { "PipeUtilization", &pipe },
	[PMU_ARITHMETIC] = { "ArithmeticUtilization", &arithmetic },
	[PMU_MEMORY] = { "Memory", &memory },
	[PMU_MEMORY_L0] = { "MemoryL0", &memory_l0 },
	[PMU_MEMORY_UB] = { "MemoryUB", &memory_ub },
	[PMU_CONFLICTS] = { "ResourceConflictRatio", &conflicts },
	[PMU_L2_CACHE] = { "L2Cache", &l2_cache },
	[PMU_MEMORY_ACCESS] = { "MemoryAccess", &memory_access },
};

const char *pmu_group_name(enum pmu_group group)
{
	return groups[group].name;
}

const struct pmu_program *pmu_program(const struct chip *chip, enum pmu_group group,
				      enum pmu_core core)
{
	if ((unsigned)group >= PMU_GROUPS)
		return NULL;
	if (chip->model == MODEL_950)
		return programs_950[group].metrics ? &programs_950[group] : NULL;
	if (chip->model == MODEL_910B)
		return group == PMU_PIPE && core == PMU_CORE_CUBE ? &cube_pipe_910b
								  : groups[group].program;
	if (chip->model == MODEL_310P && group == PMU_ARITHMETIC)
		return &arithmetic_310p;
	return group == PMU_L2_CACHE || group == PMU_MEMORY_ACCESS ? NULL : groups[group].program;
}

static double add_up(const struct pmu_program *program, const struct pmu_term *term,
		     const uint64_t counts[PMU_EVENTS])
{
	double sum = 0;

	for (; term->weight; term++) {
		for (size_t slot = 0; program->events[slot]; slot++) {
			if (program->events[slot] == term->event)
				sum += term->weight * (double)counts[slot];
		}
	}
	return sum;
}

struct pmu_share pmu_evaluate(const struct pmu_program *program, const struct pmu_metric *metric,
			      const uint64_t counts[PMU_EVENTS], uint64_t cycles, double core_hz)
{
	struct pmu_share share = { add_up(program, metric->terms, counts), 0 };

	if (metric->basis == PER_CYCLE)
		share.base = (double)cycles;
	else if (metric->basis == PER_BUSY_SECOND)
		share.base = (double)cycles / core_hz;
	else if (metric->basis == PER_EVENTS)
		share.base = add_up(program, metric->divisor, counts);
	return share;
}
