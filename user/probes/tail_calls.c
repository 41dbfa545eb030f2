#include "user/probes/tail_calls.h"

/* Each is looked for in every file, and a job's files can chain any number. */
#define MAX_TAIL_CALLS 256

static bool is_same(const struct tail_call *call, const struct vendor_symbol *caller,
		    const char *name)
{
	return call->caller.group == caller->group && strcmp(call->name, name) == 0 &&
	       strcmp(call->caller.exit_role, caller->exit_role) == 0;
}

static int add(struct tail_calls *calls, const struct vendor_symbol *caller, const char *name)
{
	struct tail_call call = { .caller = *caller };

	if (calls->list.count == MAX_TAIL_CALLS)
		return -E2BIG;
	call.caller.entry_role = NULL;
	call.name = strdup(name);
	if (call.name && VEC_PUSH(calls->list, call) == 0)
		return 0;
	free(call.name);
	return -ENOMEM;
}

int tail_calls_add(struct tail_calls *calls, const struct vendor_symbol *caller,
		   const struct probe_sites *sites, tail_call_indexes *indexes)
{
	int err = 0;

	for (size_t i = 0; !err && i < sites->import_count; i++) {
		size_t index = 0;

		while (index < calls->list.count &&
		       !is_same(&calls->list.items[index], caller, sites->imports[i]))
			index++;
		if (index == calls->list.count)
			err = add(calls, caller, sites->imports[i]);
		if (!err)
			err = VEC_PUSH(*indexes, index);
	}
	return err;
}

int tail_calls_define(struct tail_calls *calls, size_t index, const struct probe_sites *sites)
{
	/* Adding others moves the list. */
	struct tail_call call = calls->list.items[index];
	int err = tail_calls_add(calls, &call.caller, sites, &call.next);

	call.is_found = true;
	call.has_exits |= sites->exit_count > 0;
	calls->list.items[index] = call;
	calls->definitions++;
	return err;
}

bool tail_calls_return(const struct tail_calls *calls, const tail_call_indexes *indexes)
{
	bool is_queued[MAX_TAIL_CALLS] = { 0 };
	size_t queue[MAX_TAIL_CALLS], queued = 0;

	for (size_t done = 0;; done++) {
		VEC_FOR(index, *indexes) {
			if (!is_queued[*index])
				queue[queued++] = *index;
			is_queued[*index] = true;
		}
		if (done == queued)
			return false;
		if (calls->list.items[queue[done]].has_exits)
			return true;
		indexes = &calls->list.items[queue[done]].next;
	}
}

void tail_calls_free(struct tail_calls *calls)
{
	VEC_FOR(call, calls->list) {
		free(call->name);
		VEC_FREE(call->next);
	}
	VEC_FREE(calls->list);
}
