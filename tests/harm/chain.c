/* One link of a chain of tail calls. Each is built into a library of its own. */
#include <time.h>

#ifdef NEXT
long NEXT(long milliseconds);

long NAME(long milliseconds)
{
	return NEXT(milliseconds + 1);
}
#else
long NAME(long milliseconds)
{
	struct timespec pause = { 0, milliseconds * 1000000 };

	return nanosleep(&pause, NULL) ? -1 : milliseconds;
}
#endif
