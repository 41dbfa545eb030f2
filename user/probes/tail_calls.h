/*
 * The functions that a process's probed functions jump to by the PLT or GOT. A call returns from
 * one of these, or from one that it jumps to in turn, in whichever file defines it. A slot may not
 * be bound yet, so every definition gets exit probes: only the one that ends a call reports it.
 */
#pragma once

#include "analysis/support/vec.h"
#include "hal/abi/symbols.h"
#include "user/probes/sites.h"

typedef VEC(size_t) tail_call_indexes;

struct tail_call {
	char *name;
	struct vendor_symbol caller; /* the first probed function that led here */
	bool is_found, has_exits;
	tail_call_indexes next;
};

struct tail_calls {
	VEC(struct tail_call) list;
	size_t definitions; /* found so far */
};

/* Adds the imports of `sites`, and appends their indexes. Returns 0, -E2BIG or -ENOMEM. */
int tail_calls_add(struct tail_calls *calls, const struct vendor_symbol *caller,
		   const struct probe_sites *sites, tail_call_indexes *indexes);
/* Notes one definition of the function at `index`. Returns as above. */
int tail_calls_define(struct tail_calls *calls, size_t index, const struct probe_sites *sites);
/* Whether a return has been found in any of these, or in what they jump to. */
bool tail_calls_return(const struct tail_calls *calls, const tail_call_indexes *indexes);
void tail_calls_free(struct tail_calls *calls);
