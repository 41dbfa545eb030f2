#include "analysis/report/operator_advice.h"

#include <math.h>

#include "analysis/report/tensors.h"
#include "analysis/support/text.h"
#include "hal/abi/flops.h"

/* Of the job's time. */
#define NOTABLE_SHARE 0.03
/* The vendor's advisor has these two as well. */
#define SLOW_AI_CPU_NS (20.0 * NS_PER_US)
#define ALIGNED_ELEMENTS 256
/* A shorter kernel is mostly its launch, however many cores it has. */
#define LONG_KERNEL_NS (50.0 * NS_PER_US)
#define TINY_KERNEL_NS (10.0 * NS_PER_US)
#define SHORTEST_RUN 8
#define GOOD_PEAK_SHARE 0.6
#define POOR_PEAK_SHARE 0.3

/* The kinds that a rule holds for. */
struct offenders {
	const struct task_kind *worst;
	double ns, count;
	char buffer[OP_NAME_SIZE];
	const char *name;
	struct sentence tensors;
};

static double time_of(const struct task_kind *kind)
{
	return fmax(kind->mean_ns * kind->count, 0);
}

static const char *type_of(const struct findings *findings, const struct task_kind *kind)
{
	const struct kernel *kernel = job_kernel(findings->job, kind->kernel);

	return trace_text(findings->job->trace, kernel && kernel->type ? kernel->type : kind->name ?: findings->job->ops.items[kind->op].name);
}

static int cores_for(const struct findings *findings, const struct task_kind *kind)
{
	const struct device *device = findings->counters.devices.items;
	enum core_type core = kind_core(findings->job, kind);

	if (!findings->counters.devices.count)
		return 0;
	return core == CORE_VECTOR ? chip_rate(&device->identity).vector_cores
	       : core == CORE_CUBE || core == CORE_MIX_CUBE
		       ? chip_rate(&device->identity).cube_cores
		       : 0;
}

/* The best that the bounds of its time allow. */
static double best_peak_share(const struct findings *findings, const struct task_kind *kind)
{
	return kind_peak_share(findings, kind, kind_figures(kind).low_ns);
}

static bool runs_on_ai_cpu(const struct findings *findings, const struct task_kind *kind)
{
	return kind_core(findings->job, kind) == CORE_AI_CPU && kind->mean_ns >= SLOW_AI_CPU_NS;
}

static bool is_unaligned(const struct findings *findings, const struct task_kind *kind)
{
	const struct kernel *kernel = job_kernel(findings->job, kind->kernel);

	if (!kernel || cube_work_of(type_of(findings, kind)) != WORK_MATMUL || isnan(kind->flops) ||
	    kind_peak_share(findings, kind, time_of(kind)) >= GOOD_PEAK_SHARE)
		return false;
	VEC_FOR(tensor, kernel->tensors) {
		if (tensor->rank >= 2 && tensor->format != FORMAT_FRACTAL_NZ &&
		    tensor->dims[tensor->rank - 1] > ALIGNED_ELEMENTS &&
		    tensor->dims[tensor->rank - 1] % ALIGNED_ELEMENTS)
			return true;
	}
	return false;
}

static bool has_few_blocks(const struct findings *findings, const struct task_kind *kind)
{
	int64_t blocks = kind_blocks(findings->job, kind);

	return blocks && 2 * blocks < cores_for(findings, kind) && kind->mean_ns >= LONG_KERNEL_NS;
}

static bool only_converts(const struct findings *findings, const struct task_kind *kind)
{
	const char *type = type_of(findings, kind);

	return strstr(type, "Cast") || strstr(type, "TransData") || strcmp(type, "Transpose") == 0;
}

static bool changes_shapes(const struct findings *findings, const struct task_kind *kind)
{
	(void)findings;
	return kind->has_changing_shapes;
}

static bool is_far_below_peak(const struct findings *findings, const struct task_kind *kind)
{
	return cube_work_of(type_of(findings, kind)) == WORK_MATMUL &&
	       best_peak_share(findings, kind) < POOR_PEAK_SHARE;
}

static void say_ai_cpu(struct sentence *text, const struct findings *findings,
		       const struct offenders *found)
{
	(void)findings;
	say(text,
	    "kernels on the AI CPU, which is far slower than the AI Cores. The longest is %s%s. "
	    "Another type of "
	    "input, such as INT32 or FLOAT for INT64 or DOUBLE, often has a kernel for the cores.",
	    found->name, found->tensors.text);
}

static void say_unaligned(struct sentence *text, const struct findings *findings,
			  const struct offenders *found)
{
	(void)findings;
	say(text,
	    "matmuls whose rows are no multiple of %d elements long. The longest is %s%s. Pad that "
	    "dimension.",
	    ALIGNED_ELEMENTS, found->name, found->tensors.text);
}

static void say_few_blocks(struct sentence *text, const struct findings *findings,
			   const struct offenders *found)
{
	say(text,
	    "kernels that leave most cores idle. The longest is %s%s, on %u of %d. Give it more "
	    "rows at a time, or "
	    "run it beside other work on a second stream.",
	    found->name, found->tensors.text, kind_blocks(findings->job, found->worst),
	    cores_for(findings, found->worst));
}

static void say_converts(struct sentence *text, const struct findings *findings,
			 const struct offenders *found)
{
	(void)findings;
	say(text,
	    "casts and changes of format. The longest is %s%s. Keep tensors in the type and layout "
	    "in which they are used.",
	    found->name, found->tensors.text);
}

static void say_changing(struct sentence *text, const struct findings *findings,
			 const struct offenders *found)
{
	(void)findings;
	say(text,
	    "kernels whose shapes differed between two steps, such as %s%s. Each new shape misses "
	    "the operator "
	    "cache and is planned on the host. Pad the inputs to a few fixed sizes.",
	    found->name, found->tensors.text);
}

static void say_below_peak(struct sentence *text, const struct findings *findings,
			   const struct offenders *found)
{
	say(text,
	    "matmuls far below the chip's peak for their type. The longest is %s%s, at %s. Larger "
	    "batches, or "
	    "merging matmuls that share an input, give the cores more to do for each byte.",
	    found->name, found->tensors.text,
	    percent_words(kind_peak_share(findings, found->worst, time_of(found->worst))).text);
}

static const struct rule {
	const char *name;
	bool (*holds)(const struct findings *, const struct task_kind *);
	void (*say)(struct sentence *, const struct findings *, const struct offenders *);
} rules[OPERATOR_RULES - 1] = {
	{ "ai_cpu", runs_on_ai_cpu, say_ai_cpu },
	{ "unaligned_matmul", is_unaligned, say_unaligned },
	{ "few_blocks", has_few_blocks, say_few_blocks },
	{ "casts", only_converts, say_converts },
	{ "changing_shapes", changes_shapes, say_changing },
	{ "slow_matmul", is_far_below_peak, say_below_peak },
};

static bool is_launch_bound(const struct findings *findings)
{
	return findings->verdict == VERDICT_HOST_BOUND && findings->causes.count &&
	       (findings->causes.items[0].cause == CAUSE_HOST_CODE ||
		findings->causes.items[0].cause == CAUSE_SYNC) &&
	       2 * findings->own_work_ns < (double)findings->starved_ns;
}

static bool apply(const struct rule *rule, const struct findings *findings,
		  struct operator_advice *out)
{
	struct offenders found = { 0 };
	const struct kernel *kernel;

	VEC_FOR(kind, findings->device.kinds.list) {
		if (kind->class != CLASS_KERNEL || !(kind->count > 0) ||
		    !rule->holds(findings, kind))
			continue;
		found.ns += time_of(kind);
		found.count += kind->count;
		if (!found.worst || time_of(kind) > time_of(found.worst))
			found.worst = kind;
	}
	/* New shapes cost the host its time, and not the device. */
	if (!found.worst || !(found.ns >= NOTABLE_SHARE * (double)findings->active_ns ||
			      (rule->holds == changes_shapes &&
			       found.count >= NOTABLE_SHARE * (double)findings->submissions)))
		return false;
	kernel = job_kernel(findings->job, found.worst->kernel);
	found.name = kind_name(findings->job, found.worst, found.buffer);
	if (kernel && word_tensors(kernel->tensors).length)
		say(&found.tensors, " (%s)", word_tensors(kernel->tensors).text);
	*out = (struct operator_advice){ rule->name, .device_ns = found.ns };
	say(&out->text, "%s of the time goes to ",
	    percent_words(found.ns / (double)findings->active_ns).text);
	rule->say(&out->text, findings, &found);
	return true;
}

/* Only so many samples met it that it must be short. */
static bool is_tiny(const struct findings *findings, const struct task_kind *kind)
{
	return kind->class == CLASS_KERNEL && kind_core(findings->job, kind) == CORE_VECTOR &&
	       kind->mean_ns < TINY_KERNEL_NS &&
	       kind_figures(kind).high_ns < LONG_KERNEL_NS * kind->count;
}

static bool find_tiny_runs(const struct findings *findings, struct operator_advice *out)
{
	const struct kinds *kinds = &findings->device.kinds;
	size_t run = 0, in_runs = 0, longest = 0, first = 0;
	double run_ns = 0, step_ns = 0;
	char buffer[OP_NAME_SIZE];

	for (size_t i = 0; i <= kinds->last_step.count; i++) {
		const struct task_kind *kind =
			i < kinds->last_step.count ? &kinds->list.items[kinds->last_step.items[i]]
						   : NULL;

		if (kind && is_tiny(findings, kind)) {
			run++;
			run_ns += kind->mean_ns;
			continue;
		}
		in_runs += run >= SHORTEST_RUN ? run : 0;
		step_ns += run >= SHORTEST_RUN ? run_ns : 0;
		first = run > longest ? i - run : first;
		longest = MAX(longest, run);
		run = 0;
		run_ns = 0;
	}
	if (!in_runs || findings->step_source == STEPS_NONE ||
	    !(is_launch_bound(findings)
		      ? 4 * in_runs >= kinds->last_step.count
		      : findings->verdict != VERDICT_HOST_BOUND &&
				step_ns >= NOTABLE_SHARE * findings->median_step_ns))
		return false;
	*out = (struct operator_advice){ "tiny_operators",
					 .device_ns = step_ns * (double)findings->active_ns /
						      findings->mean_step_ns };
	say(&out->text,
	    "%zu of a step's %zu tasks are vector kernels of under %s, in runs of up to %zu. The "
	    "longest begins with",
	    in_runs, kinds->last_step.count, duration_words(TINY_KERNEL_NS).text, longest);
	for (size_t i = 0; i < 3; i++)
		say(&out->text, "%s %s", i ? "," : "",
		    kind_name(findings->job, &kinds->list.items[kinds->last_step.items[first + i]],
			      buffer));
	say(&out->text, ". A fused operator or torch.compile would launch each run as one.");
	return true;
}

static int by_time(const void *a, const void *b)
{
	return COMPARE(((const struct operator_advice *)b)->device_ns,
		       ((const struct operator_advice *)a)->device_ns);
}

size_t operator_advice_find(const struct findings *findings,
			    struct operator_advice out[OPERATOR_RULES])
{
	size_t count = 0;

	if (!findings->active_ns)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++) {
		/* A faster kernel only makes a starved device wait longer. */
		if (findings->verdict != VERDICT_HOST_BOUND || rules[i].holds == changes_shapes)
			count += apply(&rules[i], findings, &out[count]);
	}
	count += find_tiny_runs(findings, &out[count]);
	qsort(out, count, sizeof(*out), by_time);
	return count;
}
