/* Follows a wait from thread to thread, across processes, to those that did not just wait. */
#pragma once

#include "analysis/causes/path.h"

#define CHAIN_HOPS 4

/* How a chain ended for a part of the wait. */
struct chain_end {
	struct path_step step;
	enum channel channel; /* the most server-like one along the way */
	bool is_reply; /* before any server's socket, somebody waited on a connection of its own */
};

typedef int chain_visitor(void *context, const struct chain_end *end);

/* Room to work in. Start from zero. */
struct chain {
	path_list paths[CHAIN_HOPS];
};

/*
 * Visits ends that cover `wait` exactly, in order. `awaited` is the thread that it waited for; if
 * that was not watched, `wait` itself is the end.
 */
int chain_follow(struct chain *chain, struct job_threads *threads, const struct path_step *wait,
		 uint32_t awaited, chain_visitor *visit, void *context);
void chain_free(struct chain *chain);
