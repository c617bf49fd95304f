// The sanitizers that cannot run under mpigrind, because they lay out the address space or replace the heap. The one
// for undefined behaviour does neither.
#pragma once

struct sanitizer {
    const char *symbol; // its library defines this, and the code that it instruments calls it
    const char *name;
};

// Some contain others, so the first that fits decides.
static const struct sanitizer sanitizers[] = {
    {"__asan_init", "AddressSanitizer"}, {"__hwasan_init", "HWAddressSanitizer"},    {"__tsan_init", "ThreadSanitizer"},
    {"__msan_init", "MemorySanitizer"},  {"__dfsan_set_label", "DataFlowSanitizer"}, {"__lsan_init", "LeakSanitizer"},
};

// Takes a file's name and the sanitizer's.
#define SANITIZER_REFUSAL                                                                                              \
    "'%s' is built with %s, which cannot share a process with mpigrind; build it without that -fsanitize option"
