// Lets GDB read the files of the rank's host: /proc, and binaries that its own machine lacks. A file is opened for
// each read, so that the rank holds no descriptor for it.
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/compare.h"
#include "common/text.h"
#include "runtime/debugger/internal.h"

static VECTOR(char *) paths;

// GDB's numbers agree with Linux's this far.
static void fail(struct packet *packet, int error)
{
    const int unknown = 9999;
    fprintf(packet->answer, "F-1,%x", error <= EROFS ? error : unknown);
}

static void succeed_with(struct packet *packet, const void *bytes, size_t size)
{
    fprintf(packet->answer, "F%zx;", size);
    fwrite(bytes, 1, size, packet->answer);
}

static bool is_proc_file(const char *path, const char *name)
{
    return has_prefix(path, "/proc/") && !strcmp(strrchr(path, '/') + 1, name);
}

// GDB falls back on maps where there is no smaps.
static void open_file(struct packet *packet)
{
    char path[PATH_MAX];
    path[packet_bytes(packet, path, sizeof path - 1)] = 0;
    if (packet_number(packet) != O_RDONLY) {
        fail(packet, EROFS);
    } else if (is_proc_file(path, "smaps") || is_proc_file(path, "mem")) {
        fail(packet, ENOENT);
    } else if (access(path, R_OK) != 0) {
        fail(packet, errno);
    } else {
        fprintf(packet->answer, "F%zx", paths.count);
        *VECTOR_PUSH(&paths) = xstrdup(path);
    }
}

static void read_guest_mappings(struct packet *packet, const char *path, size_t offset, size_t size)
{
    struct text kept;
    text_open(&kept);
    FILE *file = fopen(path, "re");
    char *line = NULL;
    for (size_t capacity = 0; file && getline(&line, &capacity, file) > 0;)
        if (memory_is_guests(strtoull(line, NULL, 16)))
            fputs(line, kept.stream);
    free(line);
    if (file)
        fclose(file);
    text_close(&kept);
    offset = min_u64(offset, kept.size);
    succeed_with(packet, kept.bytes + offset, min_u64(size, kept.size - offset));
    free(kept.bytes);
}

static void read_file(struct packet *packet, const char *path)
{
    char bytes[LARGEST_PACKET / 2 - 16];
    size_t size = min_u64(packet_number(packet), sizeof bytes), offset = packet_number(packet);
    if (is_proc_file(path, "maps")) {
        read_guest_mappings(packet, path, offset, size);
        return;
    }
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    ssize_t got = descriptor < 0 ? -1 : pread(descriptor, bytes, size, (off_t)offset);
    if (got < 0)
        fail(packet, errno);
    else
        succeed_with(packet, bytes, got);
    if (descriptor >= 0)
        close(descriptor);
}

static void describe_file(struct packet *packet, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        fail(packet, errno);
        return;
    }
    struct __attribute__((packed)) {
        uint32_t device, inode, mode, links, user, group, special_device;
        uint64_t size, block_size, blocks;
        uint32_t accessed, modified, changed;
    } answer = {.inode = htobe32(status.st_ino),
                .mode = htobe32(status.st_mode),
                .size = htobe64(status.st_size),
                .modified = htobe32(status.st_mtime)};
    succeed_with(packet, &answer, sizeof answer);
}

static void close_file(struct packet *packet, const char *path)
{
    (void)path;
    fputs("F0", packet->answer);
}

void answer_file_request(struct packet *packet)
{
    static const struct {
        const char *word;
        void (*answer)(struct packet *packet, const char *path);
    } uses[] = {{"pread:", read_file}, {"fstat:", describe_file}, {"close:", close_file}};
    if (packet_take(packet, "open:"))
        open_file(packet);
    for (size_t i = 0; i < COUNT_OF(uses); i++) {
        if (!packet_take(packet, uses[i].word))
            continue;
        uint64_t number = packet_number(packet);
        if (number < paths.count)
            uses[i].answer(packet, paths.items[number]);
        else
            fail(packet, EBADF);
    }
}

void files_close_all(void)
{
    while (paths.count)
        free(paths.items[--paths.count]);
}
