#include "tests/sim/management/records.h"

#include <inttypes.h>
#include <sys/param.h>

#include "tests/sim/libs/sqe.h"
#include "tests/sim/management/gauges.h"

#define MAGIC 0x6bd3
#define STACKS 4

enum {
	HBM = 1,
	PCIE = 3,
	DDR = 7,
	LLC = 8,
	HCCS = 9,
	CORES = 43,
	HWTS = 45,
	STARS = 50,
	SAMPLES = 54,
	VECTOR_CORES = 85,
	USED_MEMORY = 131,
};

static bool is_950(void)
{
	return rig_chip_id() >= 15;
}

int records_config_size(int channel)
{
	bool has_stars = rig_chip_id() >= 5;

	switch (channel) {
	case HBM:
		return rig_chip_id() == 4 ? -1 : 20;
	case DDR:
		return has_stars ? -1 : 20;
	case USED_MEMORY:
		return 16;
	case LLC:
		return 8;
	case PCIE:
	case HCCS:
		return 0;
	case CORES:
		return has_stars ? -1 : 56;
	case VECTOR_CORES:
		return rig_chip_id() == 4 ? 56 : -1;
	case SAMPLES:
		return !has_stars ? -1 : is_950() ? 88 : 72;
	case HWTS:
		return has_stars ? -1 : 4;
	case STARS:
		return has_stars ? 44 : -1;
	default:
		return -1;
	}
}

static uint32_t field(const struct stream *stream, size_t offset, size_t bytes)
{
	uint32_t value = 0;

	memcpy(&value, stream->config + offset, bytes);
	return value;
}

bool records_begin(struct stream *stream, uint32_t period_ms)
{
	if (stream->channel == HCCS)
		fprintf(stream->out, "timestamp: tx rx\n");
	if (stream->channel == HWTS || stream->channel == STARS)
		return field(stream, 0, 4) == (stream->channel == STARS);
	if (stream->channel == SAMPLES) {
		if (field(stream, 4, 4) != 0xa || period_ms != (is_950() ? field(stream, 8, 4) : 0))
			return false;
		period_ms = field(stream, 8, 4);
	}
	if ((stream->channel == CORES || stream->channel == VECTOR_CORES) &&
	    field(stream, 0, 4) != 1)
		return false;
	stream->period_ns = period_ms * MS;
	return period_ms >= 1 && period_ms <= 1000;
}

static uint64_t relative_us(const struct stream *stream, uint64_t at_ns)
{
	return (rig_device_ns(at_ns) - rig_device_ns(stream->started_ns)) / US;
}

static void write_memory(const struct stream *stream, uint64_t at_ns, double seconds)
{
	for (int i = 0; i < 2 * STACKS; i++) {
		double rate = i % 2 ? rig_setting("memory_write", 1e11) / STACKS
				    : rig_setting("memory_read", 4e11) / STACKS;
		uint64_t count = (uint64_t)(rate * seconds / 32);
		size_t word = stream->channel == HBM ? 8 : 4;
		uint8_t record[24] = { 0 };

		sqe_put(record, 0, word, relative_us(stream, at_ns));
		sqe_put(record, word, word, count);
		sqe_put(record, 2 * word, 4, i % 2);
		sqe_put(record, 2 * word + 4, 4, i / 2);
		if (stream->channel == DDR)
			sqe_put(record, 16, 4, UINT32_MAX);
		fwrite(record, stream->channel == HBM ? 24 : 20, 1, stream->out);
	}
}

static void write_used_memory(const struct stream *stream, uint64_t at_ns)
{
	uint8_t record[32] = { [4] = 1 };

	sqe_put(record, 0, 4, relative_us(stream, at_ns));
	sqe_put(record, rig_chip_id() == 4 ? 16 : 24, 8,
		(uint64_t)rig_setting("used_mib", 20480) * MIB);
	fwrite(record, sizeof(record), 1, stream->out);
}

/* Three quarters hit, on every slice. */
static void write_llc(const struct stream *stream, uint64_t at_ns, double seconds)
{
	static const uint8_t events[2][8] = { { 0, 1, 2, 0x13, 0x20, 0x22, 0x34, 0x36 },
					      { 0, 1, 3, 0x14, 0x21, 0x23, 0x35, 0x37 } };
	static const uint8_t counts[8] = { 5, 5, 1, 1, 4, 2, 4, 2 };

	for (int i = 0; i < 8 * (rig_chip_id() == 5 ? 2 : 4); i++) {
		uint8_t record[24];

		sqe_put(record, 0, 8, relative_us(stream, at_ns));
		sqe_put(record, 8, 8, counts[i % 8] * (uint64_t)(1e6 * seconds));
		sqe_put(record, 16, 4, events[field(stream, 4, 4) == 2][i % 8]);
		sqe_put(record, 20, 4, i / 8);
		fwrite(record, sizeof(record), 1, stream->out);
	}
}

/* A quarter of each direction's payload goes as posted writes, the rest as completions. */
static void write_pcie(const struct stream *stream, uint64_t at_ns, double seconds)
{
	double scale = seconds / ((double)stream->period_ns / SECOND) / 1e6 / 4;
	double out = rig_setting("pcie_d2h", 4e8) * scale,
	       in = rig_setting("pcie_h2d", 2e9) * scale;
	const double means[7] = { out, 30, 3 * out, 900, in, 10, 3 * in };
	uint8_t record[96] = { 0 };

	sqe_put(record, 0, 8, rig_device_ns(at_ns));
	for (size_t i = 0; i < 7; i++) {
		sqe_put(record, 16 + 12 * i, 4, (uint64_t)(2 * means[i]));
		sqe_put(record, 20 + 12 * i, 4, (uint64_t)(means[i] + 0.5));
	}
	fwrite(record, sizeof(record), 1, stream->out);
}

static void write_hccs(struct stream *stream, uint64_t at_ns, double seconds)
{
	stream->totals[0] += (uint64_t)(rig_setting("hccs_tx", 3e10) * seconds);
	stream->totals[1] += (uint64_t)(rig_setting("hccs_rx", 2e10) * seconds);
	fprintf(stream->out, "%" PRIu64 ": %" PRIu64 " %" PRIu64 "\n", rig_device_ns(at_ns),
		stream->totals[0], stream->totals[1]);
}

static void write_cores(const struct stream *stream, uint64_t at_ns, bool vector)
{
	bool is_split = stream->channel == SAMPLES;
	size_t block = !vector ? 4 : is_950() ? 40 : 36, slots = is_950() ? 10 : 8;
	uint32_t mask = field(stream, is_split ? block + 8 : 12, 4);
	unsigned units = !is_split ? UNIT_CUBE | UNIT_VECTOR : vector ? UNIT_VECTOR : UNIT_CUBE;
	double busy = rig_setting(vector ? "vector_percent" : "aicore_percent",
				  100 * rig_busy(stream->device, units, stream->done_ns, at_ns));
	double cycles =
		busy / 100 * rig_setting("aicore_mhz", 1800) * (double)stream->period_ns / US;
	uint8_t record[112] = { 1 }, idle[112] = { 1 };

	for (size_t i = 0; i < field(stream, is_split ? block + 12 : 16, 4) && i < slots; i++) {
		char name[32];

		snprintf(name, sizeof(name), "event.%x",
			 is_split ? field(stream, block + 16 + 2 * i, 2)
				  : field(stream, 20 + 4 * i, 4));
		sqe_put(record, 8 + 8 * i, 8, (uint64_t)(cycles * rig_setting(name, 0.1)));
	}
	sqe_put(record, 8 + 8 * slots, 8, (uint64_t)cycles);
	for (int core = 0; core < gauge_cores(vector); core++) {
		uint8_t *sent =
			core < rig_setting("core_share", 1) * gauge_cores(vector) ? record : idle;

		sqe_put(sent, 16 + 8 * slots, 8,
			is_950() ? rig_syscnt(at_ns) : rig_device_ns(at_ns));
		sent[24 + 8 * slots] = slots;
		sent[25 + 8 * slots] = core + (!is_split || !vector ? 0 : is_950() ? 36 : 25);
		if (mask >> MIN(core, 31) & 1)
			fwrite(sent, 32 + 8 * slots, 1, stream->out);
	}
}

static void write_sample(struct stream *stream, uint64_t at_ns)
{
	double seconds = rig_weighted_seconds(stream->done_ns, at_ns);

	if (stream->channel == HBM || stream->channel == DDR)
		write_memory(stream, at_ns, seconds);
	else if (stream->channel == USED_MEMORY)
		write_used_memory(stream, at_ns);
	else if (stream->channel == LLC)
		write_llc(stream, at_ns, seconds);
	else if (stream->channel == PCIE)
		write_pcie(stream, at_ns, seconds);
	else if (stream->channel == HCCS)
		write_hccs(stream, at_ns, seconds);
	else
		write_cores(stream, at_ns, stream->channel == VECTOR_CORES);
	if (stream->channel == SAMPLES && field(stream, 0, 4) & 2)
		write_cores(stream, at_ns, true);
}

static void write_edge(struct stream *stream, const struct work *work, bool ends, uint64_t at_ns)
{
	uint8_t record[64] = { 0 }, rolling = stream->rolling++ & 0xf;

	sqe_put(record, 0, 2, ends | rolling << (stream->channel == HWTS ? 4 : 6));
	sqe_put(record, 2, 2, MAGIC);
	sqe_put(record, 8, 8, rig_syscnt(at_ns));
	if (is_950()) {
		sqe_put(record, 4, 4, work->task_id);
	} else {
		sqe_put(record, stream->channel == HWTS ? 16 : 4, 2, work->stream_id);
		sqe_put(record, 6, 2, work->task_id);
	}
	fwrite(record, is_950() ? 32 : 64, 1, stream->out);
}

static void write_tasks(struct stream *stream, uint32_t id, uint64_t until_ns)
{
	struct model *model = rig_model();
	const struct timeline *line = &model->timelines[id];
	uint64_t *next = &stream->next_task[id], tail = line->tail, end, before = 0;

	if (*next > tail || tail - *next > HISTORY - 16)
		*next = tail - MIN(tail, HISTORY - 16);
	for (; model_end(model, (struct task_ref){ id, *next }, &end) && end <= until_ns; ++*next) {
		const struct slot *slot = &line->slots[*next % HISTORY];
		uint64_t start;

		if (*next)
			model_end(model, (struct task_ref){ id, *next - 1 }, &before);
		/* A wait starts when it comes to the head of its queue. */
		start = MAX(before, slot->ready_ns);
		if (!slot->work.is_task || end < stream->started_ns)
			continue;
		if (start >= stream->started_ns)
			write_edge(stream, &slot->work, false, start);
		write_edge(stream, &slot->work, true, end);
	}
}

void records_write(struct stream *stream, uint64_t until_ns)
{
	const struct model *model = rig_model();

	for (; stream->period_ns && stream->done_ns + stream->period_ns <= until_ns;
	     stream->done_ns += stream->period_ns)
		write_sample(stream, stream->done_ns + stream->period_ns);
	if (stream->period_ns || !rig_setting("logs_tasks", 1))
		return;
	for (uint32_t id = 1; id <= MIN(model->last_timeline, MAX_TIMELINES); id++) {
		if (model->timelines[id].device == (uint32_t)stream->device)
			write_tasks(stream, id, until_ns);
	}
}
