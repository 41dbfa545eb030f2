#include "analysis/export/perfetto/tracks.h"

#include "analysis/causes/cause.h"

#define ORDER_SHIFT 24

static uint64_t key_of(enum lane_type type, uint64_t number)
{
	return hash_mix(hash_mix(0, type), number);
}

static struct track_lane *add_lane(struct tracks *tracks, enum lane_type type, uint64_t number,
				   const char *name, uint64_t parent)
{
	struct track_lane *lane = calloc(1, sizeof(*lane));

	if (!lane || map_set(&tracks->lanes, key_of(type, number), (uintptr_t)lane)) {
		free(lane);
		tracks->packets->err = -ENOMEM;
		return NULL;
	}
	lane->parent = parent;
	lane->name = labels_add(&tracks->packets->labels, name);
	lane->order = (uint32_t)type << ORDER_SHIFT | number % (1U << ORDER_SHIFT);
	lane->is_counter = type == LANE_QUEUE || type == LANE_COUNTER;
	return lane;
}

static uint64_t parent_of(struct tracks *tracks, enum lane_type type)
{
	const char *name = type == LANE_CPU	  ? "Who had the job's CPUs"
			   : type == LANE_COUNTER ? "Counters"
						  : NULL;
	struct track_lane *group = map_pointer(&tracks->lanes, key_of(LANE_GROUP, type));

	return name ? tracks_first_row(
			      tracks,
			      group ?: add_lane(tracks, LANE_GROUP, type, name, tracks->root))
		    : tracks->root;
}

struct track_lane *tracks_lane(struct tracks *tracks, enum lane_type type, uint64_t number,
			       const char *name)
{
	return map_pointer(&tracks->lanes, key_of(type, number))
		       ?: add_lane(tracks, type, number, name, parent_of(tracks, type));
}

struct track_lane *tracks_thread_lane(struct tracks *tracks, enum lane_type type,
				      const struct thread *thread)
{
	static const char *const names[] = {
		[LANE_STATES] = "State",      [LANE_FRAMES] = "Python (sampled)",
		[LANE_RANGES] = "Ranges",     [LANE_CALLS] = "Runtime calls",
		[LANE_LAUNCHES] = "Launches", [LANE_IOCTLS] = "Driver ioctls"
	};
	struct track_lane *lane = map_pointer(&tracks->lanes, key_of(type, thread->index));
	char name[CULPRIT_SIZE];

	if (lane)
		return lane;
	thread_describe(tracks->job, thread->index, name);
	return add_lane(
		tracks, type, thread->index, names[type],
		tracks_first_row(tracks, tracks_lane(tracks, LANE_THREAD, thread->index, name)));
}

static struct lane_row *add_row(struct tracks *tracks, struct track_lane *lane)
{
	struct packets *packets = tracks->packets;
	struct track_spec spec = { labels_text(&packets->labels, lane->name), lane->parent,
				   lane->order, lane->is_counter };

	packets->err =
		packets->err
			?: VEC_PUSH(lane->rows,
				    (struct lane_row){ packets_add_track(packets, &spec), 0 });
	return packets->err ? NULL : VEC_LAST(lane->rows);
}

uint64_t tracks_first_row(struct tracks *tracks, struct track_lane *lane)
{
	return lane && (lane->rows.count || add_row(tracks, lane)) ? lane->rows.items[0].track : 0;
}

uint64_t tracks_take_row(struct tracks *tracks, struct track_lane *lane, struct interval extent)
{
	struct lane_row *row = NULL;

	if (!lane)
		return 0;
	for (size_t i = 0; !row && i < lane->rows.count; i++)
		row = lane->rows.items[i].free_ns <= extent.start_ns ? &lane->rows.items[i] : NULL;
	row = row ?: add_row(tracks, lane);
	if (!row)
		return 0;
	row->free_ns = extent.end_ns;
	return row->track;
}

void tracks_free(struct tracks *tracks)
{
	MAP_FOR(slot, tracks->lanes) {
		struct track_lane *lane = map_pointer(&tracks->lanes, slot->key);

		VEC_FREE(lane->rows);
		free(lane);
	}
	map_free(&tracks->lanes);
}
