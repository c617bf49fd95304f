// Stands in for libcuda.so.1. Its device writes through /proc/self/mem, which mpigrind can no more see than DMA.
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "driver.h"

static int memory;
static volatile int sink;
static char *registered;

static void device_writes(void *to, size_t size)
{
    for (size_t i = 0; i < size; i++) sink = pwrite(memory, "\7", 1, (off_t)to + i);
}

// All of this would be findings in a program.
int cuInit(unsigned flags)
{
    int *request = malloc(32);
    memory = open("/proc/self/mem", O_RDWR);
    ioctl(memory, _IOW('F', 0x2a, char[32]), request);
    ioctl(memory, 0x30000001, request);
    if (request[1] == 5) sink = request[8];
    return flags;
}

int cuDeviceGetCount(int *count) { return *count = 1, 0; }

int cuMemAlloc_v2(char **device, size_t size)
{
    return *device = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 0;
}

int cuMemcpyHtoD_v2(char *device, const void *host, size_t size) { return !device || !host || !size; }
int cuMemcpyDtoH_v2(void *host, char *device, size_t size) { return device_writes(host, size), !device; }
int cuMemcpyAsync_ptsz(void *to, void *from, size_t size, void *stream) { return device_writes(to, size), from == stream; }
int cuMemHostRegister_v2(void *host, size_t size, unsigned flags) { return registered = host, size < flags; }
int cuLaunchKernel(void) { return device_writes(registered, 8), 0; }

int cuMemcpy2D_v2(const struct copy_2d *copy)
{
    for (size_t row = 0; row < copy->height; row++)
        device_writes(copy->to.host + (copy->to.y + row) * copy->to.pitch + copy->to.x, copy->width);
    return 0;
}

int cuMemcpy3D_v2(const struct copy_3d *copy)
{
    for (size_t plane = copy->to.z; plane < copy->to.z + copy->depth; plane++)
        for (size_t row = 0; row < copy->height; row++)
            device_writes(copy->to.host + (plane * copy->to.height + row) * copy->to.pitch, copy->width);
    return 0;
}
