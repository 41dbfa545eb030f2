#include "user/record/retries.h"

static void store_tries(const struct last_send *last, struct journal *journal)
{
	struct event event = { .kind = EVENT_RING_FULL, .pid = last->pid, .tid = last->tid };

	event.streak.duration_ns = last->last_try_ns - last->first_try_ns;
	event.streak.ended_ago_ns = journal->now_ns - last->last_try_ns;
	if (last->last_try_ns)
		journal_add(journal, &event, NULL);
}

bool retries_fold(last_send_list *sends, struct journal *journal, const struct event *send)
{
	struct last_send now = {
		send->pid,	  send->tid,	     send->send.device,
		send->send.queue, send->send.header, .first_try_ns = send->time_ns
	};

	VEC_FOR(last, *sends) {
		if (last->tid != now.tid)
			continue;
		if (now.header != TASK_HEADER_UNREAD && now.header == last->header &&
		    now.device == last->device && now.queue == last->queue) {
			last->last_try_ns = send->time_ns;
			return true;
		}
		store_tries(last, journal);
		*last = now;
		return false;
	}
	journal_check(journal, VEC_PUSH(*sends, now));
	return false;
}

void retries_end(last_send_list *sends, struct journal *journal, uint32_t tid)
{
	for (size_t i = sends->count; i--;) {
		if (tid && sends->items[i].tid != tid)
			continue;
		store_tries(&sends->items[i], journal);
		sends->items[i] = sends->items[--sends->count];
	}
}
