/* Chooses whom to name among all that a cause's time was blamed on. */
#pragma once

#include "analysis/verdict/findings.h"

/* As blame_top(), but threads and processes that share a name count together. */
const struct blame *blame_main_culprit(const struct findings *findings, enum cause cause);
/* How many other culprits of its cause have its name. */
size_t blame_namesakes(const struct findings *findings, const struct blame *blame);
/* What most held up the culprits of `cause` in turn, or NULL. */
const struct blame *blame_behind_culprit(const struct findings *findings, enum cause cause);
