#include "analysis/export/ascend/chrome.h"

#include <errno.h>
#include <math.h>
#include <string.h>

/* Enough for any key with a number, or for an escaped character. */
#define SLACK 160
/*
 * Perfetto reads a time as a double of microseconds, which since 1970 holds only quarters. It takes
 * a whole one as it is, and rounds any other to 256 ns. With times that do not come through that
 * unchanged, slices that touch would overlap, and it would drop them.
 */
#define WHOLE_WITHIN_NS 125
#define GRID_NS 256

static void flush(struct chrome *out)
{
	if (!out->err && fwrite_unlocked(out->buffer, 1, out->used, out->file) != out->used)
		out->err = -errno;
	out->used = 0;
}

/* These return or take where the next byte goes; done() takes it back. */
static inline char *room(struct chrome *out)
{
	if (out->used > CHROME_BUFFER_SIZE - SLACK)
		flush(out);
	return out->buffer + out->used;
}

static inline void done(struct chrome *out, const char *at)
{
	out->used = at - out->buffer;
}

static inline char *put(char *at, const char *text)
{
	return mempcpy(at, text, strlen(text));
}

static inline char *put_digits(char *at, uint64_t value)
{
	char digits[48], *end = digits + sizeof(digits) / 2, *first = end;

	for (; value >= 100; value /= 100) {
		unsigned pair = value % 100;

		*--first = (char)('0' + pair % 10);
		*--first = (char)('0' + pair / 10);
	}
	*--first = (char)('0' + value % 10);
	if (value >= 10)
		*--first = (char)('0' + value / 10);
	/* A copy of fixed size needs no call. */
	memcpy(at, first, sizeof(digits) / 2);
	return at + (end - first);
}

static inline char *put_microseconds(char *at, uint64_t ns)
{
	unsigned rest = ns % NS_PER_US;

	at = put_digits(at, ns / NS_PER_US);
	*at++ = '.';
	*at++ = (char)('0' + rest / 100);
	*at++ = (char)('0' + rest / 10 % 10);
	*at++ = (char)('0' + rest % 10);
	return at;
}

static inline char *put_escaped(struct chrome *out, char *at, const char *text)
{
	static const bool is_special[UINT8_MAX + 1] = {
		['"'] = true, ['\\'] = true, ['{'] = true, ['}'] = true, ['<'] = true,
	};

	for (; *text; text++) {
		if (at > out->buffer + CHROME_BUFFER_SIZE - SLACK) {
			done(out, at);
			at = room(out);
		}
		if (is_special[(uint8_t)*text])
			at += snprintf(at, SLACK, "\\u%04x", *text);
		else
			*at++ = *text;
	}
	return at;
}

static inline char *put_key(struct chrome *out, const char *key)
{
	char *at = room(out);

	if (out->has_sibling)
		*at++ = ',';
	out->has_sibling = true;
	if (out->pretty)
		at = put(at, out->in_args ? "\n      " : "\n    ");
	*at++ = '"';
	while (*key)
		*at++ = *key++;
	return out->pretty ? put(at, "\": ") : put(at, "\":");
}

static inline void put_joined(struct chrome *out, const char *key, const char *prefix,
			      const char *text)
{
	char *at = put(put_key(out, key), "\"");

	done(out, put(put_escaped(out, put_escaped(out, at, prefix), text), "\""));
}

void chrome_begin(struct chrome *out, char phase, const char *prefix, const char *name,
		  struct lane lane)
{
	char *at = room(out);

	*at++ = out->has_events ? ',' : '[';
	done(out, out->pretty ? put(at, "\n  {") : put(at, "\n{"));
	out->has_events = true;
	out->has_sibling = false;
	done(out, put(put_key(out, "ph"), (char[]){ '"', phase, '"', '\0' }));
	put_joined(out, "name", prefix, name);
	done(out, put_digits(put_key(out, "pid"), lane.pid));
	done(out, put_digits(put_key(out, "tid"), lane.tid));
}

static inline uint64_t on_grid(const struct chrome *out, uint64_t time_ns)
{
	uint64_t near_ns = (time_ns + out->epoch_offset_ns + GRID_NS / 2) / GRID_NS * GRID_NS;
	uint64_t whole_ns = (near_ns + NS_PER_US / 2) / NS_PER_US * NS_PER_US;

	return MAX(near_ns, whole_ns) - MIN(near_ns, whole_ns) < WHOLE_WITHIN_NS ? whole_ns
										 : near_ns;
}

void chrome_duration(struct chrome *out, uint64_t start_ns, uint64_t end_ns)
{
	chrome_microseconds(out, "dur", on_grid(out, end_ns) - on_grid(out, start_ns));
}

void chrome_time(struct chrome *out, uint64_t time_ns)
{
	char *at = put(put_key(out, "ts"), "\"");

	done(out, put(put_microseconds(at, on_grid(out, time_ns)), "\""));
}

void chrome_text(struct chrome *out, const char *key, const char *text)
{
	put_joined(out, key, "", text);
}

void chrome_integer(struct chrome *out, const char *key, int64_t value)
{
	char *at = put_key(out, key);

	if (value < 0)
		*at++ = '-';
	done(out, put_digits(at, value < 0 ? -(uint64_t)value : (uint64_t)value));
}

void chrome_microseconds(struct chrome *out, const char *key, uint64_t ns)
{
	done(out, put_microseconds(put_key(out, key), ns));
}

void chrome_number(struct chrome *out, const char *key, double value)
{
	char *at = put_key(out, key);

	done(out, isfinite(value) ? at + snprintf(at, SLACK / 2, "%.9g", value) : put(at, "null"));
}

void chrome_true(struct chrome *out, const char *key)
{
	done(out, put(put_key(out, key), "true"));
}

void chrome_args(struct chrome *out)
{
	done(out, put(put_key(out, "args"), "{"));
	out->in_args = true;
	out->has_sibling = false;
}

void chrome_end(struct chrome *out)
{
	char *at = room(out);

	if (out->in_args)
		at = out->pretty && out->has_sibling ? put(at, "\n    }") : put(at, "}");
	done(out, out->pretty ? put(at, "\n  }") : put(at, "}"));
	out->in_args = false;
}

int chrome_finish(struct chrome *out)
{
	done(out, put(room(out), out->has_events ? "\n]\n" : "[]\n"));
	flush(out);
	return out->err;
}
