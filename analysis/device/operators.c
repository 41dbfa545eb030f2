#include "analysis/device/operators.h"

#include <math.h>

#include "analysis/trace/properties.h"
#include "hal/abi/flops.h"

#define Z_99 2.576

/* Wilson's interval of the share of the samples, as factors of the time. */
static void bound(struct kernel_figures *figures, struct samples samples, double sampled_part_ns)
{
	double trials = MAX(samples.all_ns, samples.sampled_ns) / samples.cell_ns;
	double share = samples.sampled_ns / samples.cell_ns / trials, z2 = Z_99 * Z_99 / trials;
	double middle = (share + z2 / 2) / (1 + z2);
	double reach = sqrt(z2 * share * (1 - share) + z2 * z2 / 4) / (1 + z2);
	/* The first task may have begun before the first sample. */
	double edge = 1 / samples.passes;

	figures->low_ns = figures->high_ns = figures->ns - sampled_part_ns;
	if (!(sampled_part_ns > 0))
		return;
	figures->low_ns += sampled_part_ns * MAX((middle - reach) / share, 0);
	figures->high_ns += sampled_part_ns * ((middle + reach) / share + edge);
}

static struct kernel_figures figures_of(const struct task_kind *const *kinds, size_t count)
{
	struct kernel_figures sum = { .is_timed = true };
	struct samples pooled = { 0 };
	double sampled_part_ns = 0, untimed = 0, counted = 0;

	for (size_t i = 0; i < count; i++) {
		const struct task_kind *kind = kinds[i];

		sum.count += kind->count;
		if (!isnan(kind->flops)) {
			sum.flops += kind->flops * kind->count;
			counted += kind->count;
		}
		if (isnan(kind->mean_ns)) {
			untimed += kind->count;
			continue;
		}
		sum.ns += kind->mean_ns * kind->count;
		sum.samples += kind_sample_count(kind);
		if (kind_is_timed(kind))
			continue;
		sum.is_timed = false;
		sampled_part_ns += kind->mean_ns * kind->count;
		pooled = (struct samples){ pooled.sampled_ns + kind->samples.sampled_ns,
					   pooled.passes + kind->samples.passes,
					   MAX(pooled.all_ns, kind->samples.all_ns),
					   MAX(pooled.cell_ns, kind->samples.cell_ns) };
	}
	sum.flops = counted > 0 ? sum.flops : NAN;
	bound(&sum, pooled, sampled_part_ns);
	/* Tasks that no head passed are taken to be like the operator's others. */
	if (untimed > 0) {
		double factor = untimed < sum.count ? sum.count / (sum.count - untimed) : NAN;

		sum = (struct kernel_figures){ sum.count,
					       sum.ns * factor,
					       isnan(factor) ? NAN : sum.low_ns,
					       sum.high_ns * factor * factor,
					       sum.flops,
					       sum.is_timed && !isnan(factor),
					       sum.samples };
	}
	return sum;
}

struct kernel_figures kind_figures(const struct task_kind *kind)
{
	return figures_of(&kind, 1);
}

static int compare_times(double a_ns, double b_ns)
{
	return COMPARE(fmax(b_ns, -1), fmax(a_ns, -1));
}

static int by_kind_time(const void *a, const void *b)
{
	const struct task_kind *first = *(const struct task_kind *const *)a;
	const struct task_kind *second = *(const struct task_kind *const *)b;

	return compare_times(first->mean_ns * first->count, second->mean_ns * second->count)
		       ?: COMPARE(first, second);
}

static int by_operator_time(const void *a, const void *b)
{
	const struct device_operator *first = a, *second = b;

	return COMPARE(MAX(first->class, CLASS_COPY), MAX(second->class, CLASS_COPY))
		       ?: compare_times(first->figures.ns, second->figures.ns)
		       ?: strcmp(first->name, second->name);
}

static int add_kind(device_operators *operators, struct map *by_name, const struct job *job,
		    const struct task_kind *kind)
{
	char buffer[OP_NAME_SIZE];
	const char *name = kind_name(job, kind, buffer);
	uint64_t *place =
		map_insert(by_name, hash_mix(kind->class, hash_bytes(name, strlen(name))));
	struct device_operator *found;

	if (!place ||
	    (!*place && VEC_PUSH(*operators, (struct device_operator){ .class = kind->class })))
		return -ENOMEM;
	*place = *place ?: operators->count;
	found = &operators->items[*place - 1];
	found->name = found->name ?: strdup(name);
	found->longest_ns = MAX(found->longest_ns, kind->longest_ns);
	return found->name ? VEC_PUSH(found->kinds, kind) : -ENOMEM;
}

int device_operators_list(const struct kinds *kinds, device_operators *out)
{
	struct map by_name = { 0 };
	bool is_known = false;
	int err = 0;

	VEC_FOR(kind, kinds->list)
		is_known |= kind->count > 0 && (!isnan(kind->mean_ns) || kind->kernel);
	VEC_FOR(kind, kinds->list) {
		if (!err && is_known && kind->count > 0)
			err = add_kind(out, &by_name, kinds->job, kind);
	}
	map_free(&by_name);
	if (err)
		return err;
	VEC_FOR(each, *out) {
		VEC_SORT(each->kinds, by_kind_time);
		each->figures = figures_of(each->kinds.items, each->kinds.count);
	}
	VEC_SORT(*out, by_operator_time);
	return 0;
}

void device_operators_free(device_operators *operators)
{
	VEC_FOR(each, *operators) {
		free(each->name);
		VEC_FREE(each->kinds);
	}
	VEC_FREE(*operators);
}

static bool needs_flops(const struct job *job, const struct task_kind *kind)
{
	char buffer[OP_NAME_SIZE];

	return (kind->name || kind->kernel) &&
	       (!kind->kernel || kind_core(job, kind) != CORE_VECTOR) &&
	       cube_work_of(kind_type(job, kind, buffer)) != WORK_OTHER;
}

struct step_flops kinds_step_flops(const struct kinds *kinds, double steps)
{
	const struct job *job = kinds->job;
	unsigned deep_steps = job->launches.count ? VEC_BACK(job->launches).step : 0;
	struct step_flops sum = { 0 };

	VEC_FOR(launch, kinds->launches) {
		const struct task_kind *kind = &kinds->list.items[launch->kind];

		if (deep_steps && !isnan(kind->flops))
			sum.flops += kind->flops / deep_steps;
		sum.uncounted += isnan(kind->flops) && needs_flops(job, kind);
	}
	sum.uncounted = (sum.uncounted + deep_steps / 2) / MAX(deep_steps, 1);
	VEC_FOR(kind, kinds->list) {
		if (!isnan(kind->flops) && (kind->graph || !deep_steps))
			sum.flops += kind->flops * kind->count / steps;
		sum.uncounted += kind->graph && isnan(kind->flops) && needs_flops(job, kind);
	}
	/* The kernels between a server's graphs are known only with their shapes. */
	if (!(sum.flops > 0) || !isfinite(sum.flops) ||
	    !trace_property(job->trace, PROPERTY_RECORD_SHAPES))
		sum.flops = NAN;
	return sum;
}
