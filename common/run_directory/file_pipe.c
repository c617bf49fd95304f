// See file_pipe.h. A frame carries a hash, because a network file system may show a file's new size before its bytes.
#include "common/run_directory/file_pipe.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/containers/map.h"

enum frame_kind { FRAME_DATA = 1, FRAME_BEAT, FRAME_HANG_UP };
enum { SHORTEST_NAP_US = 50, LONGEST_NAP_US = 50000, IDLE_TIME_IN_NAPS = 8, DISCARD_STEP = 1 << 20 };

struct frame_head {
    uint32_t kind, size;
    uint64_t hash;
};

static uint64_t now_us(void)
{
    return monotonic_ns() / NS_PER_US;
}

void file_pipe_start(struct file_pipe *pipe, int in, int out, long patience_seconds)
{
    uint64_t now = now_us();
    *pipe = (struct file_pipe){in, out, .patience_us = patience_seconds * 1000000ULL, .heard_us = now, .busy_us = now};
}

// On NFS this also sends what was written, and gets past the cache of what others wrote.
static bool synchronize(struct file_pipe *pipe, int descriptor, uint64_t *size)
{
    struct statx status;
    if (statx(descriptor, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_SIZE | STATX_MTIME, &status) == 0) {
        *size = status.stx_size;
        return true;
    }
    pipe->error = errno;
    pipe->state = FILE_PIPE_BROKEN;
    return false;
}

static void send_frame(struct file_pipe *pipe, enum frame_kind kind, const void *bytes, size_t size)
{
    struct frame_head head = {kind, size, hash_bytes(bytes, size)};
    struct iovec parts[] = {{&head, sizeof head}, {(void *)bytes, size}};
    if (pipe->state != FILE_PIPE_OPEN)
        return;
    ssize_t written = writev(pipe->out, parts, COUNT_OF(parts));
    if (written == (ssize_t)(sizeof head + size)) {
        synchronize(pipe, pipe->out, &(uint64_t){0});
        return;
    }
    pipe->error = written < 0 ? errno : ENOSPC;
    pipe->state = FILE_PIPE_BROKEN;
}

void file_pipe_send(struct file_pipe *pipe, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size; done += FILE_PIPE_LARGEST_FRAME)
        send_frame(pipe, FRAME_DATA, (const char *)bytes + done, min_u64(size - done, FILE_PIPE_LARGEST_FRAME));
    pipe->busy_us = now_us();
}

void file_pipe_beat(struct file_pipe *pipe)
{
    if (now_us() - pipe->beat_us < FILE_PIPE_BEAT_MS * 1000ULL)
        return;
    pipe->beat_us = now_us();
    send_frame(pipe, FRAME_BEAT, "", 0);
}

void file_pipe_hang_up(struct file_pipe *pipe)
{
    send_frame(pipe, FRAME_HANG_UP, "", 0);
    if (pipe->state == FILE_PIPE_OPEN)
        pipe->state = FILE_PIPE_CLOSED;
}

static bool read_frame(struct file_pipe *pipe, uint64_t file_size, struct frame_head *head, char *bytes)
{
    uint64_t start = pipe->read_at + sizeof *head;
    if (start > file_size || pread(pipe->in, head, sizeof *head, (off_t)pipe->read_at) != sizeof *head ||
        head->size > FILE_PIPE_LARGEST_FRAME || pread(pipe->in, bytes, head->size, (off_t)start) != head->size ||
        !head->kind || head->hash != hash_bytes(bytes, head->size))
        return false;
    uint64_t end = start + head->size;
    // Where the file system can, a long session takes no more room than a short one.
    if (end / DISCARD_STEP != pipe->read_at / DISCARD_STEP)
        fallocate(pipe->in, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, (off_t)align_down(end, DISCARD_STEP));
    pipe->read_at = end;
    return true;
}

size_t file_pipe_receive(struct file_pipe *pipe, char frame[FILE_PIPE_LARGEST_FRAME])
{
    uint64_t now = now_us(), file_size = 0;
    if (pipe->state != FILE_PIPE_OPEN || !synchronize(pipe, pipe->in, &file_size))
        return 0;
    for (struct frame_head head; read_frame(pipe, file_size, &head, frame);) {
        pipe->heard_us = now;
        if (head.kind == FRAME_HANG_UP)
            pipe->state = FILE_PIPE_CLOSED;
        if (head.kind == FRAME_DATA) {
            pipe->busy_us = now;
            return head.size;
        }
    }
    if (now - pipe->heard_us > pipe->patience_us)
        pipe->state = FILE_PIPE_SILENT;
    return 0;
}

long file_pipe_nap_us(const struct file_pipe *pipe)
{
    uint64_t busy_us = pipe->busy_us;
    return (long)min_u64(max_u64((now_us() - busy_us) / IDLE_TIME_IN_NAPS, SHORTEST_NAP_US), LONGEST_NAP_US);
}
