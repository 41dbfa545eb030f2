/* Takes names out of a concluded session, before it is written for others. See docs/exports.md. */
#pragma once

#include "analysis/verdict/session.h"

enum concealment {
	CONCEAL_UNNEEDED, /* paths, addresses and strangers that no finding names */
	CONCEAL_ALL, /* those too, and hosts, jobs, folders of sources and metadata */
	CONCEAL_NONE,
};

/* It changes the traces' own texts, so no output can miss it. Returns 0 or -ENOMEM. */
int session_conceal(struct session *session, enum concealment concealment);
