// One end of a two-way connection through two files in a shared folder, so that it works between hosts with no
// network port. Each end appends frames to one file and polls the other. An end that is silent for too long counts
// as gone, so each must call file_pipe_beat() about every FILE_PIPE_BEAT_MS.
//
// One thread may receive while another sends.
#pragma once

#include "common/base.h"

enum { FILE_PIPE_LARGEST_FRAME = 1 << 16, FILE_PIPE_BEAT_MS = 250 };

enum file_pipe_state { FILE_PIPE_OPEN, FILE_PIPE_CLOSED, FILE_PIPE_SILENT, FILE_PIPE_BROKEN };

struct file_pipe {
    int in, out; // open for reading and writing, and for appending
    uint64_t read_at, patience_us, heard_us, beat_us;
    _Atomic uint64_t busy_us;
    _Atomic enum file_pipe_state state;
    int error; // the errno behind FILE_PIPE_BROKEN
};

// The descriptors stay the caller's.
void file_pipe_start(struct file_pipe *pipe, int in, int out, long patience_seconds);

void file_pipe_send(struct file_pipe *pipe, const void *bytes, size_t size);
// Shows that this end is there, if that is due.
void file_pipe_beat(struct file_pipe *pipe);
// The other end finds FILE_PIPE_CLOSED after all that was sent.
void file_pipe_hang_up(struct file_pipe *pipe);

// The size of the next frame, or 0 if there is none now.
size_t file_pipe_receive(struct file_pipe *pipe, char frame[FILE_PIPE_LARGEST_FRAME]);
// How long to wait before trying again, which grows as the pipe stays idle.
long file_pipe_nap_us(const struct file_pipe *pipe);
