// What mpigrind shares with the library that it preloads into a rank that runs natively. Before MPI_Abort, the library
// adds the failure to the rank's record, sends SUMMARY_SIGNAL, and waits until the record grows again.
#pragma once

#include <string.h>
#include <sys/uio.h>

#include "common/base.h"
#include "common/clock.h"
#include "common/formats/record.h"

#define ABORT_WATCH_LIBRARY "abort-watch.so"
#define ABORT_WATCH_VARIABLE "MPIGRIND_ABORT_WATCH" // "PID:RECORD": whom to signal, and the record's path

// The payload is `head`, and then `text` with its NUL unless it is empty.
static inline bool append_chunk(int record, enum record_type type, const void *head, size_t size, const char *text)
{
    size_t text_size = *text ? strlen(text) + 1 : 0;
    struct record_chunk chunk = {type, (uint32_t)(size + text_size)};
    struct iovec parts[] = {{&chunk, sizeof chunk},
                            {(void *)head, size},
                            {(void *)text, text_size},
                            {&(uint64_t){0}, align_up(chunk.size, 8) - chunk.size}};
    return writev(record, parts, COUNT_OF(parts)) > 0;
}
