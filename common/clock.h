// Clocks and sleeping. The runtime may call these in hook and host context.
#pragma once

#include <stdint.h>
#include <time.h>

enum { NS_PER_US = 1000, NS_PER_MS = 1000000, NS_PER_SECOND = 1000000000 };

static inline uint64_t ns_of_timespec(struct timespec time)
{
    return (uint64_t)time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

static inline uint64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return ns_of_timespec(now);
}

static inline uint64_t epoch_ns(void)
{
    return clock_ns(CLOCK_REALTIME);
}

static inline uint64_t monotonic_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

static inline uint64_t monotonic_ms(void)
{
    return monotonic_ns() / NS_PER_MS;
}

static inline struct timespec timespec_of_ns(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND)};
}

// A signal handler cuts it short.
static inline void sleep_ms(uint64_t ms)
{
    struct timespec time = timespec_of_ns(ms * NS_PER_MS);
    nanosleep(&time, NULL);
}
