#include "hal/abi/chips.h"

const struct chip *chip_by_id(int id)
{
	static const struct chip chips[] = {
		[MODEL_910A] = { MODEL_910A, 100000, 32, UINT8_MAX },
		[MODEL_310P] = { MODEL_310P, 38400, 32, UINT8_MAX },
		[MODEL_910B] = { MODEL_910B, 50000, 16, 24 },
		[MODEL_950] = { MODEL_950, 1000000, 16, 35 },
	};

	switch (id) {
	case 1:
		return &chips[MODEL_910A];
	case 4:
		return &chips[MODEL_310P];
	case 5:
		return &chips[MODEL_910B];
	case 15:
	case 16:
		return &chips[MODEL_950];
	default:
		return NULL;
	}
}
