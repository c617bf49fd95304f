// build: gcc -O0 -g
// An array that is too short does not hide an undefined member in the part that is there.
// EXPECT: len(json['findings']) == 2
#include <poll.h>
#include <stdlib.h>

int main(void)
{
    struct pollfd *watched = malloc(2 * sizeof *watched - 1);
    watched[0].events = 0;
    watched[1].fd = -1;
    poll(watched, 2, 0); // BUG: SyscallParam
    free(watched);
    return 0;
}
