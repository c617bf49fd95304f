// build: gcc -O1 -g
// The folders of /proc that list descriptors hold only the program's, however little is read at a time.
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static void list(const char *path, size_t room)
{
    _Alignas(8) char entries[4096];
    int folder = open(path, O_RDONLY | O_DIRECTORY), high = fcntl(folder, F_DUPFD, 300), count = 0;
    for (long size; (size = syscall(SYS_getdents64, folder, entries, room)) > 0;)
        for (long at = 0; at < size; at += ((struct dirent *)(entries + at))->d_reclen)
            count++;
    printf("%s has %d entries\n", path, count);
    close(folder), close(high);
}

int main(void)
{
    list("/proc/self/fd", 4096);
    list("/proc/self/fdinfo", 32);
    list("/proc/thread-self/fd", 64);
    return 0;
}
