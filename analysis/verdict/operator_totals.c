#include "analysis/verdict/operator_totals.h"

#include <math.h>

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct operator_total *)a)->name,
		      ((const struct operator_total *)b)->name);
}

static int by_time(const void *a, const void *b)
{
	const struct operator_total *first = a, *second = b;

	return COMPARE(fmax(second->device_ns, 0) + second->starved_ns, fmax(first->device_ns, 0) + first->starved_ns)
		       ?: COMPARE(second->count, first->count) ?: by_name(a, b);
}

static double sum_of_known(double a, double b)
{
	return isnan(a) ? b : isnan(b) ? a : a + b;
}

/* The kernels inside a graph were sent by no operator. */
static void add_device_times(const struct kinds *kinds, struct operator_total *by_op)
{
	for (size_t op = 0; op < kinds->job->ops.count; op++)
		by_op[op].device_ns = NAN;
	VEC_FOR(kind, kinds->list) {
		if (kind->seen)
			by_op[kind->op].device_ns = sum_of_known(by_op[kind->op].device_ns,
								 kind->mean_ns * kind->count);
	}
}

int findings_list_operators(struct findings *findings, struct operator_total *by_op)
{
	const struct job *job = findings->job;
	char buffer[OP_NAME_SIZE];
	size_t kept = 0;

	if (VEC_RESERVE(findings->operators, job->ops.count))
		return -ENOMEM;
	add_device_times(&findings->device.kinds, by_op);
	for (size_t op = 0; op < job->ops.count; op++) {
		if (!by_op[op].count)
			continue;
		by_op[op].shared = job->ops.items[op].other_name;
		by_op[op].name = strdup(op_name(job, op, buffer));
		if (!by_op[op].name)
			return -ENOMEM;
		findings->operators.items[findings->operators.count++] = by_op[op];
	}
	VEC_SORT(findings->operators, by_name);
	VEC_FOR(total, findings->operators) {
		struct operator_total *first = kept ? &findings->operators.items[kept - 1] : NULL;

		if (!first || by_name(first, total) != 0) {
			findings->operators.items[kept++] = *total;
			continue;
		}
		first->count += total->count;
		first->host_ns += total->host_ns;
		first->starved_ns += total->starved_ns;
		first->device_ns = sum_of_known(first->device_ns, total->device_ns);
		first->shared |= total->shared;
		free(total->name);
	}
	findings->operators.count = kept;
	VEC_SORT(findings->operators, by_time);
	return 0;
}
