/* What to try for each cause, from what was seen. It is only ever printed. */
#include "analysis/report/wording.h"
#include "analysis/support/text.h"

struct sentence word_advice(const struct findings *findings, const struct cause_total *total)
{
	struct sentence sentence = { 0 };

	say(&sentence, "Could win back up to %s of the time.",
	    percent_words((double)total->ns / (double)findings->active_ns).text);
	return sentence;
}
