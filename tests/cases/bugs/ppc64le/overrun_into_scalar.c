// build: gcc -O2 -g
// In an optimised frame, an array ends at the scalar above it once a call shows that the scalar really lies there.
// EXPECT: json['findings'][0]['variable'] == 'samples'
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void)
{
    int status, samples[8];
    wait(&status);
    static volatile size_t room = sizeof samples + 2 * sizeof *samples;
    return (int)read(open("/dev/null", O_RDONLY), samples, room); // BUG: SyscallParam
}
