// The part of CUDA's driver interface that the stand-in has.
#include <stddef.h>

enum { HOST_MEMORY = 1,
       DEVICE_MEMORY = 2 };

struct copy_2d {
    struct {
        size_t x, y;
        int type;
        char *host, *device, *array;
        size_t pitch;
    } from, to;
    size_t width, height;
};

struct copy_3d {
    struct {
        size_t x, y, z, level;
        int type;
        char *host, *device, *array, *reserved;
        size_t pitch, height;
    } from, to;
    size_t width, height, depth;
};

int cuInit(unsigned flags), cuDeviceGetCount(int *count), cuMemAlloc_v2(char **device, size_t size), cuLaunchKernel(void);
int cuMemcpyHtoD_v2(char *device, const void *host, size_t size), cuMemcpyDtoH_v2(void *host, char *device, size_t size);
int cuMemcpyAsync_ptsz(void *to, void *from, size_t size, void *stream);
int cuMemHostRegister_v2(void *host, size_t size, unsigned flags);
int cuMemcpy2D_v2(const struct copy_2d *copy), cuMemcpy3D_v2(const struct copy_3d *copy);
