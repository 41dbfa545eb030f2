/* Lists the kernels of each replayed graph, and shares its time out among them. */
#pragma once

#include "analysis/device/kinds.h"

/* Adds their kinds, and leaves each replay what none of them accounts for. */
int kinds_open_graphs(struct kinds *kinds);
