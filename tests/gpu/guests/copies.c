// Uses what the device wrote. With an argument it also makes the mistakes that are marked.
#include <stdio.h>
#include <stdlib.h>

#include "driver.h"

static int sevens;
#define USE(byte) \
    if ((byte) == 7) sevens++

int main(int argc, char **argv)
{
    int count, is_wrong = argc > 1 && argv[1];
    char *device, *plain = malloc(16), *unified = malloc(8), *grid = malloc(32), *cube = malloc(32), *mapped = malloc(8);
    cuInit(0);
    cuDeviceGetCount(&count);
    USE(count);
    cuMemAlloc_v2(&device, 1 << 20);
    cuMemcpyHtoD_v2(device, plain, 16);
    cuMemcpyDtoH_v2(plain, device, 8);
    USE(plain[7]);
    cuMemcpyAsync_ptsz(unified, device, 8, NULL);
    USE(unified[7]);
    cuMemcpy2D_v2(&(struct copy_2d){{.type = DEVICE_MEMORY, .device = device, .pitch = 4},
                                    {2, 1, HOST_MEMORY, grid, .pitch = 8},
                                    4,
                                    3});
    USE(grid[10]);
    USE(grid[29]);
    cuMemcpy3D_v2(&(struct copy_3d){{.type = DEVICE_MEMORY, .device = device, .pitch = 4, .height = 1},
                                    {0, 0, 1, 0, HOST_MEMORY, cube, .pitch = 4, .height = 2},
                                    4,
                                    1,
                                    3});
    USE(cube[27]);
    cuMemHostRegister_v2(mapped, 8, 0);
    cuLaunchKernel();
    USE(mapped[0]);
    printf("%d\n", sevens);
    if (is_wrong) {
        USE(plain[8]);                       // beyond the copy
        USE(grid[14]);                       // between the rows
        USE(cube[12]);                       // between the planes
        cuMemcpyHtoD_v2(device, plain, 17);  // reads too much
        cuMemcpyDtoH_v2(unified, device, 9); // writes too much
    }
    free(plain), free(unified), free(grid), free(cube), free(mapped);
    return 0;
}
