/* The channels of HBM, DDR, the LLC and used memory. */
#include "analysis/counters/channel.h"

/* Many times what any device's memory can do. */
#define MOST_BYTES_PER_S 1e14

struct traffic {
	struct channel_reading *channel;
	struct sample_round round;
	double rates[2]; /* read and written */
};

static const char *traffic_name(enum channel_id id, bool writes)
{
	if (id == CHANNEL_HBM)
		return writes ? COUNTER_HBM_WRITE : COUNTER_HBM_READ;
	return writes ? COUNTER_DDR_WRITE : COUNTER_DDR_READ;
}

static void end_traffic(struct traffic *traffic)
{
	struct interval extent = round_end(&traffic->round);

	for (int writes = 0; writes < 2; writes++) {
		channel_add(traffic->channel, traffic_name(traffic->channel->id, writes),
			    WHOLE_DEVICE, extent, traffic->rates[writes]);
		traffic->rates[writes] = 0;
	}
}

/* The record's time, or 0 if it is to be left out. */
static uint64_t decode_count(struct channel_reading *channel, const uint8_t *record,
			     struct memory_count *count)
{
	if (memory_count_decode(channel->id, record, count))
		return channel_relative_time(channel, count->time_us, channel->id == CHANNEL_DDR);
	channel->bad_records++;
	return 0;
}

static void take_traffic(void *context, const uint8_t *record)
{
	struct traffic *traffic = context;
	struct channel_reading *channel = traffic->channel;
	struct memory_count count;
	uint64_t time_ns = decode_count(channel, record, &count);
	bool writes = count.event;
	unsigned key = 2 * count.unit + writes;
	struct interval extent;
	double rate;

	if (!time_ns || count.is_of_one_master)
		return;
	if (traffic->round.has[key])
		end_traffic(traffic);
	extent = round_enter(&traffic->round, channel, key, time_ns);
	if (!extent.end_ns)
		return;
	rate = (double)count.count / seconds_of(extent) *
	       (channel->id == CHANNEL_HBM ? HBM_BYTES_PER_COUNT
					   : channel->chip->ddr_bytes_per_count);
	if (rate > MOST_BYTES_PER_S) {
		channel->bad_records++;
		traffic->round.extent = (struct interval){ 0 };
		return;
	}
	traffic->rates[writes] += rate;
	if (channel->id == CHANNEL_HBM)
		channel_add(channel, traffic_name(channel->id, writes), count.unit, extent, rate);
}

void read_memory_channel(struct channel_reading *channel)
{
	struct traffic traffic = { .channel = channel };

	channel_walk(channel, take_traffic, &traffic);
	end_traffic(&traffic);
}

/* A level or a ratio needs no sample before it. */
static struct interval period_until(const struct channel_reading *channel, uint64_t time_ns)
{
	return (struct interval){ time_ns - MIN(time_ns, channel->setup.period_ms * NS_PER_MS),
				  time_ns };
}

struct cache {
	struct channel_reading *channel;
	struct sample_round round;
	struct llc_totals slices[MAX_MEMORY_UNITS];
	unsigned events[MAX_MEMORY_UNITS];
};

static void add_cache(struct cache *cache, int64_t part, struct interval extent,
		      const struct llc_totals *totals)
{
	struct channel_reading *channel = cache->channel;
	bool writes = channel->setup.variant == LLC_WRITES;

	channel_add(channel, writes ? "llc_write_hit_ratio" : "llc_read_hit_ratio", part,
		    extent.end_ns ? extent : period_until(channel, cache->round.time_ns),
		    totals->hits / totals->accesses);
	channel_add(channel, writes ? "llc_write_bytes_per_s" : "llc_read_bytes_per_s", part,
		    extent, totals->bytes / seconds_of(extent));
}

static void end_cache(struct cache *cache)
{
	struct interval extent = round_end(&cache->round);
	struct llc_totals all = { 0 };

	for (int slice = 0; slice < MAX_MEMORY_UNITS; slice++) {
		const struct llc_totals *totals = &cache->slices[slice];

		if (cache->events[slice] != LLC_EVENTS)
			continue;
		add_cache(cache, slice, extent, totals);
		all.hits += totals->hits;
		all.accesses += totals->accesses;
		all.bytes += totals->bytes;
	}
	add_cache(cache, WHOLE_DEVICE, extent, &all);
	memset(cache->slices, 0, sizeof(cache->slices));
	memset(cache->events, 0, sizeof(cache->events));
}

static void take_cache(void *context, const uint8_t *record)
{
	struct cache *cache = context;
	struct memory_count count;
	uint64_t time_ns = decode_count(cache->channel, record, &count);
	int index = llc_event_index(cache->channel->setup.variant, count.event);
	unsigned key = count.unit * LLC_EVENTS + index;

	if (!time_ns || index < 0)
		return;
	if (cache->round.has[key])
		end_cache(cache);
	round_enter(&cache->round, cache->channel, key, time_ns);
	llc_totals_add(&cache->slices[count.unit], index, count.count);
	cache->events[count.unit]++;
}

void read_llc_channel(struct channel_reading *channel)
{
	struct cache cache = { .channel = channel };

	channel_walk(channel, take_cache, &cache);
	end_cache(&cache);
}

static void take_used_memory(void *context, const uint8_t *record)
{
	struct channel_reading *channel = context;
	struct used_memory used;
	struct interval extent;

	if (!used_memory_decode(record, &used)) {
		channel->bad_records++;
		return;
	}
	extent = period_until(channel, channel_relative_time(channel, used.time_us, true));
	/* Some is always in use, so 0 means that the chip has none. */
	if (used.is_of_device && used.hbm_bytes)
		channel_add(channel, COUNTER_HBM_USED, WHOLE_DEVICE, extent,
			    (double)used.hbm_bytes);
	if (used.is_of_device && used.ddr_bytes)
		channel_add(channel, COUNTER_DDR_USED, WHOLE_DEVICE, extent,
			    (double)used.ddr_bytes);
}

void read_used_memory_channel(struct channel_reading *channel)
{
	channel_walk(channel, take_used_memory, channel);
}
