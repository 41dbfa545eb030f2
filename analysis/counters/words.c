#include "analysis/counters/words.h"

#include <math.h>
#include <stdio.h>

struct words counter_words(const char *name, double value)
{
	static const struct {
		const char *ending, *unit;
		double scale, step; /* between prefixes, if it takes any */
	} units[] = {
		{ "_bytes_per_s", "B/s", 1, 1000 }, { "_bytes_per_busy_s", "B/s", 1, 1000 },
		{ "_per_s", "/s", 1, 1000 },	    { "_bytes", "B", 1, 1024 },
		{ "_percent", "%", 1, 0 },	    { "_ratio", "%", 100, 0 },
		{ "_mhz", " MHz", 1, 0 },	    { "_watts", " W", 1, 0 },
		{ "_celsius", " C", 1, 0 },	    { "_ns", " ns", 1, 0 },
	};
	struct words words = { "-" };

	for (size_t i = 0; !isnan(value) && i < ARRAY_SIZE(units); i++) {
		const char *ending = strstr(name, units[i].ending);
		int prefix = 0;

		if (!ending || strcmp(ending, units[i].ending) != 0)
			continue;
		value *= units[i].scale;
		for (; units[i].step && fabs(value) >= units[i].step && prefix < 5; prefix++)
			value /= units[i].step;
		snprintf(words.text, sizeof(words.text), "%.*f%s%.*s%s%s",
			 prefix && fabs(value) < 99.95, value, units[i].step ? " " : "", prefix > 0,
			 &" KMGTP"[prefix], prefix && units[i].step == 1024 ? "i" : "",
			 units[i].unit);
		break;
	}
	return words;
}
