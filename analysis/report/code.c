#include "analysis/report/code.h"

#include <math.h>

#include "analysis/support/text.h"

/* Of a cause, in the text. Shares are of the starved time. */
#define SHOWN_FUNCTIONS 4
#define SHOWN_LINES 5
#define SHOWN_CALLERS 2
#define NOTABLE_SHARE 0.03
#define LISTED_LINES 50
/* Of the profile. Shares are of the covered time. */
#define SHOWN_THREADS 4
#define SHOWN_OF_A_THREAD 12
#define SHOWN_OF_A_HELPER 4
#define NOTABLE_FUNCTION 0.01
#define NOTABLE_THREAD 0.05
#define LISTED_FUNCTIONS 2000

void stack_write_json(const struct trace *trace, const char *key, uint32_t stack,
		      struct json_out *json)
{
	uint32_t frames[MAX_STACK_DEPTH];
	size_t depth = stack_unfold(&trace->stacks, stack, frames);

	json_open(json, key, '[');
	for (size_t i = 0; i < depth; i++)
		json_text(json, NULL, frame_text(&trace->stacks, frames[i]).text);
	json_close(json, ']');
}

static const struct line_total *next_line(const struct findings *findings,
					  const struct line_total *line)
{
	return line < &VEC_BACK(findings->lines) && line[1].cause == line->cause ? line + 1 : NULL;
}

static bool share_function(const struct stacks *stacks, const struct line_total *a,
			   const struct line_total *b)
{
	return b && a->thread == b->thread &&
	       stack_function(stacks, stack_line(stacks, a->stack)) ==
		       stack_function(stacks, stack_line(stacks, b->stack));
}

static void print_share(const struct findings *findings, int indent, double ns,
			const struct frame_name *name, FILE *out)
{
	fprintf(out, "%*s%4s in %s", indent, "",
		percent_words(ns / (double)findings->starved_ns).text, frame_name_text(name).text);
}

/* A helper's line says little without whoever called it. */
static void print_callers(const struct stacks *stacks, uint32_t stack, FILE *out)
{
	for (int i = 0; i < SHOWN_CALLERS; i++) {
		stack = stack_line(stacks, stack_frame(stacks, stack_line(stacks, stack))->caller);
		if (!stack || !stack_function(stacks, stack)->is_own)
			return;
		fprintf(out, "%s%s", i ? " < " : ", most often under ",
			frame_text(stacks, stack).text);
	}
}

/* Returns the first line of the next function. */
static const struct line_total *print_function(const struct findings *findings,
					       const struct line_total *first, int indent,
					       FILE *out)
{
	const struct trace *trace = findings->job->trace;
	const struct stacks *stacks = &trace->stacks;
	struct frame_name name = stack_name(stacks, stack_line(stacks, first->stack));
	bool is_spread =
		first->function_ns - first->ns >= NOTABLE_SHARE * (double)findings->starved_ns;
	const struct line_total *line = first;

	name.line = is_spread ? 0 : name.line;
	print_share(findings, indent, is_spread ? first->function_ns : first->ns, &name, out);
	if (first->thread != findings->threads.producer)
		fprintf(out, " on %s", thread_label(trace, first->thread));
	if (!is_spread)
		print_callers(stacks, first->stack, out);
	fputs(is_spread ? ", of which\n" : "\n", out);
	for (; share_function(stacks, first, line); line = next_line(findings, line)) {
		if (!is_spread || line - first >= SHOWN_LINES || line->ns * 10 < first->ns)
			continue;
		name = stack_name(stacks, stack_line(stacks, line->stack));
		print_share(findings, indent + 5, line->ns, &name, out);
		fputc('\n', out);
	}
	return line;
}

void lines_print(const struct findings *findings, const struct cause_total *total, int indent,
		 FILE *out)
{
	const struct line_total *line = findings_first_line(findings, total->cause);

	for (int shown = 0; line && shown < SHOWN_FUNCTIONS; shown++) {
		if (line->function_ns < NOTABLE_SHARE * (double)findings->starved_ns &&
		    (shown || line->function_ns * 2 < (double)total->ns))
			return;
		line = print_function(findings, line, indent, out);
	}
}

static void write_gain(const struct findings *findings, enum cause cause, uint32_t stack,
		       struct json_out *json)
{
	double ns = findings_gain_ns(findings, cause, stack);

	json_if_known(json, "gain_ns", isnan(ns) ? -1 : llround(ns));
}

void lines_write_json(const struct findings *findings, enum cause cause, struct json_out *json)
{
	const struct line_total *first = findings_first_line(findings, cause);
	const struct trace *trace = findings->job->trace;
	char where[CULPRIT_SIZE];

	write_gain(findings, cause, 0, json);
	json_open(json, "lines", '[');
	for (const struct line_total *line = first; line && line - first < LISTED_LINES;
	     line = next_line(findings, line)) {
		where_describe(findings->job, line->stack, where);
		json_open(json, NULL, '{');
		json_text(json, "where", where);
		json_text(json, "thread", thread_label(trace, line->thread));
		json_integer(json, "ns", llround(line->ns));
		write_gain(findings, cause, line->stack, json);
		stack_write_json(trace, "stack", line->stack, json);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void say_saving(struct sentence *sentence, const struct findings *findings, double share)
{
	if (findings->step_source == STEPS_NONE)
		say(sentence, "%s of the time", percent_words(share).text);
	else
		say(sentence, "%s a step (%s)", duration_words(share * findings->mean_step_ns).text,
		    percent_words(share).text);
}

struct sentence word_gain(const struct findings *findings, enum cause cause)
{
	const struct line_total *line = findings_first_line(findings, cause);
	double whole = findings_gain_share(findings, cause, 0);
	double part = line ? findings_gain_share(findings, cause, line->stack) : NAN;
	struct sentence sentence = { 0 };
	char where[CULPRIT_SIZE];

	if (isnan(whole))
		return sentence;
	say(&sentence, "Predicted gain: ");
	/* Nobody can do without all of their host code, so the line comes first. */
	if (line && part > 0.1 * whole && part < 0.9 * whole) {
		where_describe(findings->job, line->stack, where);
		say_saving(&sentence, findings, part);
		say(&sentence, " without %s, and ", where);
	}
	say_saving(&sentence, findings, whole);
	say(&sentence, " without any of this cause.");
	return sentence;
}

static struct frame_text function_text(const struct function_total *function)
{
	return frame_name_text(
		&(struct frame_name){ function->name, function->file, 0, function->kind });
}

/* A helper thread that waits all the time is no news. */
static double importance(const struct findings *findings, const struct function_total *function)
{
	return function->thread == findings->threads.producer ? function->self_ns
							      : function->self_cpu_ns;
}

/* The job's own functions also count by their total, unless that is nearly everything. */
static double merit(const struct findings *findings, const struct function_total *function)
{
	bool leads =
		function->thread == findings->threads.producer && function->is_own &&
		function->total_ns < 0.95 * (double)(findings->active_ns + findings->no_work_ns);

	return MAX(importance(findings, function), leads ? function->total_ns / 4 : 0);
}

/* The one that follows `last` in the order of merit, or NULL. */
static const struct function_total *next_function(const struct findings *findings, uint32_t thread,
						  const struct function_total *last)
{
	const struct function_total *next = NULL;
	double below = last ? merit(findings, last) : INFINITY, most = 0;

	VEC_FOR(function, findings->profile.functions) {
		double own = function->thread == thread ? merit(findings, function) : 0;

		if (own > most && (own < below || (own == below && function > last))) {
			most = own;
			next = function;
		}
	}
	return next;
}

static void print_thread(const struct findings *findings, uint32_t index, double covered_ns,
			 FILE *out)
{
	int room = index == findings->threads.producer ? SHOWN_OF_A_THREAD : SHOWN_OF_A_HELPER;
	const struct trace *trace = findings->job->trace;
	const struct thread *thread = trace->threads.items[index];
	const struct function_total *function = next_function(findings, index, NULL);

	if (!function || merit(findings, function) < NOTABLE_FUNCTION * covered_ns)
		return;
	fprintf(out, "  %s (thread %u", thread_label(trace, index), thread->tid);
	if (thread->pid != findings->job->pid)
		fprintf(out, " of %s", trace_text(trace, thread->process_name));
	fprintf(out, ")\n");
	for (; function && room-- && merit(findings, function) >= NOTABLE_FUNCTION * covered_ns;
	     function = next_function(findings, index, function))
		fprintf(out, "  %7s %7s %7s  %.120s\n",
			percent_words(function->self_ns / covered_ns).text,
			percent_words(function->total_ns / covered_ns).text,
			percent_words(function->starved_ns / covered_ns).text,
			function_text(function).text);
}

void functions_print(const struct findings *findings, FILE *out)
{
	double covered_ns = (double)intervals_cover(&findings->covered, ALL_TIME);
	const struct profile *profile = &findings->profile;
	uint32_t producer = findings->threads.producer;
	double with_stacks = findings_coverage(findings, SOURCE_STACKS);
	uint64_t below_ns = UINT64_MAX;

	if (!profile->functions.count)
		return;
	fprintf(out, "\nFunctions, as estimated shares of the time");
	if (with_stacks < 1 - NOTABLE_FUNCTION)
		fprintf(out, ", of which %s has Python stacks", percent_words(with_stacks).text);
	fprintf(out, "\n  %7s %7s %7s\n", "self", "total", "starved");
	print_thread(findings, producer, covered_ns, out);
	for (int shown = 1; shown < SHOWN_THREADS; shown++) {
		const struct sampled_time *busiest = NULL;

		VEC_FOR(time, profile->threads) {
			if (time != &profile->threads.items[producer] && time->cpu_ns < below_ns &&
			    (double)time->samples * NS_PER_S >=
				    NOTABLE_THREAD * THRIFTY_SAMPLE_HZ * covered_ns &&
			    (!busiest || time->cpu_ns > busiest->cpu_ns))
				busiest = time;
		}
		if (!busiest)
			return;
		below_ns = busiest->cpu_ns;
		print_thread(findings, busiest - profile->threads.items, covered_ns, out);
	}
}

void functions_write_json(const struct findings *findings, struct json_out *json)
{
	const struct trace *trace = findings->job->trace;
	double least_ns = NOTABLE_FUNCTION * (double)findings->active_ns;
	size_t listed = 0;

	json_open(json, "functions", '[');
	VEC_FOR(function, findings->profile.functions) {
		const struct thread *thread = trace->threads.items[function->thread];

		if (!function->total_ns ||
		    (listed++ >= LISTED_FUNCTIONS && function->total_ns < least_ns))
			continue;
		json_open(json, NULL, '{');
		json_text(json, "name",
			  *function->name ? function->name : function_text(function).text);
		json_text(json, "file", *function->file ? function->file : NULL);
		json_text(json, "thread", thread_label(trace, thread->index));
		json_integer(json, "pid", thread->pid);
		json_integer(json, "tid", thread->tid);
		json_integer(json, "self_ns", llround(function->self_ns));
		json_integer(json, "total_ns", llround(function->total_ns));
		json_integer(json, "starved_ns", llround(function->starved_ns));
		json_integer(json, "self_cpu_ns", llround(function->self_cpu_ns));
		json_close(json, '}');
	}
	json_close(json, ']');
}
