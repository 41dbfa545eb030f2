#include "analysis/export/scene/stage.h"

#include <stdio.h>

#include "hal/abi/ioctls.h"

static const char *spell(const struct stage *stage, enum label_source source, uint32_t number,
			 char buffer[CULPRIT_SIZE])
{
	const struct job *job = stage->job;

	switch (source) {
	case LABEL_CAUSE:
		return cause_name(number);
	case LABEL_BAND:
		return band_name(number);
	case LABEL_OP:
		return op_name(job, number, buffer);
	case LABEL_KIND:
		return kind_name(job, &stage->findings->device.kinds.list.items[number], buffer);
	case LABEL_CALL:
		return call_name(job->trace, number);
	case LABEL_IOCTL:
		if (ioctl_find(number))
			return ioctl_find(number)->name;
		snprintf(buffer, CULPRIT_SIZE, "ioctl 0x%08x", number);
		return buffer;
	case LABEL_TEXT:
		return trace_text(job->trace, number);
	case LABEL_WHERE:
		where_describe(job, number, buffer);
		return buffer;
	default:
		culprit_describe(job,
				 &(struct slice){ .subject = number,
						  .subject_type = source - LABEL_CULPRIT },
				 buffer);
		return buffer;
	}
}

uint32_t stage_label(struct stage *stage, enum label_source source, uint32_t number)
{
	const uint64_t *known = map_find(&stage->labels_by_key, key_pair(source, number));
	char buffer[CULPRIT_SIZE];
	uint32_t label;

	if (known)
		return *known;
	label = labels_add(stage->visitor->labels, spell(stage, source, number, buffer));
	if (map_set(&stage->labels_by_key, key_pair(source, number), label))
		stage->err = -ENOMEM;
	return label;
}

void stage_explain(struct stage *stage, const struct slice *slice, struct item *item)
{
	item->start_ns = slice->start_ns;
	item->end_ns = slice->end_ns;
	item->name = stage_label(stage, LABEL_CAUSE, slice->cause);
	if (slice->subject_type)
		item->culprit =
			stage_label(stage, LABEL_CULPRIT + slice->subject_type, slice->subject);
	if (slice->python_stack)
		item->where = stage_label(stage, LABEL_WHERE, slice->python_stack);
}

void stage_show(struct stage *stage, const struct item *item)
{
	const interval_list *stretches = &stage->stretches;
	/* A stretch, like a step, holds the instant at its end but not that at its start. */
	uint64_t after_ns = item->start_ns - (item->start_ns == item->end_ns);
	uint64_t end_ns = MIN(item->end_ns, VEC_BACK(*stretches).end_ns);

	if (end_ns <= stage->part.start_ns || end_ns > stage->part.end_ns)
		return;
	for (size_t i = VEC_COUNT_UNTIL(*stretches, end_ns, after_ns);
	     i < stretches->count && stretches->items[i].start_ns < item->end_ns; i++) {
		struct item part = *item;

		part.start_ns = MAX(item->start_ns, stretches->items[i].start_ns);
		part.end_ns = MIN(item->end_ns, stretches->items[i].end_ns);
		part.is_cut |= part.start_ns != item->start_ns || part.end_ns != item->end_ns;
		stage->visitor->visit(stage->visitor->context, &part);
	}
}

uint64_t stage_serial(const struct stage *stage, const struct submission *sent)
{
	return stage->sent_before + (sent - stage->job->submissions.items) -
	       VEC_COUNT_UNTIL(stage->job->submissions, time_ns, stage->part.start_ns);
}
