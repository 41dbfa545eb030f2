#include "analysis/steps/stepper.h"

#include <ctype.h>
#include <strings.h>

#include "analysis/steps/finder.h"
#include "analysis/steps/repetition/history.h"
#include "analysis/support/text.h"
#include "analysis/trace/coverage.h"
#include "hal/abi/symbols.h"

/* Time for a collective's call to return and claim its tasks. */
#define SETTLE_NS (5 * NS_PER_MS)
#define NEGLIGIBLE_PARTS 16
#define NEAR_PARTS 4
#define MOST_SYNC_LINES 4096
/* The finder's ops below this stand for calls. */
#define CALL_OPS CALL_USER
#define READ_BACK_OP 0
#define DEVICE_TO_HOST 2

/* In rising order of trust. */
enum cutter {
	BY_REPETITION,
	BY_FEED,
	BY_MARK,
	BY_PROBE,
	BY_OPERATOR,
	BY_RECORDER /* which follows the steps itself once it rations its probes */
};

struct boundary {
	uint64_t time_ns;
	struct step_counts counts; /* of the step that it ends */
	bool is_followed;
};

struct stepper {
	const struct job *job;
	const char *step_op;
	enum cutter cutter;
	bool has_given; /* from then on the cutter is fixed */
	struct step_finder *finder;
	size_t next_submission, next_call, next_mark, next_step; /* counting forgotten ones */
	VEC(uint32_t) told_names; /* for each op, the name that the finder has */
	VEC(struct boundary) boundaries;
	struct step_counts counts; /* of the step last taken */
	enum step_source followed_source;
	unsigned needs; /* the sources of the steps that were not followed */
	size_t taken;
	uint64_t first_item_ns, item_ns;
	uint64_t pending_ns; /* a boundary unless a later one takes its place */
	size_t submissions_since; /* the last --step-op match */
	size_t longest_since;
	uint32_t optimizer; /* the hash of the first one's name, as a step may run several */
	/* MindSpore tells of each backward pass and graph, but only its kernels of the optimizer.
	 */
	bool has_optimizer, awaits_optimizer;
	bool launches_eagerly; /* so a graph may be only a layer */
	struct map engine_syncs; /* by line: whether it is within an engine's step */
};

const char *step_source_name(enum step_source source)
{
	static const char *const names[] = { "none", "inferred", "marker", "operator",
					     "framework" };

	return source < ARRAY_SIZE(names) ? names[source] : names[STEPS_NONE];
}

struct stepper *stepper_new(const struct job *job, const char *step_op)
{
	struct stepper *stepper = calloc(1, sizeof(*stepper));

	if (!stepper || !(stepper->finder = step_finder_new())) {
		free(stepper);
		return NULL;
	}
	stepper->job = job;
	stepper->step_op = step_op;
	stepper->cutter = step_op ? BY_OPERATOR : BY_REPETITION;
	if (!step_op && trace_property(job->trace, PROPERTY_STEP_PROBE))
		stepper->cutter = BY_PROBE;
	return stepper;
}

void stepper_free(struct stepper *stepper)
{
	if (!stepper)
		return;
	step_finder_free(stepper->finder);
	VEC_FREE(stepper->told_names);
	map_free(&stepper->engine_syncs);
	VEC_FREE(stepper->boundaries);
	free(stepper);
}

static int cut(struct stepper *stepper, enum cutter cutter, uint64_t time_ns)
{
	if (cutter > stepper->cutter && !stepper->has_given) {
		stepper->cutter = cutter;
		stepper->boundaries.count = stepper->taken = 0;
	}
	if (cutter != stepper->cutter)
		return 0;
	stepper->pending_ns = 0;
	if (stepper->boundaries.count && VEC_BACK(stepper->boundaries).time_ns >= time_ns)
		return 0;
	return VEC_PUSH(stepper->boundaries, (struct boundary){ .time_ns = time_ns });
}

/* torch_npu's "ProfilerStep#7" and "step 7", and a plain "step". */
static bool names_a_step(const char *text)
{
	size_t length = strlen("step");

	if (text_starts_with(text, "ProfilerStep#"))
		return true;
	if (strncasecmp(text, "step", length) != 0)
		return false;
	text += length + strspn(text + length, " #_:");
	return !text[strspn(text, "0123456789")];
}

static int take_optimizer(struct stepper *stepper, const char *name)
{
	uint32_t hash = (uint32_t)hash_bytes(name, strlen(name));

	stepper->optimizer = stepper->optimizer ?: hash;
	return stepper->cutter == BY_REPETITION && hash == stepper->optimizer
		       ? step_finder_cue(stepper->finder, CUE_OF_OPTIMIZER)
		       : 0;
}

static int take_mark(struct stepper *stepper, const struct mark *mark)
{
	if (mark->type == MARK_FRAMEWORK)
		return take_optimizer(stepper, trace_text(stepper->job->trace, mark->text));
	if (mark->type == MARK_CUE) {
		stepper->awaits_optimizer |= mark->range % CUE_KINDS != CUE_BATCH;
		return stepper->has_optimizer || stepper->cutter != BY_REPETITION ||
				       (mark->range % CUE_KINDS == CUE_GRAPH &&
					stepper->launches_eagerly)
			       ? 0
			       : step_finder_cue(stepper->finder, mark->range | 1U << 31);
	}
	/* The framework's own cues are more exact than a range on its thread. */
	if (strcmp(trace_text(stepper->job->trace, mark->domain), FUNCTION_DOMAIN) == 0)
		return 0;
	if (!names_a_step(trace_text(stepper->job->trace, mark->text)))
		return 0;
	if (mark->type != MARK_RANGE_END)
		return cut(stepper, BY_MARK, mark->time_ns);
	/* Only the last range ends at its own end; the others run up to the next. */
	if (stepper->cutter == BY_MARK)
		stepper->pending_ns = mark->time_ns;
	return 0;
}

static bool is_step_op(const struct stepper *stepper, uint32_t op)
{
	const struct job *job = stepper->job;
	char buffer[OP_NAME_SIZE];

	return strcmp(op_name(job, op, buffer), stepper->step_op) == 0 ||
	       strcmp(trace_text(job->trace, job->ops.items[op].other_name), stepper->step_op) == 0;
}

/*
 * An optimizer's operator runs once for each parameter, perhaps between others. So a match ends
 * a step only when what follows without one is long beside the longest such stretch.
 */
static int match_operator(struct stepper *stepper, const struct submission *submission)
{
	if (is_step_op(stepper, submission->op)) {
		stepper->pending_ns = submission->time_ns;
		stepper->submissions_since = 0;
		return 0;
	}
	stepper->submissions_since++;
	stepper->longest_since = MAX(stepper->longest_since, stepper->submissions_since);
	if (!stepper->pending_ns || stepper->submissions_since * 4 < stepper->longest_since)
		return 0;
	return cut(stepper, BY_OPERATOR, stepper->pending_ns);
}

static int add_item(struct stepper *stepper, struct step_item item)
{
	item.wait_ns = MIN(item.wait_ns, item.time_ns - stepper->item_ns);
	stepper->item_ns = item.time_ns;
	if (!stepper->first_item_ns)
		stepper->first_item_ns = item.time_ns;
	return stepper->cutter == BY_REPETITION ? step_finder_add(stepper->finder, &item) : 0;
}

static uint64_t ring_wait(const struct stepper *stepper, const struct submission *submission)
{
	const span_list *retries =
		&stepper->job->trace->threads.items[submission->thread]->spans[SPAN_RING_FULL];
	size_t ended = retries->count ? VEC_COUNT_UNTIL(*retries, end_ns, submission->time_ns) : 0;
	const struct span *last = ended ? &retries->items[ended - 1] : NULL;

	return last && last->end_ns > stepper->item_ns ? last->end_ns - last->start_ns : 0;
}

/* A live trace renumbers its threads. */
static uint32_t tid_of(const struct stepper *stepper, uint32_t thread)
{
	return stepper->job->trace->threads.items[thread]->tid;
}

static int look_for_optimizer(struct stepper *stepper, const struct submission *submission)
{
	const struct job *job = stepper->job;

	if (submission->class != TASK_KERNEL)
		return 0;
	stepper->launches_eagerly =
		pipeline_stage_of(thread_name(job->trace, submission->thread)) == LAUNCH_STAGE;
	if (op_role_of(trace_text(job->trace, job->ops.items[submission->op].name)) !=
	    ROLE_OPTIMIZER)
		return 0;
	stepper->has_optimizer = true;
	stepper->awaits_optimizer = false;
	return step_finder_cue(stepper->finder, CUE_OF_OPTIMIZER);
}

static int take_submission(struct stepper *stepper, const struct submission *submission)
{
	if (stepper->cutter == BY_OPERATOR)
		return match_operator(stepper, submission);
	if (stepper->awaits_optimizer && stepper->cutter == BY_REPETITION &&
	    look_for_optimizer(stepper, submission))
		return -ENOMEM;
	return add_item(stepper,
			(struct step_item){
				.time_ns = submission->time_ns,
				.wait_ns = ring_wait(stepper, submission),
				.op = CALL_OPS + submission->op,
				.thread = tid_of(stepper, submission->thread),
				.queue = submission->queue,
				.kind = submission->class == TASK_KERNEL ||
							submission->class == TASK_COLLECTIVE
						? STEP_ITEM_KERNEL
					: submission->class == TASK_COPY ? STEP_ITEM_TRANSFER
									 : STEP_ITEM_CONTROL,
			});
}

static int take_submissions(struct stepper *stepper, const struct submission *next,
			    uint64_t until_ns)
{
	const struct submission *last = &VEC_BACK(stepper->job->submissions);
	int err = 0;

	for (; !err && next <= last && next->time_ns <= until_ns; next++) {
		stepper->next_submission++;
		err = take_submission(stepper, next);
	}
	return err;
}

/* A live trace renumbers its stacks, so a sync goes by its function's name and its line. */
static int take_engine_sync(struct stepper *stepper, uint32_t stack)
{
	const struct stacks *stacks = &stepper->job->trace->stacks;
	const char *name = stack_function(stacks, stack)->name;
	uint32_t source = (uint32_t)hash_mix(hash_bytes(name, strlen(name)),
					     key_pair(stack_frame(stacks, stack)->depth,
						      stack_frame(stacks, stack)->line)) |
			  1;
	uint64_t *known = map_find(&stepper->engine_syncs, source);
	bool is_engines = known && *known;

	for (; !known && stack && !is_engines; stack = stack_frame(stacks, stack)->caller)
		is_engines = is_engine_step(stack_function(stacks, stack)->name,
					    stack_function(stacks, stack)->file);
	if (!known && stepper->engine_syncs.count < MOST_SYNC_LINES &&
	    map_set(&stepper->engine_syncs, source, is_engines))
		return -ENOMEM;
	return is_engines ? step_finder_cue(stepper->finder, source) : 0;
}

static int take_call(struct stepper *stepper, const struct span *call)
{
	struct step_item item = { call->end_ns,
				  call->end_ns - call->start_ns,
				  call->code,
				  tid_of(stepper, call->thread),
				  0,
				  STEP_ITEM_SYNC };

	if (call->open)
		return 0;
	if (call->code == CALL_STEP_PROBE)
		return cut(stepper, BY_PROBE, call->end_ns);
	/* A job that launches its own steps may feed data this way too. */
	if (call->code == CALL_FEED)
		return stepper->item_ns + SETTLE_NS * 100 < call->end_ns
			       ? cut(stepper, BY_FEED, call->end_ns)
			       : 0;
	if (call->code == CALL_COPY && call->arguments[1] == DEVICE_TO_HOST)
		item.op = READ_BACK_OP;
	if (call->code == CALL_REPLAY)
		item.kind = STEP_ITEM_REPLAY;
	else if (call->code == CALL_COPY)
		item.kind = STEP_ITEM_BLOCKING_COPY;
	else if (!call_is_sync(call->code))
		return 0;
	/* A sync right after the operator still belongs to its step. */
	if (stepper->cutter == BY_OPERATOR && item.kind == STEP_ITEM_SYNC && stepper->pending_ns &&
	    !stepper->submissions_since)
		stepper->pending_ns = call->end_ns;
	if (stepper->cutter == BY_REPETITION && item.kind == STEP_ITEM_SYNC && call->python_stack &&
	    take_engine_sync(stepper, call->python_stack))
		return -ENOMEM;
	return add_item(stepper, item);
}

static int tell_names(struct stepper *stepper)
{
	const struct job *job = stepper->job;
	char buffer[OP_NAME_SIZE];
	int err = 0;

	for (size_t op = 0; !err && op < job->ops.count; op++) {
		const struct op *known = &job->ops.items[op];
		bool is_new = op == stepper->told_names.count;

		if (is_new && VEC_PUSH(stepper->told_names, 0))
			return -ENOMEM;
		if (known->name != stepper->told_names.items[op] ||
		    (is_new && text_starts_with(known->type, "Hccl")))
			err = step_finder_name(stepper->finder, CALL_OPS + op,
					       op_name(job, op, buffer));
		stepper->told_names.items[op] = known->name;
	}
	return err;
}

/* The next unread item of a job's array, or NULL. */
#define UNREAD(vec, next, forgotten)                                                               \
	((next) = MAX(next, forgotten),                                                            \
	 (next) - (forgotten) < (vec).count ? &(vec).items[(next) - (forgotten)] : NULL)

static int read_items(struct stepper *stepper, uint64_t until_ns)
{
	const struct job *job = stepper->job;
	int err = tell_names(stepper);

	while (!err) {
		const struct submission *submission = UNREAD(
			job->submissions, stepper->next_submission, job->forgotten_submissions);
		const struct span *call =
			UNREAD(job->calls, stepper->next_call, job->forgotten_calls);
		const struct mark *mark =
			UNREAD(job->marks, stepper->next_mark, job->forgotten_marks);
		uint64_t call_ns = call ? call->end_ns : UINT64_MAX;
		uint64_t mark_ns = mark ? mark->time_ns : UINT64_MAX;

		if (submission && submission->time_ns <= MIN(until_ns, MIN(call_ns, mark_ns))) {
			err = take_submissions(stepper, submission,
					       MIN(until_ns, MIN(call_ns, mark_ns)));
		} else if (call && call_ns <= MIN(until_ns, mark_ns)) {
			stepper->next_call++;
			err = take_call(stepper, call);
		} else if (mark && mark_ns <= until_ns) {
			stepper->next_mark++;
			err = take_mark(stepper, mark);
		} else {
			break;
		}
	}
	return err;
}

static int collect_inferred(struct stepper *stepper)
{
	uint64_t boundary_ns;
	int err = 0;

	while (!err && step_finder_take(stepper->finder, &boundary_ns))
		err = cut(stepper, BY_REPETITION, boundary_ns);
	return err;
}

static unsigned sources_needed(enum cutter cutter)
{
	/* The step probe is never rationed. */
	static const unsigned needs[BY_RECORDER + 1] = { [BY_REPETITION] = SOURCE_SENDS,
							 [BY_FEED] = SOURCE_CALLS,
							 [BY_MARK] = SOURCE_MARKS,
							 [BY_OPERATOR] = SOURCE_SENDS };

	return needs[cutter];
}

/* The copies between two steps may count with either, so the recorder's cut may not be ours. */
static bool begins_near(const struct followed_step *step, uint64_t time_ns)
{
	return MAX(time_ns, step->start_ns) - MIN(time_ns, step->start_ns) <=
	       (step->end_ns - step->start_ns) / NEAR_PARTS;
}

/* Our own steps end where the recorder's first one begins, or near there. */
static int hand_over(struct stepper *stepper, const struct followed_step *first)
{
	uint64_t half_ns = (first->end_ns - first->start_ns) / 2;
	int err = read_items(stepper, first->end_ns);

	if (!err && stepper->cutter == BY_REPETITION)
		err = step_finder_finish(stepper->finder) ?: collect_inferred(stepper);
	while (stepper->boundaries.count > stepper->taken + stepper->has_given &&
	       VEC_BACK(stepper->boundaries).time_ns + half_ns > first->start_ns &&
	       !begins_near(first, VEC_BACK(stepper->boundaries).time_ns))
		stepper->boundaries.count--;
	stepper->needs = sources_needed(stepper->cutter);
	stepper->cutter = BY_RECORDER;
	stepper->pending_ns = 0;
	return err;
}

static int take_followed(struct stepper *stepper, const struct followed_step *step)
{
	bool is_first = stepper->cutter != BY_RECORDER;
	int err = is_first ? hand_over(stepper, step) : 0;
	const struct boundary *last = VEC_LAST(stepper->boundaries);
	uint64_t half_ns = (step->end_ns - step->start_ns) / 2;
	struct boundary end = { step->end_ns, .is_followed = true };

	stepper->followed_source = MIN(MAX(step->source, STEPS_INFERRED), STEP_SOURCES - 1);
	if (err || (last && last->time_ns > step->start_ns + half_ns))
		return err;
	if (!last || last->time_ns + half_ns < step->start_ns)
		err = cut(stepper, BY_RECORDER, step->start_ns);
	if (!err && (is_first || VEC_BACK(stepper->boundaries).time_ns == step->start_ns))
		end.counts = step->counts;
	return err ?: VEC_PUSH(stepper->boundaries, end);
}

static int read_until(struct stepper *stepper, uint64_t until_ns)
{
	const struct job *job = stepper->job;
	const struct followed_step *step;
	int err = 0;

	while (!err &&
	       (step = UNREAD(job->followed_steps, stepper->next_step, job->forgotten_steps))) {
		stepper->next_step++;
		/* `report --step-op` asks for other steps than the recorder's. */
		if (!stepper->step_op || step->source == STEPS_OPERATOR)
			err = take_followed(stepper, step);
	}
	return err || stepper->cutter == BY_RECORDER ? err : read_items(stepper, until_ns);
}

void stepper_skip_history(struct stepper *stepper)
{
	const struct job *job = stepper->job;

	stepper->next_submission = job->forgotten_submissions + job->submissions.count;
	stepper->next_call = job->forgotten_calls + job->calls.count;
	stepper->next_mark = job->forgotten_marks + job->marks.count;
}

int stepper_poll(struct stepper *stepper, uint64_t now_ns)
{
	uint64_t until_ns = now_ns - MIN(now_ns, SETTLE_NS);
	int err = read_until(stepper, until_ns);

	if (!err && stepper->cutter == BY_REPETITION)
		err = step_finder_poll(stepper->finder, until_ns);
	return err ? err : collect_inferred(stepper);
}

int stepper_read(struct stepper *stepper, uint64_t until_ns)
{
	return read_until(stepper, until_ns);
}

int stepper_finish(struct stepper *stepper)
{
	int err = read_until(stepper, UINT64_MAX);

	if (!err && stepper->pending_ns)
		err = cut(stepper, stepper->cutter, stepper->pending_ns);
	if (!err && stepper->cutter == BY_REPETITION)
		err = step_finder_finish(stepper->finder);
	return err ? err : collect_inferred(stepper);
}

/*
 * A step is whole only if the probes were live for all of it. The wait that opens the very first
 * one was not seen in any case, so that one must have next to none.
 */
static void skip_partial_steps(struct stepper *stepper)
{
	struct boundary *next;

	while (stepper->taken < stepper->boundaries.count &&
	       stepper->boundaries.items[stepper->taken].time_ns < stepper->job->probed_ns)
		stepper->taken++;
	if (stepper->taken + 1 >= stepper->boundaries.count)
		return;
	next = &stepper->boundaries.items[stepper->taken];
	if ((stepper->cutter != BY_REPETITION && stepper->cutter != BY_RECORDER) ||
	    next[1].is_followed || next[0].time_ns >= stepper->first_item_ns)
		return;
	if ((stepper->first_item_ns - next[0].time_ns) * NEGLIGIBLE_PARTS >
	    next[1].time_ns - next[0].time_ns)
		stepper->taken++;
	else
		next[0].time_ns = stepper->first_item_ns - 1;
}

size_t stepper_ready(const struct stepper *stepper)
{
	return stepper->boundaries.count - stepper->taken;
}

bool stepper_take(struct stepper *stepper, struct interval *step)
{
	for (skip_partial_steps(stepper); stepper->taken + 1 < stepper->boundaries.count;) {
		const struct boundary *end = &stepper->boundaries.items[++stepper->taken];

		*step = (struct interval){ end[-1].time_ns, end->time_ns };
		/* Any number of steps may have passed between two bursts. */
		if (!end->is_followed &&
		    coverage_is_rationed(stepper->job, stepper_needs(stepper), *step))
			continue;
		stepper->counts = end->counts;
		stepper->has_given = true;
		return true;
	}
	VEC_DROP_FRONT(stepper->boundaries, stepper->taken);
	stepper->taken = 0;
	return false;
}

struct step_counts stepper_counts(const struct stepper *stepper)
{
	return stepper->counts;
}

enum step_source stepper_source(const struct stepper *stepper)
{
	if (!stepper->has_given)
		return STEPS_NONE;
	if (stepper->cutter == BY_RECORDER)
		return stepper->followed_source;
	if (stepper->cutter == BY_REPETITION)
		return step_finder_is_told(stepper->finder) ? STEPS_FRAMEWORK : STEPS_INFERRED;
	return stepper->cutter == BY_OPERATOR ? STEPS_OPERATOR : STEPS_MARKER;
}

unsigned stepper_needs(const struct stepper *stepper)
{
	return stepper->needs ?: sources_needed(stepper->cutter);
}

bool stepper_sees_no_period(const struct stepper *stepper)
{
	return stepper->cutter == BY_REPETITION && step_finder_sees_no_period(stepper->finder);
}

const char *stepper_doubt(const struct stepper *stepper)
{
	if (stepper->cutter == BY_REPETITION)
		return step_finder_doubt(stepper->finder);
	if (stepper->has_given)
		return NULL;
	if (stepper->cutter == BY_OPERATOR)
		return "The operator given to --step-op did not end two steps; take its name from "
		       "the table of operators.";
	if (stepper->cutter == BY_PROBE)
		return "The function given to --step-probe was not called twice.";
	return "The job marked no whole step.";
}
