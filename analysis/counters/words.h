#pragma once

#include "analysis/support/text.h"

/* "412 GB/s", "63%", "1800 MHz": by the unit that ends the name. */
struct words counter_words(const char *name, double value);
