#include <math.h>

#include "analysis/report/device.h"
#include "analysis/report/operator_advice.h"
#include "analysis/report/tensors.h"

static void write_text(struct json_out *json, const char *key, const struct trace *trace,
		       uint32_t id)
{
	json_text(json, key, id ? trace_text(trace, id) : NULL);
}

static void write_figures(struct json_out *json, struct kernel_figures figures)
{
	json_whole(json, "count", figures.count);
	json_whole(json, "device_ns", figures.ns);
	json_whole(json, "low_ns", figures.low_ns);
	json_whole(json, "high_ns", figures.high_ns);
	json_number(json, "flops", figures.flops);
}

static void write_shape(struct json_out *json, const struct findings *findings,
			const struct task_kind *kind)
{
	const struct kernel *kernel = job_kernel(findings->job, kind->kernel);
	const struct trace *trace = findings->job->trace;
	struct kernel_figures figures = kind_figures(kind);

	json_open(json, NULL, '{');
	tensors_write_json(kernel->tensors, json);
	write_figures(json, figures);
	json_number(json, "peak_share", kind_peak_share(findings, kind, figures.ns));
	write_text(json, "kernel", trace, kernel->name);
	write_text(json, "type", trace, kernel->type);
	json_text(json, "core", core_type_name(kernel->core));
	json_if_known(json, "blocks", kernel->blocks ? (int64_t)kernel->blocks : -1);
	write_text(json, "attributes", trace, kernel->attributes);
	json_bool(json, "changing", kind->has_changing_shapes);
	json_bool(json, "in_graph", kind->graph);
	json_close(json, '}');
}

static void write_operators(struct json_out *json, const struct findings *findings,
			    const char *only, bool are_waits)
{
	json_open(json, are_waits ? "device_waits" : "device_operators", '[');
	VEC_FOR(each, findings->device.operators) {
		if ((each->class == CLASS_WAIT) != are_waits ||
		    (only && strcmp(each->name, only) != 0))
			continue;
		json_open(json, NULL, '{');
		json_text(json, "name", each->name);
		json_text(json, "class", device_class_name(each->class));
		json_text(json, "source",
			  basis_name(each->figures.is_timed ? BASIS_TASK_LOG : BASIS_QUEUE));
		write_figures(json, each->figures);
		json_if_known(json, "longest_ns",
			      each->longest_ns || each->figures.is_timed ? (int64_t)each->longest_ns
									 : -1);
		json_open(json, "shapes", '[');
		VEC_FOR(kind, each->kinds) {
			if ((*kind)->kernel)
				write_shape(json, findings, *kind);
		}
		json_close(json, ']');
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void write_states(struct json_out *json, const struct findings *findings)
{
	json_open(json, "device_shares", '{');
	json_number(json, "computing", device_state_share(findings, DEVICE_COMPUTING));
	json_number(json, "communicating", device_state_share(findings, DEVICE_COMMUNICATING));
	json_number(json, "copying", device_state_share(findings, DEVICE_COPYING));
	json_number(json, "waiting", device_state_share(findings, DEVICE_WAITING));
	json_close(json, '}');
}

static void write_advice(struct json_out *json, const struct findings *findings)
{
	struct operator_advice advice[OPERATOR_RULES];
	size_t count = operator_advice_find(findings, advice);

	json_open(json, "operator_advice", '[');
	for (size_t i = 0; i < count; i++) {
		json_open(json, NULL, '{');
		json_text(json, "rule", advice[i].rule);
		json_whole(json, "device_ns", advice[i].device_ns);
		json_text(json, "advice", advice[i].text.text);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void write_module(struct json_out *json, const struct stacks *stacks, uint32_t module)
{
	uint32_t path[MAX_STACK_DEPTH];
	size_t length = stack_unfold(stacks, module, path);
	struct sentence name = { 0 };

	for (size_t i = 1; i < length; i++)
		say(&name, "%s%s", i > 1 ? "." : "",
		    *stack_function(stacks, path[i])->file ? stack_function(stacks, path[i])->file
							   : "?");
	json_text(json, "module", module ? stack_function(stacks, module)->name : NULL);
	json_text(json, "path", module ? name.text : NULL);
}

static void write_modules(struct json_out *json, const struct findings *findings)
{
	json_open(json, "modules", '[');
	VEC_FOR(node, findings->device.modules) {
		json_open(json, NULL, '{');
		json_text(json, "phase", phase_name(node->phase));
		write_module(json, &findings->job->trace->stacks, node->module);
		json_if_known(json, "parent", node->depth ? (int64_t)node->parent : -1);
		json_whole(json, "count", node->count);
		json_whole(json, "host_ns", node->gap_ns);
		json_whole(json, "starved_ns", node->starved_ns);
		json_whole(json, "device_ns", node->device_ns);
		json_number(json, "flops", node->flops);
		json_close(json, '}');
	}
	json_close(json, ']');
}

void device_write_json(const struct findings *findings, const char *only, struct json_out *json)
{
	write_states(json, findings);
	write_operators(json, findings, only, false);
	write_operators(json, findings, only, true);
	json_number(json, "flops_per_step", findings->device.flops_per_step);
	json_number(json, "peak_flops", findings->device.peak_flops);
	json_number(json, "mfu", findings->device.mfu);
	write_advice(json, findings);
	if (findings->device.modules.count)
		write_modules(json, findings);
}

void device_write_callers(const struct findings *findings, const char *name, struct json_out *json)
{
	const struct trace *trace = findings->job->trace;
	char where[CULPRIT_SIZE];

	if (!findings->device.callers.count)
		return;
	json_open(json, "callers", '[');
	VEC_FOR(caller, findings->device.callers) {
		if (strcmp(trace_text(trace, caller->name), name) != 0)
			continue;
		where_describe(findings->job, caller->stack, where);
		json_open(json, NULL, '{');
		json_text(json, "where", *where ? where : NULL);
		write_module(json, &trace->stacks, caller->module);
		json_text(json, "phase", phase_name(caller->phase));
		json_whole(json, "count", caller->count);
		json_whole(json, "queued_ns", caller->queued_ns);
		json_close(json, '}');
	}
	json_close(json, ']');
}
