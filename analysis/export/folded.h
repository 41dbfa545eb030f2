/* Stacks weighted by starved nanoseconds, in the text form that flame-graph viewers read. */
#pragma once

#include "analysis/verdict/session.h"

int export_folded(struct session *session, FILE *out);
