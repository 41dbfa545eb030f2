#include "analysis/steps/repetition/rhythm.h"

#include <math.h>

#define LAP_SAMPLES 63
#define EVEN_TOLERANCE 0.35
#define EVEN_SHARE 0.55 /* of the laps */
/* Evaluation, a prefill or a lost item lengthens a lap, but little shortens a true step. */
#define LONG_LAP_EVIDENCE (-1.0)
#define SHORT_LAP_EVIDENCE (-2.5)

/* Each band holds the laps that differ from the median by at most this share of it. */
static const double bands[] = { 0, 0.005, 0.03, 0.12, EVEN_TOLERANCE };

static size_t median_length(const struct sightings *seen)
{
	size_t laps = seen->count - 1, count = MIN(laps, LAP_SAMPLES);
	double lengths[LAP_SAMPLES];

	for (size_t i = 0; i < count; i++)
		lengths[i] = (double)stretch_length(
			sightings_lap(seen, laps == count ? i : hash_mix(1, i) % laps));
	return (size_t)median_of(lengths, count);
}

static double deviation(const struct rhythm *rhythm, struct stretch lap)
{
	return fabs((double)stretch_length(lap) - (double)rhythm->length) / (double)rhythm->length;
}

bool rhythm_is_even(const struct rhythm *rhythm, struct stretch lap)
{
	return deviation(rhythm, lap) <= EVEN_TOLERANCE;
}

/* Laps of a random sign are exponential, with a density of 1/e at their mean. */
static double band_evidence(size_t band, size_t length)
{
	double width = 2 * bands[band] + 1 / (double)length;

	return log(0.8 * M_E / width);
}

static double even_evidence(const size_t *laps_in_band, size_t length)
{
	/* The median lap agrees with itself, which proves nothing. */
	double evidence = -band_evidence(0, length);

	for (size_t band = 0; band < ARRAY_SIZE(bands); band++)
		evidence += (double)laps_in_band[band] * band_evidence(band, length);
	return evidence;
}

bool rhythm_measure(const struct sign_index *index, const struct sightings *seen,
		    struct rhythm *rhythm)
{
	size_t laps_in_band[ARRAY_SIZE(bands)] = { 0 };
	struct stretch run = { 0 }; /* even laps in a row, timed at once to spare the cache */

	if (seen->count < 3)
		return false;
	*rhythm = (struct rhythm){ .seen = seen, .length = median_length(seen) };
	for (size_t i = 0; i + 1 < seen->count; i++) {
		struct stretch lap = sightings_lap(seen, i);
		double off = stretch_length(lap) == rhythm->length ? 0 : deviation(rhythm, lap);
		size_t band = 0;

		if (off > EVEN_TOLERANCE) {
			rhythm->evidence += stretch_length(lap) > rhythm->length
						    ? LONG_LAP_EVIDENCE
						    : SHORT_LAP_EVIDENCE;
			continue;
		}
		while (off > bands[band])
			band++;
		laps_in_band[band]++;
		if (!rhythm->even_laps++)
			rhythm->span.from = lap.from;
		rhythm->span.to = lap.to;
		rhythm->even_items += stretch_length(lap);
		if (lap.from != run.to) {
			rhythm->even_ns += history_duration(index->history, run);
			run.from = lap.from;
		}
		run.to = lap.to;
	}
	rhythm->even_ns += history_duration(index->history, run);
	rhythm->ongoing = seen->at[seen->count - 1] + 2 * rhythm->length + 2 >= index->window.to;
	rhythm->exact_laps = laps_in_band[0];
	rhythm->evidence += even_evidence(laps_in_band, rhythm->length);
	return rhythm->even_laps >= 2 &&
	       (double)rhythm->even_laps >= EVEN_SHARE * (double)(seen->count - 1) &&
	       rhythm->evidence > 0;
}
