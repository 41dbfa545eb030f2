#include "analysis/verdict/device_limit.h"

#include <math.h>

#include "analysis/counters/words.h"
#include "analysis/verdict/device_figures.h"

#define LOWERED_FREQUENCY 0.9
/* Neither memory nor a link gets much nearer to its nominal rate than this. */
#define SATURATED 0.7
#define DOMINANT 0.5
/* PCIe 4.0 with 16 lanes, where sysfs does not tell. */
#define USUAL_PCIE_MB_PER_S 31500

static double mean(const struct findings *findings, const char *name)
{
	return job_counter(findings, name, &findings->covered);
}

static const char *check_frequency(const struct findings *findings, struct sentence *reason)
{
	int32_t rated = findings->counters.devices.items[0].identity.rated_mhz;
	double mhz = mean(findings, COUNTER_AICORE_MHZ);

	if (!(mhz < LOWERED_FREQUENCY * rated))
		return NULL;
	say(reason,
	    "a lowered frequency: the AI Cores ran at %.0f of their %d MHz. Check the device's "
	    "cooling and power limit",
	    mhz, rated);
	return "frequency";
}

static const char *check_pcie(const struct findings *findings, struct sentence *reason)
{
	int32_t link = findings->counters.devices.items[0].identity.pcie_mb_per_s;
	double rate = fmax(mean(findings, COUNTER_PCIE_H2D), mean(findings, COUNTER_PCIE_D2H));
	double share = rate / 1e6 / (link > 0 ? link : USUAL_PCIE_MB_PER_S);

	if (!(share >= SATURATED))
		return NULL;
	say(reason, "PCIe: it carried %s one way, %s of %s. Keep data on the device, or send less",
	    counter_words(COUNTER_PCIE_H2D, rate).text, percent_words(share).text,
	    link > 0 ? "the link" : "a usual link");
	return "pcie";
}

static const char *check_memory(const struct findings *findings, struct sentence *reason)
{
	double hbm = mean(findings, COUNTER_HBM_BANDWIDTH) / 100;
	double share = fmax(hbm, mean(findings, COUNTER_DDR_BANDWIDTH) / 100);

	if (!(share >= SATURATED))
		return NULL;
	say(reason,
	    "%s bandwidth, of which %s was in use. Fuse operators, use larger batches or narrower "
	    "types",
	    share == hbm ? "HBM" : "DDR", percent_words(share).text);
	return share == hbm ? "hbm_bandwidth" : "ddr_bandwidth";
}

/* The share of all time in which a pipe of one type of core worked. */
static double pipe_share(const struct findings *findings, const char *cores, const char *ratio)
{
	return mean(findings, cores) / 100 * mean(findings, ratio);
}

/* The share of the time that one type of core had kernels for; NAN if many have no known type. */
static double sampled_share(const struct findings *findings, enum core_type core,
			    enum core_type mixed)
{
	double own_ns = 0, typed_ns = 0, all_ns = 0;

	VEC_FOR(kind, findings->device.kinds.list) {
		enum core_type type = kind_core(findings->job, kind);
		double ns = kind->class <= CLASS_GRAPH ? fmax(kind->mean_ns * kind->count, 0) : 0;

		own_ns += type == core || type == mixed ? ns : 0;
		typed_ns += type == CORE_UNKNOWN || type == CORE_MIX ? 0 : ns;
		all_ns += ns;
	}
	return typed_ns > SATURATED * all_ns ? fmin(own_ns / (double)findings->active_ns, 1) : NAN;
}

/* A polled "AI Core" may count both types of core, so the kernels' own types come first. */
static const char *check_kernels(const struct findings *findings, struct sentence *reason)
{
	double cube = sampled_share(findings, CORE_CUBE, CORE_MIX_CUBE);
	double vector = sampled_share(findings, CORE_VECTOR, CORE_MIX_VECTOR);
	double busy = fmax(mean(findings, COUNTER_AICORE), mean(findings, COUNTER_VECTOR)) / 100;

	/* A kernel may hold its queue and yet leave the cores idle. */
	if (!(fmax(cube, vector) >= DOMINANT || cube + vector >= SATURATED) || busy < DOMINANT / 2)
		return NULL;
	say(reason,
	    "the %s cores, whose kernels take an estimated %s of the time. "
	    "--aic-metrics PipeUtilization shows whether they compute or load",
	    cube > vector ? "cube" : "vector", percent_words(fmax(cube, vector)).text);
	return cube > vector ? "cube" : "vector";
}

static const char *check_cores(const struct findings *findings, struct sentence *reason)
{
	double cube = pipe_share(findings, COUNTER_AICORE, "aic_mac_ratio");
	double vector = fmax(pipe_share(findings, COUNTER_VECTOR, "aiv_vec_ratio"),
			     pipe_share(findings, COUNTER_AICORE, "aic_vec_ratio"));
	double loading = fmax(pipe_share(findings, COUNTER_AICORE, "aic_mte2_ratio"),
			      pipe_share(findings, COUNTER_VECTOR, "aiv_mte2_ratio"));
	bool has_pipes = !isnan(cube) || !isnan(vector), is_cube;

	if (!has_pipes && !isnan(sampled_share(findings, CORE_CUBE, CORE_MIX_CUBE)))
		return check_kernels(findings, reason);
	if (!has_pipes) {
		vector = mean(findings, COUNTER_VECTOR) / 100;
		cube = mean(findings, COUNTER_CUBE) / 100;
		/* Where there are vector cores, "AI Core" means the cube cores. */
		if (isnan(cube) && !isnan(vector))
			cube = mean(findings, COUNTER_AICORE) / 100;
	}
	/* Loads overlap the arithmetic, so they are the limit only where that has little to do. */
	if (loading >= SATURATED && !(fmax(cube, vector) >= DOMINANT)) {
		say(reason,
		    "memory bandwidth: the cores were loading data for %s of the time. Fuse "
		    "operators, or use narrower types",
		    percent_words(loading).text);
		return "hbm_bandwidth";
	}
	/* Where they work in turn, neither alone need fill half of the time. */
	if (!(fmax(cube, vector) >= DOMINANT || cube + vector >= SATURATED))
		return NULL;
	is_cube = fmax(cube, vector) == cube;
	say(reason, "the %s %s, busy for %s of the time", is_cube ? "cube" : "vector",
	    has_pipes ? "units" : "cores", percent_words(fmax(cube, vector)).text);
	if (!has_pipes)
		say(reason, ". --aic-metrics PipeUtilization shows whether they compute or load");
	return is_cube ? "cube" : "vector";
}

struct device_limit device_limit_find(const struct findings *findings)
{
	static const char *(*const checks[])(const struct findings *,
					     struct sentence *) = { check_frequency, check_pcie,
								    check_memory, check_cores };
	struct device_limit limit = { 0 };

	if (findings->verdict != VERDICT_DEVICE_BOUND || !findings->counters.devices.count)
		return limit;
	for (size_t i = 0; !limit.name && i < ARRAY_SIZE(checks); i++)
		limit.name = checks[i](findings, &limit.reason);
	if (!limit.name) {
		limit.name = "unknown";
		say(&limit.reason, "nothing that the counters show. Its kernels may be small%s",
		    isnan(mean(findings, COUNTER_BUSIEST_CORE))
			    ? "; --profiler-level 2 looks closer"
			    : "");
	}
	return limit;
}
