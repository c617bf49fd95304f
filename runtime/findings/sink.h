// A file that is only appended to, and whose failures never reach the guest. What cannot be written yet, because
// there is no file or the disk is full, waits in memory, so the file is always a prefix of what was appended.
#pragma once

#include "common/base.h"

// Zeroed, it has no file. It takes no lock.
struct sink {
    bool is_open;
    int descriptor;
    int error;         // the errno of the last write, while bytes are waiting because of it
    bool is_abandoned; // too much was waiting, so later bytes are dropped
    size_t torn_size;  // bytes at the file's end since it last held every append whole
    VECTOR(char) waiting;
};

// Takes over the descriptor, and writes what is waiting.
void sink_attach(struct sink *sink, int descriptor);
void sink_append(struct sink *sink, const void *bytes, size_t size);
// Closes the file, whose contents wait in memory again for the next one.
void sink_take_back(struct sink *sink);
// Closes the file and drops what is waiting.
void sink_clear(struct sink *sink);

// Writes as much as it can without raising a signal, and returns how much that was. If not all, errno says why.
size_t write_quietly(int descriptor, const char *bytes, size_t size);
