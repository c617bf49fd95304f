// build: gcc -O0 -g
// From Linux 6.12, a flag makes name_to_handle_at write a mount id of 64 bits. Older kernels refuse the flag.
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    enum { UNIQUE_MOUNT_ID = 1 };
    struct file_handle *handle = malloc(sizeof *handle + MAX_HANDLE_SZ);
    uint64_t *id = malloc(sizeof *id);
    handle->handle_bytes = MAX_HANDLE_SZ;
    if (name_to_handle_at(AT_FDCWD, "/", handle, (int *)id, UNIQUE_MOUNT_ID) == 0 && *id >> 32 == UINT32_MAX)
        puts("the last id");
    free(handle);
    free(id);
    return 0;
}
