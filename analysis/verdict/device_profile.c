#include <math.h>

#include "analysis/verdict/findings.h"
#include "hal/abi/flops.h"

/* Whether the job ran on before and after, in steps that take up most of the recording. */
static bool is_cut_amid_steps(const struct findings *findings)
{
	const struct job *job = findings->job;

	return job->had_sent && !job->exit_ns && !job->kept_steps.count &&
	       !findings->is_selection && findings->step_source != STEPS_NONE &&
	       findings->steps.count >= 2 &&
	       2 * (VEC_BACK(findings->steps).end_ns - findings->steps.items[0].start_ns) >
		       VEC_BACK(findings->covered).end_ns - findings->covered.items[0].start_ns;
}

int device_profile_add(struct findings *findings, struct interval part)
{
	struct kinds *kinds = &findings->device.kinds;
	size_t first = VEC_COUNT_UNTIL(findings->steps, end_ns, part.start_ns);
	size_t end = VEC_COUNT_UNTIL(findings->steps, start_ns, part.end_ns - 1);
	struct interval whole = { 0 };
	int err = kinds_add(kinds, &findings->heads, part);

	for (size_t i = first; !err && i < end; i++) {
		const struct step *step = &findings->steps.items[i];
		struct interval extent = { step->start_ns, step->end_ns };

		if (step->is_light)
			continue;
		if (findings->light_steps || is_cut_amid_steps(findings))
			kinds_add_step(kinds, &findings->heads, interval_within(extent, part));
		if (extent.start_ns >= part.start_ns && extent.end_ns <= part.end_ns)
			whole = extent;
	}
	return err || !whole.end_ns ? err : kinds_keep_step(kinds, &findings->heads, whole);
}

int device_profile_finish(struct findings *findings)
{
	struct device_profile *profile = &findings->device;

	return kinds_finish(&profile->kinds, findings->submissions, findings->light_steps ? 0 : findings->active_ns)
		       ?: device_operators_list(&profile->kinds, &profile->operators)
		       ?: modules_list(&profile->kinds, &profile->modules)
		       ?: callers_list(&profile->kinds, &profile->callers);
}

void device_profile_rate(struct findings *findings)
{
	struct device_profile *profile = &findings->device;
	bool has_steps = findings->step_source != STEPS_NONE && findings->mean_step_ns > 0;
	struct step_flops step = kinds_step_flops(&profile->kinds, (double)findings->active_ns /
									   findings->mean_step_ns);

	profile->peak_flops = findings->counters.devices.count ? 0 : NAN;
	VEC_FOR(device, findings->counters.devices)
		profile->peak_flops += chip_rate(&device->identity).peak_flops;
	profile->flops_per_step = has_steps ? step.flops : NAN;
	profile->uncounted_kernels = step.uncounted;
	profile->mfu =
		profile->flops_per_step * NS_PER_S / findings->mean_step_ns / profile->peak_flops;
}

void device_profile_free(struct device_profile *profile)
{
	kinds_free(&profile->kinds);
	device_operators_free(&profile->operators);
	VEC_FREE(profile->modules);
	VEC_FREE(profile->callers);
}

/* The starved share is known better than by these samples alone, so they divide only the rest. */
double device_state_share(const struct findings *findings, enum device_state state)
{
	const double *shares = findings->device.kinds.state_shares;
	double known = 0;

	for (int each = DEVICE_WAITING; each < DEVICE_STATES; each++)
		known += each == DEVICE_UNSEEN ? 0 : shares[each];
	return known > 0 ? (1 - findings->starved_fraction) * shares[state] / known : NAN;
}

double kind_peak_share(const struct findings *findings, const struct task_kind *kind, double ns)
{
	const struct kernel *kernel = job_kernel(findings->job, kind->kernel);
	double peak = findings->device.peak_flops / (double)findings->counters.devices.count;

	if (!kernel || kind->has_changing_shapes || kind_sample_count(kind) < FIRM_SAMPLES)
		return NAN;
	VEC_FOR(tensor, kernel->tensors) {
		if (tensor->rank >= 2)
			return kind->flops * kind->count * NS_PER_S / ns / peak /
			       type_peak_share(tensor->type, kernel->is_hf32);
	}
	return NAN;
}
