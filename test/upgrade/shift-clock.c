// Preloaded, moves a process's date by SHIFT_DAYS. libfaketime makes workerd hang as it starts.
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now) {
  int result = syscall(SYS_clock_gettime, clock, now);
  const char *days = getenv("SHIFT_DAYS");
  if (clock == CLOCK_REALTIME && days) now->tv_sec += atol(days) * 86400;
  return result;
}

int gettimeofday(struct timeval *now, void *zone) {
  struct timespec exact;
  int result = clock_gettime(CLOCK_REALTIME, &exact);
  *now = (struct timeval){exact.tv_sec, exact.tv_nsec / 1000};
  return result;
}
