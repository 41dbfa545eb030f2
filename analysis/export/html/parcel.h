/*
 * The page's data comes in parcels: JSON, deflated and in base64, each in an inert element that the
 * page opens only when it needs it. No text from a job is ever part of the markup.
 */
#pragma once

#include <zlib.h>

#include "analysis/support/json_out.h"

struct parcel {
	struct json_out json;
	z_stream stream;
	FILE *deflated; /* writes to the next two */
	char *bytes;
	size_t size;
};

/* The parcel must stay where it is until it is closed. */
int parcel_open(struct parcel *parcel);
/* Frees the parcel, after writing it as the element `id` unless `err` is set. Returns the error. */
int parcel_close(struct parcel *parcel, int err, const char *id, FILE *out);
