#include "user/record/devices.h"

#include "user/counters/source.h"
#include "user/record/state.h"

void recorder_hold_devices(struct recorder *recorder, bool holds)
{
	counter_source_hold(recorder->counters, holds);
}
