/* How the chips differ in their profiling channels. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum chip_model {
	MODEL_910A,
	MODEL_310P,
	MODEL_910B, /* and A3 */
	MODEL_950,
};

struct chip {
	enum chip_model model;
	uint32_t syscnt_khz; /* where the driver does not say */
	uint32_t ddr_bytes_per_count;
	uint32_t last_cube_core; /* in samples, higher ids are vector cores */
};

/* From halGetDeviceInfo's chip id. NULL for a chip whose records are not known. */
const struct chip *chip_by_id(int id);

/* Its tasks are scheduled by STARS, and not by HWTS. */
static inline bool chip_has_stars(const struct chip *chip)
{
	return chip->model == MODEL_910B || chip->model == MODEL_950;
}
