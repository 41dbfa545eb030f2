/* Reads the counters of whole hosts, which counters_text.c and counters_json.c present. */
#include "analysis/report/counters.h"

static bool is_noted(const struct session *session, const char *text)
{
	VEC_FOR(note, session->notes) {
		if (strstr(*note, text))
			return true;
	}
	return false;
}

int session_counters_read(struct session *session, session_counters *out)
{
	int err;

	*out = (session_counters){ 0 };
	err = VEC_RESERVE(*out, session->captures.count);
	for (size_t i = 0; !err && i < session->captures.count; i++) {
		struct counters *counters = &out->items[out->count++];

		err = counters_read(session->captures.items[i]->trace, counters);
		VEC_FOR(note, counters->notes) {
			if (!err && !is_noted(session, *note))
				err = notes_add(&session->notes, "%s", *note);
		}
	}
	return err;
}

void session_counters_free(session_counters *counters)
{
	VEC_FOR(each, *counters)
		counters_free(each);
	VEC_FREE(*counters);
}
