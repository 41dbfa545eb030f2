#include "analysis/counters/clock.h"

#include <math.h>

/* A read that took much longer than the best was held up on one side of the device's answer. */
#define WIDTH_FACTOR 4
#define ANY_WIDTH_NS (40 * NS_PER_US)
/* Far beyond any oscillator: such readings are no clock's. */
#define MOST_DRIFT 0.1
/* The drift is told, and used beyond the anchors, once it is known this well. */
#define DRIFT_PRECISION 1e-4

static bool is_reading_of(const struct device_record *record, enum device_clock clock)
{
	return record->type == RECORD_CLOCK && record->code == clock;
}

static bool agree(const struct clock_anchor *from, const struct clock_anchor *to, double nominal)
{
	double host_ns = (double)to->host_ns - (double)from->host_ns;

	return to->ticks > from->ticks && host_ns > 0 &&
	       fabs((double)(to->ticks - from->ticks) * nominal - host_ns) <=
		       MOST_DRIFT * host_ns + from->error_ns + to->error_ns + nominal;
}

static void fit_rate(struct clock_map *map, double nominal)
{
	const struct clock_anchor *first = map->anchors.items, *last = VEC_LAST(map->anchors);

	if (!last || first->error_ns + last->error_ns >=
			     DRIFT_PRECISION * (double)(last->host_ns - first->host_ns))
		return;
	map->ns_per_tick =
		(double)(last->host_ns - first->host_ns) / (double)(last->ticks - first->ticks);
	map->drift_ppm = (nominal / map->ns_per_tick - 1) * 1e6;
}

struct clock_map clock_map_fit(struct device_reading *reading, enum device_clock clock,
			       double nominal)
{
	struct clock_map map = { .ns_per_tick = nominal, .error_ns = NAN, .drift_ppm = NAN };
	uint64_t narrowest_ns = LATEST_NS / WIDTH_FACTOR;
	size_t misfits = 0;

	VEC_FOR(stored, reading->records) {
		if (is_reading_of(&stored->record, clock))
			narrowest_ns =
				MIN(narrowest_ns, stored->record.end_ns - stored->record.start_ns);
	}
	VEC_FOR(stored, reading->records) {
		const struct device_record *record = &stored->record;
		uint64_t width_ns = record->end_ns - record->start_ns;
		struct clock_anchor anchor = { record->value, record->start_ns + width_ns / 2,
					       (double)width_ns / 2 };
		const struct clock_anchor *last = VEC_LAST(map.anchors);

		if (!is_reading_of(record, clock) ||
		    width_ns > MAX(WIDTH_FACTOR * narrowest_ns, ANY_WIDTH_NS))
			continue;
		if (last && !agree(last, &anchor, nominal))
			misfits++;
		else if (VEC_PUSH(map.anchors, anchor))
			reading->err = -ENOMEM;
	}
	if (misfits >= map.anchors.count)
		map.anchors.count = 0;
	VEC_FOR(anchor, map.anchors)
		map.error_ns = fmax(map.error_ns, anchor->error_ns + nominal);
	fit_rate(&map, nominal);
	return map;
}

/* Between two anchors it follows them, since NTP bends the host's clock. */
uint64_t clock_map_to_host(const struct clock_map *map, uint64_t ticks)
{
	size_t before = VEC_COUNT_UNTIL(map->anchors, ticks, ticks);
	const struct clock_anchor *from = &map->anchors.items[before ? before - 1 : 0];
	double rate = map->ns_per_tick, ns;

	if (before && before < map->anchors.count)
		rate = (double)(from[1].host_ns - from->host_ns) /
		       (double)(from[1].ticks - from->ticks);
	ns = rate * (before ? (double)(ticks - from->ticks) : -(double)(from->ticks - ticks));
	return ns > -(double)from->host_ns && ns < (double)LATEST_NS ? from->host_ns + llround(ns)
								     : 0;
}
