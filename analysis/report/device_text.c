#include <math.h>

#include "analysis/report/device.h"
#include "analysis/report/operator_advice.h"
#include "analysis/report/tensors.h"
#include "analysis/report/wrap.h"
#include "analysis/support/text.h"
#include "analysis/verdict/device_figures.h"

#define SHOWN_KERNELS 10
#define SHOWN_OTHERS 3
#define SHOWN_SHAPES 3
#define SHOWN_CALLERS 20
#define NOTABLE_SHARE 0.01
#define TERA 1e12

static struct words time_or_blank(double ns)
{
	return isnan(ns) ? (struct words){ "?" } : duration_words(ns);
}

static struct words share_of(const struct findings *findings, double ns)
{
	return isnan(ns) ? (struct words){ "?" } : percent_words(ns / (double)findings->active_ns);
}

static struct words rate_words(double flops, double ns, double samples)
{
	struct words words = { "" };
	double rate = flops / ns * NS_PER_S / TERA;

	if (isfinite(rate) && samples >= FIRM_SAMPLES)
		snprintf(words.text, sizeof(words.text), rate < 1 ? "%.2g" : "%.3g", rate);
	return words;
}

static void print_heading(const struct findings *findings, FILE *out)
{
	static const char *const states[DEVICE_STATES] = { [DEVICE_WAITING] = "only waiting",
							   [DEVICE_COPYING] = "only copying",
							   [DEVICE_COMMUNICATING] =
								   "only communicating" };
	struct device_time time = job_device_time(findings);

	if (findings->task_times.tasks.count) {
		fprintf(out,
			"\nDevice time: Computing %s, Communication %s (%s not overlapped), Free "
			"%s\n",
			duration_words((double)time.computing_ns).text,
			duration_words((double)time.communication_ns).text,
			duration_words((double)time.not_overlapped_ns).text,
			duration_words((double)time.free_ns).text);
		return;
	}
	fprintf(out, "\nDevice time, estimated from the queues");
	if (!isnan(device_state_share(findings, DEVICE_COMPUTING)))
		fprintf(out, ": computing %s",
			percent_words(device_state_share(findings, DEVICE_COMPUTING)).text);
	for (int state = DEVICE_COMMUNICATING; state >= DEVICE_WAITING; state--) {
		if (device_state_share(findings, state) >= NOTABLE_SHARE)
			fprintf(out, ", %s %s", states[state],
				percent_words(device_state_share(findings, state)).text);
	}
	fputc('\n', out);
}

static void print_row(const struct findings *findings, struct kernel_figures figures,
		      const char *name, FILE *out)
{
	char bounds[2 * sizeof(struct words) + 8] = "";

	if (!figures.is_timed && !isnan(figures.ns))
		snprintf(bounds, sizeof(bounds), "%s to %s",
			 share_of(findings, figures.low_ns).text,
			 share_of(findings, figures.high_ns).text);
	fprintf(out, "  %5s %13s %9s %9.0f %9s", share_of(findings, figures.ns).text, bounds,
		time_or_blank(figures.ns).text, figures.count,
		time_or_blank(figures.ns / figures.count).text);
	if (findings->job->kernels.count)
		fprintf(out, " %7s", rate_words(figures.flops, figures.ns, figures.samples).text);
	fprintf(out, "  %s\n", name);
}

static void print_shapes(const struct findings *findings, const struct device_operator *each,
			 size_t most, FILE *out)
{
	for (size_t i = 0; i < MIN(each->kinds.count, most); i++) {
		const struct task_kind *kind = each->kinds.items[i];
		const struct kernel *kernel = job_kernel(findings->job, kind->kernel);
		struct kernel_figures figures = kind_figures(kind);
		struct sentence text = { 0 };

		if (!kernel || (i && most != SIZE_MAX &&
				!(figures.ns >= NOTABLE_SHARE * (double)findings->active_ns)))
			continue;
		say(&text, "  %s%s%s", trace_text(findings->job->trace, kernel->type),
		    kernel->type ? " " : "", word_tensors(kernel->tensors).text);
		if (kernel->attributes && most == SIZE_MAX)
			say(&text, " %s", trace_text(findings->job->trace, kernel->attributes));
		if (kind->has_changing_shapes)
			say(&text, ", in one step");
		else if (isfinite(kind_peak_share(findings, kind, figures.ns)))
			say(&text, ", %s of the peak",
			    percent_words(kind_peak_share(findings, kind, figures.ns)).text);
		print_row(findings, figures, text.text, out);
	}
}

static bool is_shown(const struct findings *findings, const struct device_operator *each,
		     size_t shown[2])
{
	if (each->class <= CLASS_COPY)
		return shown[0]++ < SHOWN_KERNELS;
	return each->figures.ns >= NOTABLE_SHARE * (double)findings->active_ns &&
	       shown[1]++ < SHOWN_OTHERS;
}

void device_print_operators(const struct findings *findings, const char *only, FILE *out)
{
	size_t shown[2] = { 0 }, rows = 0;

	VEC_FOR(each, findings->device.operators) {
		if (only ? strcmp(each->name, only) != 0 : !is_shown(findings, each, shown))
			continue;
		if (!rows++) {
			print_heading(findings, out);
			fprintf(out, "  %5s %13s %9s %9s %9s%s  name\n", "share", "bounds",
				"in all", "tasks", "each",
				findings->job->kernels.count ? "  TFLOPS" : "");
		}
		if (each->class > CLASS_COPY && shown[1] == 1)
			fprintf(out, "  beside those, with the time that they waited:\n");
		print_row(findings, each->figures, each->name, out);
		print_shapes(findings, each, only ? SIZE_MAX : SHOWN_SHAPES, out);
	}
	if (shown[0] > SHOWN_KERNELS)
		fprintf(out, "  and %zu more; --json lists all\n", shown[0] - SHOWN_KERNELS);
}

void device_print_advice(const struct findings *findings, FILE *out)
{
	struct operator_advice advice[OPERATOR_RULES];
	size_t count = operator_advice_find(findings, advice);

	if (count)
		fprintf(out, "\nAdvice on operators\n");
	for (size_t i = 0; i < count; i++)
		print_wrapped(out, "  -", 4, advice[i].text.text);
}

void device_print_flops(const struct findings *findings, FILE *out)
{
	const struct device_profile *profile = &findings->device;

	if (isnan(profile->flops_per_step))
		return;
	fprintf(out, "  %s%.3g TFLOP a step", profile->uncounted_kernels ? "at least " : "",
		profile->flops_per_step / TERA);
	if (isfinite(profile->mfu))
		fprintf(out, ", a model FLOPs utilisation of %s (peak: %.0f TFLOPS at 16 bits)",
			percent_words(profile->mfu).text, profile->peak_flops / TERA);
	fputc('\n', out);
}

static struct sentence word_module(const struct stacks *stacks, uint32_t module)
{
	const struct function *names = stack_function(stacks, module);
	struct sentence text = { 0 };

	say(&text, *names->file ? "%s (%s)" : "%s", names->name, names->file);
	return text;
}

void device_print_callers(const struct findings *findings, const char *name, FILE *out)
{
	const struct trace *trace = findings->job->trace;
	char where[CULPRIT_SIZE];
	size_t shown = 0;

	VEC_FOR(caller, findings->device.callers) {
		if (strcmp(trace_text(trace, caller->name), name) != 0 || shown++ >= SHOWN_CALLERS)
			continue;
		if (shown == 1)
			fprintf(out, "\nCallers\n  %9s %9s  %-9s  %s\n", "tasks", "queued", "phase",
				"line and module");
		where_describe(findings->job, caller->stack, where);
		fprintf(out, "  %9.0f %9s  %-9s  %s%s%s\n", caller->count,
			time_or_blank(caller->queued_ns).text, phase_name(caller->phase), where,
			caller->module ? ", " : "",
			caller->module ? word_module(&trace->stacks, caller->module).text : "");
	}
	if (shown > SHOWN_CALLERS)
		fprintf(out, "  and %zu more; --json lists all\n", shown - SHOWN_CALLERS);
}

void device_print_modules(const struct findings *findings, FILE *out)
{
	bool has_steps = findings->step_source != STEPS_NONE && findings->mean_step_ns > 0;
	double steps = has_steps ? (double)findings->active_ns / findings->mean_step_ns : 1;

	if (!findings->device.modules.count)
		return;
	fprintf(out,
		"\nModules%s. Host is the launch path's time before their tasks; device time is "
		"%s\n  %7s %9s %9s %9s %7s  %s\n",
		has_steps ? ", in one step" : "",
		findings->task_times.tasks.count ? "measured" : "an estimate", "tasks", "host",
		"starved", "device", "TFLOPS", "module");
	VEC_FOR(node, findings->device.modules)
		fprintf(out, "  %7.0f %9s %9s %9s %7s  %*s%s\n", node->count / steps, duration_words(node->gap_ns / steps).text,
			duration_words(node->starved_ns / steps).text, time_or_blank(node->device_ns / steps).text,
			rate_words(node->flops, node->device_ns, node->samples).text, 2 * (int)node->depth, "",
			node->module ? word_module(&findings->job->trace->stacks, node->module).text : phase_name(node->phase) ?: "(no caller known)");
}
