/*
 * What a framework tells of its steps. It tells on its own thread, ahead of the tasks, so its cues
 * choose among the loops and leave the exact boundary to them.
 */
#pragma once

#include "analysis/steps/repetition/loop.h"

struct told {
	size_t length; /* of a step, in items; 0 if no cue comes evenly */
	uint32_t source;
	bool awaits_optimizer; /* it has run, but too seldom to give a length */
};

struct told told_find(const struct history *history, struct stretch window);
bool told_fits(const struct told *told, const struct loop *loop);
/* The same for two lengths, in items. */
bool told_is_like(size_t told, size_t length);
/* How many items into a lap its cue comes, or SIZE_MAX. */
size_t told_place(const struct told *told, const struct history *history, struct stretch lap);
