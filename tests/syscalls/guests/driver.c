// Uses two ioctls whose numbers give no size. Tests describe FIONREAD anew, as a user would a driver's request.
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

int main(void)
{
    struct {
        int answer, status, *more;
        unsigned size;
    } *block = malloc(sizeof *block);
    int ends[2], null = open("/dev/null", O_WRONLY);
    if (pipe(ends)) return 1;
    for (int i = 0; i < 3; i++)
        ioctl(null, 0x30000001, block); // the unknown one
    block->more = malloc(8), block->size = 4;
    ioctl(ends[0], FIONREAD, block);
    write(null, &block->status, 4); // status
    write(null, block->more, 4);    // more
    write(null, block->more, 5);    // beyond
    free(block->more), free(block);
    return 0;
}
