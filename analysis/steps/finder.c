/*
 * The finder learns a seam from a window of items, which is costly and so done ever more rarely,
 * and then tracks it, which is a few comparisons an item. docs/method.md has the reasoning.
 */
#include "analysis/steps/finder.h"

#include <math.h>

#include "analysis/steps/repetition/clues.h"
#include "analysis/steps/repetition/nesting.h"
#include "analysis/steps/repetition/patience.h"
#include "analysis/steps/repetition/told.h"
#include "analysis/steps/repetition/tracker.h"

#define MAX_HISTORY ((size_t)1 << 21) /* three steps must fit in it */
#define BATCH ((size_t)1 << 17) /* items between two looks at a stream that nobody polls */
#define MANY_ITEMS 10000
#define FIRST_BATCH (4 * BATCH) /* there is no hurry then, and more items teach better */
#define REVIEW_ITEMS ((size_t)1 << 15) /* the least that is kept for a review */
#define REVIEW_STEPS 8
#define MAX_REVIEW_GAP 64 /* in histories */
#define LOST_STEPS 8
#define LOST_NS 3e9
#define MIN_PATTERN_STEPS 5
#define MAX_EARLIER_PATTERNS 4
#define QUIET_NS (100 * NS_PER_MS)

enum pace {
	PACE_LIVE,
	PACE_BATCH,
	PACE_FINAL
};

static const char no_period[] =
	"The job's tasks do not repeat, or fewer than three steps were seen.";
static const char too_early[] = "The job's tasks repeat, but a longer period may still come round.";
static const char no_update[] = "No optimizer was seen, so these steps may be micro-batches.";
static const char featureless[] =
	"No sync, copy or pause separates these steps, so they may be the layers of a longer one.";
static const char changed[] =
	"The number of tasks in a step changed midway. Look at each part with `report --steps`.";
static const char stopped[] = "The job's tasks stopped repeating, so its last part has no steps.";

struct step_finder {
	struct history history;
	struct tracker tracker;
	bool tracking, is_told;
	size_t unclaimed; /* the first position after the last boundary */

	/* These count items from the stream's start. */
	uint64_t learn_at, review_at, look_at;

	VEC(uint64_t) boundaries;
	size_t taken;
	uint64_t published_ns;
	bool published;
	const char *doubt;
};

/* What a window of items teaches. */
struct lesson {
	struct seam seam;
	size_t from; /* where its first step begins */
	size_t laps;
	bool is_pass, is_told;
	const char *doubt;
};

struct step_finder *step_finder_new(void)
{
	struct step_finder *finder = calloc(1, sizeof(*finder));

	if (finder) {
		finder->doubt = no_period;
		finder->look_at = FIRST_BATCH;
	}
	return finder;
}

void step_finder_free(struct step_finder *finder)
{
	if (!finder)
		return;
	history_free(&finder->history);
	VEC_FREE(finder->boundaries);
	free(finder);
}

static uint64_t items_seen(const struct step_finder *finder)
{
	return finder->history.dropped + finder->history.past.count;
}

static int publish(struct step_finder *finder, size_t cut)
{
	const struct past_item *past = finder->history.past.items;
	uint64_t time_ns = past[cut ? cut - 1 : 0].time_ns;

	if (!cut)
		time_ns -= MIN(time_ns, (uint64_t)finder->tracker.seam.opening_gap_ns + 1);
	finder->unclaimed = cut;
	if (finder->published && time_ns <= finder->published_ns)
		return 0;
	finder->published = true;
	finder->published_ns = time_ns;
	return VEC_PUSH(finder->boundaries, time_ns);
}

/* How many short steps in a row lie ahead, up to LOST_STEPS. `open`: the items ran out first. */
static size_t count_short_steps(const struct step_finder *finder, size_t end,
				enum tracker_horizon horizon, bool *open)
{
	struct tracker ahead = finder->tracker;
	size_t count = 0;

	for (; count < LOST_STEPS; count++) {
		size_t before = ahead.cut;

		*open = !tracker_advance(&ahead, &finder->history, end, horizon);
		if (*open || !tracker_is_short(&ahead, before))
			break;
	}
	return count;
}

static int publish_opening(struct step_finder *finder)
{
	const struct tracker *tracker = &finder->tracker;
	size_t opening;

	if (!tracker_find_opening(tracker, &finder->history, finder->unclaimed, &opening) ||
	    (finder->published && opening <= finder->unclaimed + tracker->seam.length / 2))
		return 0;
	return publish(finder, opening);
}

static int track(struct step_finder *finder, size_t end, enum tracker_horizon horizon)
{
	struct tracker *tracker = &finder->tracker;

	while (finder->tracking) {
		struct tracker before = *tracker;
		bool open = false;

		if (!tracker_advance(tracker, &finder->history, end, horizon))
			break;
		/* After many short steps, the guides mark a part of some other step. */
		if (before.has_cut && tracker_is_short(tracker, before.cut))
			finder->tracking =
				count_short_steps(finder, end, horizon, &open) < LOST_STEPS;
		if (!finder->tracking || (open && horizon == HORIZON_BUSY)) {
			*tracker = before;
			break;
		}
		if ((!before.has_cut && publish_opening(finder)) || publish(finder, tracker->cut))
			return -ENOMEM;
	}
	return 0;
}

static size_t first_step_start(const struct seam *seam, const struct sign_index *index,
			       size_t earliest)
{
	struct tracker tracker = { .seam = *seam, .next = earliest, .cut = earliest };
	size_t opening;

	if (tracker_advance(&tracker, index->history, index->window.to, HORIZON_END) &&
	    tracker_find_opening(&tracker, index->history, index->window.from, &opening))
		return opening;
	return earliest;
}

static int draw_lesson(const struct loop *step, struct lesson *lesson)
{
	const struct rhythm *rhythm = &step->rhythm;
	size_t room = rhythm->span.from - step->index->window.from;
	/* An uneven first lap is a step all the same, where the sign is a kernel of the steps. */
	bool trusted = step->landmarks.count > 6;

	lesson->from = trusted ? rhythm->seen->at[0] : rhythm->span.from;
	room -= rhythm->span.from - lesson->from;
	lesson->from -= MIN(room, rhythm->length + rhythm->length / 3);
	lesson->laps = rhythm->even_laps;
	lesson->is_pass = loop_is_pass(step);
	lesson->is_told = step->is_told;
	lesson->doubt = step->is_told		  ? NULL
			: clue_lacks_update(step) ? no_update
			: lesson->is_pass	  ? NULL
						  : featureless;
	if (seam_place(step, &lesson->seam))
		return -ENOMEM;
	lesson->from = first_step_start(&lesson->seam, step->index, lesson->from);
	return 1;
}

/* Returns 1 with a lesson, 0 with only its `doubt`, or -ENOMEM. */
static int learn(const struct history *history, struct stretch window, enum pace pace,
		 struct lesson *lesson)
{
	struct sign_index index = { 0 };
	struct loop step = { 0 };
	int found;

	lesson->doubt = no_period;
	if (stretch_length(window) < 3)
		return 0;
	found = sign_index_build(&index, history, window);
	if (!found)
		found = nesting_find_step(&index, pace != PACE_FINAL, &step);
	if (found > 0 && !loop_is_pass(&step) &&
	    2 * stretch_length(step.rhythm.span) < stretch_length(window))
		found = 0;
	if (found > 0 && pace != PACE_FINAL && stretch_length(window) < MAX_HISTORY / 2) {
		lesson->doubt = too_early;
		found = patience_is_over(&step);
	}
	if (found > 0)
		found = draw_lesson(&step, lesson);
	loop_free(&step);
	sign_index_free(&index);
	return found;
}

static void adopt(struct step_finder *finder, const struct lesson *lesson)
{
	size_t from = MAX(lesson->from, finder->unclaimed);
	const struct seam *old = &finder->tracker.seam;

	/* A steady job's pattern is learnt anew after a hiccup, and is then as long as before. */
	if (finder->published && fabs((double)lesson->seam.length - (double)old->length) >
					 (double)old->spread + (double)old->length / 10)
		finder->doubt = changed;
	else if (finder->doubt != changed)
		finder->doubt = lesson->doubt;
	finder->tracker = (struct tracker){ .seam = lesson->seam, .next = from, .cut = from };
	finder->tracking = true;
	finder->is_told = lesson->is_told;
	finder->learn_at = 0;
	finder->review_at = items_seen(finder) + finder->history.past.count / 2;
}

/* Whether a second pattern is more than a prologue or an unfinished step of the main one. */
static bool stands_beside(const struct lesson *lesson, const struct seam *main_seam)
{
	return lesson->is_pass && lesson->laps >= MIN_PATTERN_STEPS &&
	       (double)lesson->laps * lesson->seam.period_ns >= 2 * main_seam->period_ns;
}

/*
 * Learns from the items after the last boundary and before `end`, and follows the lesson. What
 * came before that pattern may have had steps of its own, unless it is a short prologue.
 */
static int learn_unclaimed(struct step_finder *finder, size_t end, enum pace pace)
{
	const struct history *history = &finder->history;
	struct stretch window = { finder->unclaimed, end };
	struct lesson lessons[MAX_EARLIER_PATTERNS + 1];
	int found = learn(history, window, pace, &lessons[0]);
	size_t count = 1;

	if (found <= 0 || (finder->tracking && pace == PACE_FINAL &&
			   !stands_beside(&lessons[0], &finder->tracker.seam))) {
		if (!finder->tracking)
			finder->doubt = lessons[0].doubt;
		return MIN(found, 0);
	}
	for (; count < ARRAY_SIZE(lessons); count++) {
		struct lesson *earlier = &lessons[count];

		window.to = lessons[count - 1].from;
		found = learn(history, window, PACE_FINAL, earlier);
		if (found < 0)
			return found;
		if (!found || !stands_beside(earlier, &lessons[0].seam))
			break;
	}
	while (--count) {
		adopt(finder, &lessons[count]);
		if (track(finder, lessons[count - 1].from, HORIZON_END))
			return -ENOMEM;
	}
	adopt(finder, &lessons[0]);
	return 1;
}

/* Whether the seam has stayed away for longer than an evaluation or a checkpoint would explain. */
static bool is_lost(const struct step_finder *finder, enum pace pace)
{
	const struct seam *seam = &finder->tracker.seam;
	struct stretch since = { finder->unclaimed, finder->history.past.count };
	double since_ns;

	if (stretch_length(since) < LOST_STEPS)
		return false;
	since_ns = history_duration(&finder->history, since);
	if (stretch_length(since) < LOST_STEPS * seam->length &&
	    since_ns < LOST_STEPS * seam->period_ns)
		return pace == PACE_FINAL && stretch_length(since) > 3 * seam->length;
	return pace == PACE_FINAL || since_ns >= LOST_NS ||
	       stretch_length(since) >= MAX_HISTORY / 2;
}

/* The seam may go on showing while the step around it has become another. */
static int review(struct step_finder *finder)
{
	size_t count = finder->history.past.count, length = finder->tracker.seam.length;
	size_t kept = MIN(count, MAX(REVIEW_ITEMS, REVIEW_STEPS * length));
	struct lesson lesson;
	int found = learn(&finder->history, (struct stretch){ count - kept, count }, PACE_LIVE,
			  &lesson);

	finder->review_at = items_seen(finder) + MIN(items_seen(finder) / 2, MAX_REVIEW_GAP * kept);
	if (found > 0 && (2 * lesson.seam.length >= 3 * length ||
			  (lesson.laps >= REVIEW_STEPS && 2 * lesson.seam.length <= length &&
			   finder->tracker.seam.guides[0].sign.type == SIGN_PAUSE)))
		adopt(finder, &lesson);
	return MIN(found, 0);
}

static void forget(struct step_finder *finder)
{
	size_t count = finder->history.past.count, dropped = 0;
	size_t kept = MAX(REVIEW_ITEMS, REVIEW_STEPS * finder->tracker.seam.length);

	if (finder->tracking && finder->unclaimed > 2 * kept)
		dropped = finder->unclaimed - kept;
	if (count - dropped >= MAX_HISTORY)
		dropped = count - MAX_HISTORY / 2;
	if (!dropped)
		return;
	history_drop(&finder->history, dropped);
	finder->unclaimed -= MIN(finder->unclaimed, dropped);
	finder->tracker.next -= MIN(finder->tracker.next, dropped);
	finder->tracker.cut -= MIN(finder->tracker.cut, dropped);
}

/* Waiting for the window to grow by a share of itself keeps the cost of all tries linear. */
static size_t items_until_next_try(size_t window, enum pace pace)
{
	if (pace != PACE_LIVE)
		return MIN(3 * window, MAX_HISTORY);
	return 1 + window / (window < BATCH ? 8 : 2);
}

static int advance(struct step_finder *finder, enum pace pace, enum tracker_horizon horizon)
{
	size_t end = finder->history.past.count;
	int err = track(finder, end, horizon);

	finder->look_at = items_seen(finder) + BATCH;
	while (!err && (!finder->tracking || is_lost(finder, pace)) &&
	       (pace == PACE_FINAL || items_seen(finder) >= finder->learn_at)) {
		size_t before = finder->unclaimed;
		int found = learn_unclaimed(finder, end, pace);

		err = found > 0 ? track(finder, end, horizon) : found;
		if (finder->unclaimed == before || found <= 0) {
			finder->learn_at =
				items_seen(finder) + items_until_next_try(end - before, pace);
			break;
		}
	}
	if (!err && finder->tracking && pace != PACE_FINAL && !is_lost(finder, pace) &&
	    items_seen(finder) >= finder->review_at)
		err = review(finder);
	forget(finder);
	return err;
}

int step_finder_name(struct step_finder *finder, uint32_t op, const char *name)
{
	return history_name(&finder->history, op, name);
}

int step_finder_add(struct step_finder *finder, const struct step_item *item)
{
	int err = history_add(&finder->history, item);

	if (err || items_seen(finder) < finder->look_at)
		return err;
	return advance(finder, PACE_BATCH, HORIZON_BUSY);
}

int step_finder_cue(struct step_finder *finder, uint32_t source)
{
	const struct cue *last = VEC_LAST(finder->history.cues);

	/* One optimizer may wrap another. */
	if (last && last->source == source && last->item == items_seen(finder))
		return 0;
	/* The seam may have been learnt before the third cue came. */
	if (finder->tracking && last && source == CUE_OF_OPTIMIZER && last->source == source)
		finder->is_told |=
			told_is_like(items_seen(finder) - last->item, finder->tracker.seam.length);
	return VEC_PUSH(finder->history.cues, (struct cue){ items_seen(finder), source });
}

bool step_finder_is_told(const struct step_finder *finder)
{
	return finder->is_told;
}

int step_finder_poll(struct step_finder *finder, uint64_t now_ns)
{
	bool quiet = now_ns >= finder->history.last_ns + QUIET_NS;

	return advance(finder, PACE_LIVE, quiet ? HORIZON_QUIET : HORIZON_BUSY);
}

int step_finder_finish(struct step_finder *finder)
{
	int err = advance(finder, PACE_FINAL, HORIZON_END);

	if (finder->published &&
	    (!finder->tracking ||
	     finder->history.past.count >
		     finder->unclaimed + 3 * finder->tracker.seam.length + LOST_STEPS))
		finder->doubt = stopped;
	return err;
}

bool step_finder_take(struct step_finder *finder, uint64_t *boundary_ns)
{
	if (finder->taken == finder->boundaries.count) {
		finder->taken = finder->boundaries.count = 0;
		return false;
	}
	*boundary_ns = finder->boundaries.items[finder->taken++];
	return true;
}

bool step_finder_sees_no_period(const struct step_finder *finder)
{
	return finder->doubt == no_period && items_seen(finder) >= MANY_ITEMS;
}

const char *step_finder_doubt(const struct step_finder *finder)
{
	return finder->doubt;
}
