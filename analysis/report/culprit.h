/* Culprits in words. word_culprit() of wording.h is here too. */
#pragma once

#include "analysis/report/wording.h"

/* Says nothing if the slice has no culprit. `format` takes one text. */
void say_culprit(struct sentence *sentence, const char *format, const struct job *job,
		 const struct slice *slice);
