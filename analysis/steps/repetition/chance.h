/* Tells a loop from a sign that kept a rhythm by accident, or from a sync among random work. */
#pragma once

#include "analysis/steps/repetition/loop.h"

bool chance_is_ruled_out(const struct loop *loop);
