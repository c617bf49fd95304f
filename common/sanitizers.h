// The sanitizers that cannot run under mpigrind, because they lay out the address space or replace the heap. The one
// for undefined behaviour does neither.
#pragma once

struct sanitizer {
    const char *symbol; // its library defines this, and the code that it instruments calls it
    const char *name;
    const char *variable; // from which its library reads its options
};

// Some contain others, so the first that fits decides.
static const struct sanitizer sanitizers[] = {
    {"__hwasan_init", "HWAddressSanitizer", "HWASAN_OPTIONS"},   {"__asan_init", "AddressSanitizer", "ASAN_OPTIONS"},
    {"__tsan_init", "ThreadSanitizer", "TSAN_OPTIONS"},          {"__msan_init", "MemorySanitizer", "MSAN_OPTIONS"},
    {"__dfsan_set_label", "DataFlowSanitizer", "DFSAN_OPTIONS"}, {"__lsan_init", "LeakSanitizer", "LSAN_OPTIONS"},
};

// Takes a file's name and the sanitizer's.
#define SANITIZER_REFUSAL                                                                                              \
    "'%s' is built with %s, which cannot share a process with mpigrind; build it without that -fsanitize option"
