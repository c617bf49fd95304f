// A stand-in for a registration cache that is never told of an unmapping. A pipe holds on to pages that were given to
// vmsplice, as a device does, so it shows whether an address still has the page that it had when MPI saw it.
// usage: registered_pages SCENE
#define _GNU_SOURCE
#include <assert.h>
#include <fcntl.h>
#include <mpi.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>

#include "resident.h"

enum { MEBIBYTE = 1 << 20,
       MOST_REGISTERED = 200 };

static struct registration {
    const char *how;
    uintptr_t address;
    int pipe;
} cache[MOST_REGISTERED];
static int registered;

static void register_page(const char *how, char *place)
{
    int ends[2];
    *place = 1;
    assert(registered < MOST_REGISTERED && !pipe(ends) && vmsplice(ends[1], &(struct iovec){place, 1}, 1, 0) == 1);
    close(ends[1]);
    cache[registered++] = (struct registration){how, (uintptr_t)place, ends[0]};
}

// The address may be in no block by now, so the write is not one that is checked.
static int count_lost_pages(void)
{
    int lost = 0, memory = open("/proc/self/mem", O_RDWR);
    for (const struct registration *entry = cache; entry < cache + registered; entry++) {
        char old = 0, new, seen;
        pread(memory, &old, 1, entry->address);
        new = old == 42 ? 43 : 42;
        pwrite(memory, &new, 1, entry->address);
        assert(read(entry->pipe, &seen, 1) == 1);
        pwrite(memory, &old, 1, entry->address);
        if (seen != new && !lost++)
            printf("the first lost page is from %s\n", entry->how);
    }
    return lost;
}

static char *filled(size_t size)
{
    return memset(malloc(size), 1, size);
}

static void send(char *buffer)
{
    static char received[8];
    MPI_Sendrecv(buffer, 8, MPI_BYTE, 0, 0, received, 8, MPI_BYTE, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
}

static char *sent(size_t size)
{
    char *buffer = filled(size);
    send(buffer);
    return buffer;
}

// This leaves no pointer to the buffer in any register that a call could take for an argument.
static void send_by_datatype(volatile MPI_Aint *disguised_address)
{
    static char received[8];
    static MPI_Aint address;
    MPI_Datatype type;
    address = ~*disguised_address;
    MPI_Type_create_hindexed(1, (int[]){8}, &address, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    MPI_Sendrecv(MPI_BOTTOM, 1, type, 0, 0, received, 8, MPI_BYTE, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    MPI_Type_free(&type);
}

static void note_temporary(void *in, void *in_out, int *count, MPI_Datatype *type)
{
    register_page("a reduction's input", (char *)in + 100000);
    register_page("a reduction's result", (char *)in_out + 100000);
}

static void hand_over(const char *way, size_t size)
{
    char *buffer = NULL;
    if (!strcmp(way, "allocate")) {
        MPI_Alloc_mem(size, MPI_INFO_NULL, &buffer);
        register_page(way, buffer + size / 2);
        MPI_Free_mem(buffer);
        return;
    }
    buffer = filled(size);
    if (!strcmp(way, "send") || !strcmp(way, "realloc")) {
        send(buffer);
    } else if (!strcmp(way, "datatype")) {
        send_by_datatype(&(MPI_Aint){~(MPI_Aint)buffer});
    } else if (!strcmp(way, "window")) {
        MPI_Win window;
        MPI_Win_create(buffer, size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
        MPI_Win_free(&window);
    } else if (!strcmp(way, "attach")) {
        MPI_Buffer_attach(buffer, size);
        MPI_Buffer_detach(&(void *){0}, &(int){0});
    }
    register_page(way, buffer + size / 2);
    free(strcmp(way, "realloc") ? buffer : realloc(buffer, 2 * size));
}

// Blocks of the same sizes would take the pages over, and those of others would push them out.
static void churn(void)
{
    for (size_t size = 200000; size < 16 * MEBIBYTE; size *= 4)
        for (int i = 0; i < 3; i++)
            free(filled(size));
}

static void reduce(void)
{
    MPI_Op operation;
    char *in = filled(MEBIBYTE), *out = filled(MEBIBYTE);
    MPI_Op_create(note_temporary, 0, &operation);
    MPI_Reduce(in, out, MEBIBYTE, MPI_BYTE, operation, 0, MPI_COMM_WORLD);
    MPI_Op_free(&operation);
    free(in);
    free(out);
}

// Exposed pages are taken first, so the largest block of each way is larger than all that went before.
static void keep(void)
{
    static const char *const ways[] = {"datatype", "window", "attach", "allocate", "send", "realloc"};
    reduce();
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
        for (size_t size = 50000; size < 4 * MEBIBYTE; size *= 8)
            hand_over(ways[i], size);
    hand_over("send", 40 * MEBIBYTE);
}

// Blocks that stay come between the buffers, which never have the same size twice.
static void grow(void)
{
    static char *kept[24];
    long before = resident_bytes(), most = 0, size = 0;
    for (int i = 0; i < 24; i++) {
        size = 20 * MEBIBYTE + i * 700000L;
        char *buffer = i % 2 ? sent(size) : calloc(size, 1);
        assert(i % 2 || (!buffer[0] && !buffer[size / 2] && !buffer[size - 1]));
        send(buffer);
        kept[i] = filled(i % 8 ? 1000 : 200000);
        most = resident_bytes() > most ? resident_bytes() : most;
        free(buffer);
    }
    printf("peak: %ld times the largest buffer\n", (most - before) / size);
}

int main(int count, char **words)
{
    MPI_Init(&count, &words);
    if (!strcmp(words[1], "grow"))
        grow();
    else if (!strcmp(words[1], "keep"))
        keep();
    else
        hand_over(words[1], 12 * MEBIBYTE);
    if (registered) {
        churn();
        printf("%d pages lost\n", count_lost_pages());
    }
    MPI_Finalize();
    return 0;
}
