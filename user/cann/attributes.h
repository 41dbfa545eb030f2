/* An operator's attributes as text. Their names are kept only in the operator's own files. */
#pragma once

#include "analysis/support/sentence.h"
#include "bpf/events.h"

/* Appends the value of an EVENT_ARGUMENT, and a bar as the vendor does. */
void attribute_say(struct sentence *attributes, const struct event *event,
		   const uint8_t data[EVENT_ARGUMENT_SIZE]);
