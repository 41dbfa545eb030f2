/* The rows that a job's items give. */
#include <math.h>

#include "analysis/export/db/schema.h"
#include "analysis/export/levels.h"
#include "analysis/job/curves.h"
#include "analysis/verdict/step_columns.h"

static struct cell job_cell(const struct filler *filler)
{
	return filler->findings ? INTEGER(filler->job) : NO_CELL;
}

static struct cell time_cell(const struct filler *filler, uint64_t time_ns)
{
	return INTEGER(time_ns + filler->epoch_offset_ns);
}

static struct cell thread_cell(struct filler *filler, const struct thread *thread)
{
	filler->thread_seen[thread->index] = true;
	return thread->index ? INTEGER(key_pair(thread->pid, thread->tid)) : NO_CELL;
}

static struct cell unless_zero(uint64_t value)
{
	return value ? INTEGER(value) : NO_CELL;
}

/* As the columns of the same names. */
#define TIMES(filler, item) time_cell(filler, (item)->start_ns), time_cell(filler, (item)->end_ns)
#define SPAN(filler, item) job_cell(filler), TIMES(filler, item)
#define THREAD_SPAN(filler, item) SPAN(filler, item), thread_cell(filler, (item)->thread)
#define STEP_CELL(name, value) INTEGER(value),
#define EXPLANATION(item)                                                                          \
	unless_zero((item)->culprit), unless_zero((item)->where), INTEGER((item)->is_estimate)

static void add_step(struct filler *filler, const struct item *item)
{
	const struct step *step = item->step;

	STORE_ROW(filler->store, TABLE_STEP_TIME, INTEGER(step->index), TIMES(filler, item),
		  job_cell(filler));
	STORE_ROW(filler->store, TABLE_STEP, SPAN(filler, item), INTEGER(step->index),
		  STEP_COLUMNS(STEP_CELL, STEP_CELL, STEP_CELL));
	for (int cause = 0; cause < CAUSES; cause++) {
		int64_t starved_ns = llroundf(step->starved_by_cause[cause]);

		if (step->host_ns[cause] || starved_ns)
			STORE_ROW(filler->store, TABLE_STEP_CAUSE, job_cell(filler),
				  INTEGER(step->index), TEXT(cause_name(cause)),
				  INTEGER(step->host_ns[cause]), INTEGER(starved_ns));
	}
}

static void add_api(struct filler *filler, const struct item *item, const struct level *level,
		    uint64_t index)
{
	STORE_ROW(filler->store, TABLE_CANN_API, TIMES(filler, item), INTEGER(level->number),
		  thread_cell(filler, item->thread), INTEGER(filler->last_connection + 1 + index),
		  unless_zero(item->name), job_cell(filler));
}

static void add_band(struct filler *filler, const struct item *item)
{
	const struct band *band = item->band;
	struct cell step = band->step && filler->findings->step_source != STEPS_NONE
				   ? INTEGER(band->step->index)
				   : NO_CELL;

	if (band->kind == BAND_STARVED)
		STORE_ROW(filler->store, TABLE_STARVED, THREAD_SPAN(filler, item),
			  INTEGER(item->name), EXPLANATION(item), step);
	else
		STORE_ROW(filler->store, TABLE_OVERLAP, SPAN(filler, item), INTEGER(item->name),
			  INTEGER(item->is_estimate), step);
}

static struct cell label_cell(struct filler *filler, const char *text)
{
	return INTEGER(labels_add(&filler->labels, text));
}

static struct cell if_known(int64_t value)
{
	return value < 0 ? NO_CELL : INTEGER(value);
}

/* The kernels of a graph share their replay's connection. */
static void add_task(struct filler *filler, const struct item *item)
{
	const struct job *job = filler->findings->job;
	const struct submission *sent = item->submission;
	const struct task_kind *kind = item->task_kind;
	const struct kernel_texts *texts =
		&filler->kernel_texts[kind - filler->findings->device.kinds.list.items];
	const uint32_t *tensors = texts->tensors;
	uint64_t connection = filler->last_connection + 1 + item->serial;
	struct cell id = INTEGER(kind->graph && kind->kernel ? -(int64_t)++filler->graph_tasks
							     : (int64_t)connection);

	STORE_ROW(filler->store, TABLE_TASK, time_cell(filler, item->start_ns),
		  item->is_estimate && isnan(kind->mean_ns) ? NO_CELL
							    : time_cell(filler, item->end_ns),
		  if_known(job->host_devices.count ? job->host_devices.items[0] : -1),
		  INTEGER(connection), id, INTEGER(job->pid),
		  label_cell(filler, kind->kernel ? "kernel" : job->ops.items[sent->op].type),
		  INTEGER(submission_stream(job, sent)), INTEGER(sent->task_id), job_cell(filler),
		  INTEGER(item->is_estimate));
	if (kind->class <= CLASS_GRAPH)
		STORE_ROW(filler->store, TABLE_COMPUTE_TASK_INFO, INTEGER(texts->name), id,
			  INTEGER(texts->core), INTEGER(texts->type), if_known(texts->blocks),
			  if_known(texts->mix_blocks), unless_zero(tensors[0]),
			  unless_zero(tensors[1]), unless_zero(tensors[2]), unless_zero(tensors[3]),
			  unless_zero(tensors[4]), unless_zero(tensors[5]),
			  unless_zero(texts->attributes), unless_zero(item->where));
}

static void add_counter(struct filler *filler, const struct item *item)
{
	const struct series *series = item->counter.series;
	struct cell device = item->counter.device->id == HOST_DEVICE
				     ? NO_CELL
				     : INTEGER(item->counter.device->id),
		    job = job_cell(filler);
	struct cell time = time_cell(filler, item->end_ns), value = REAL(item->counter.value);
	bool is_part = series->part != WHOLE_DEVICE;
	bool reads = strcmp(series->name, COUNTER_HBM_READ) == 0;

	STORE_ROW(filler->store, TABLE_COUNTER, SPAN(filler, item), device, INTEGER(item->name),
		  is_part ? INTEGER(series->part) : NO_CELL,
		  label_cell(filler, counter_origin_name(series->origin)), value);
	if (strcmp(series->name, COUNTER_AICORE_MHZ) == 0)
		STORE_ROW(filler->store, TABLE_AICORE_FREQ, device, time, value, job);
	if (is_part && (reads || strcmp(series->name, COUNTER_HBM_WRITE) == 0))
		STORE_ROW(filler->store, TABLE_HBM, device, time, value, INTEGER(series->part),
			  label_cell(filler, reads ? "read" : "write"), job);
	if (strcmp(series->name, COUNTER_HBM_USED) == 0)
		STORE_ROW(filler->store, TABLE_NPU_MEM, label_cell(filler, "device"), NO_CELL,
			  value, time, device, job);
}

static void add_item(void *context, const struct item *item)
{
	struct filler *filler = context;
	struct store *store = filler->store;
	const struct job *job = filler->findings->job;

	switch (item->kind) {
	case ITEM_STEP:
		add_step(filler, item);
		break;
	case ITEM_SUBMISSION:
		add_api(filler, item,
			&levels[submission_is_launch(item->submission) ? LEVEL_NODE : LEVEL_DRIVER],
			item->serial);
		break;
	case ITEM_CALL:
		add_api(filler, item, call_level(item->span->code), job->sent + filler->calls++);
		break;
	case ITEM_IOCTL:
		STORE_ROW(store, TABLE_IOCTL, THREAD_SPAN(filler, item), INTEGER(item->name),
			  unless_zero(item->span->arguments[0]), INTEGER(item->span->result));
		break;
	case ITEM_MARK:
		STORE_ROW(store, TABLE_MARK, THREAD_SPAN(filler, item), unless_zero(item->name));
		break;
	case ITEM_STATE:
		STORE_ROW(store, TABLE_THREAD_STATE, THREAD_SPAN(filler, item), INTEGER(item->name),
			  EXPLANATION(item));
		break;
	case ITEM_WAKEUP:
		STORE_ROW(store, TABLE_WAKEUP, THREAD_SPAN(filler, item),
			  thread_cell(filler, item->waker));
		break;
	case ITEM_CPU_RUN:
		STORE_ROW(store, TABLE_CPU_RUN, THREAD_SPAN(filler, item), INTEGER(item->cpu));
		break;
	case ITEM_QUEUE_DEPTH:
		STORE_ROW(store, TABLE_QUEUE_DEPTH, job_cell(filler),
			  time_cell(filler, item->start_ns), INTEGER(item->queue.id),
			  INTEGER(item->queue.pending));
		break;
	case ITEM_BAND:
		add_band(filler, item);
		break;
	case ITEM_TASK:
	case ITEM_ESTIMATED_TASK:
		add_task(filler, item);
		break;
	case ITEM_COUNTER:
		add_counter(filler, item);
		break;
	default:
		STORE_ROW(store, TABLE_LOSS, SPAN(filler, item));
	}
}

static void add_threads(struct filler *filler)
{
	const struct trace *trace = filler->findings->job->trace;

	VEC_FOR(item, trace->threads) {
		const struct thread *thread = *item;

		if (thread->index && filler->thread_seen[thread->index])
			STORE_ROW(filler->store, TABLE_THREAD, job_cell(filler),
				  thread_cell(filler, thread), unless_zero(thread->pid),
				  INTEGER(thread->tid), TEXT(thread_name(trace, thread->index)));
	}
}

int fill_timeline(struct filler *filler)
{
	const struct job *job = filler->findings->job;
	int err;

	filler->thread_seen = calloc(job->trace->threads.count, sizeof(*filler->thread_seen));
	filler->kernel_texts = kernel_texts_make(filler->findings, &filler->labels);
	filler->calls = 0;
	err = filler->thread_seen && filler->kernel_texts
		      ? scene_walk(filler->findings,
				   &(struct item_visitor){ ALL_ITEMS & ~(1U << ITEM_STACK),
							   &filler->labels, add_item, filler })
		      : -ENOMEM;
	filler->last_connection += job->sent + filler->calls;
	if (!err)
		add_threads(filler);
	free(filler->kernel_texts);
	free(filler->thread_seen);
	return err;
}

static void add_series(struct filler *filler, const struct device *device,
		       const struct series *series)
{
	uint32_t name = labels_add(&filler->labels, series->name);

	VEC_FOR(value, series->values) {
		add_counter(filler, &(struct item){ ITEM_COUNTER, value->start_ns, value->end_ns,
						    .name = name,
						    .counter = { device, series, value->value } });
	}
}

int fill_counters(struct filler *filler, const struct trace *trace)
{
	struct counters counters = { 0 };
	int err = counters_read(trace, &counters);

	filler->findings = NULL;
	filler->epoch_offset_ns = epoch_offset_ns(trace);
	VEC_FOR(device, counters.devices) {
		VEC_FOR(series, device->series)
			add_series(filler, device, series);
	}
	counters_free(&counters);
	return err ?: filler->labels.err;
}
