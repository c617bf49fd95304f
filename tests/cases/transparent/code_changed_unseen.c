// build: gcc -O1 -g -pthread
// Code that is not writable changes with no mmap or mprotect, after it has run in two threads. Both then run the new
// code. Emulators of user mode run stale code themselves, hence the kernel.
// needs: kernel
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>
#include <valgrind/valgrind.h>

#include "machine_code.h"

typedef int function(void);

static function *volatile wanted;
static sem_t asked, answered;
static int other_answer, version = 100;
static unsigned char patch[RETURN_SIZE];
static long page;

// On a page of its own, since QEMU runs stale code when the page that it is executing is replaced.
static __attribute__((noipa, aligned(65536), section("own_page"))) int built_in(void)
{
    return 1;
}

static void *answer(void *unused)
{
    while (!sem_wait(&asked) && wanted) {
        other_answer = wanted();
        sem_post(&answered);
    }
    return unused;
}

static void expect(void *code, int value, const char *how)
{
    flush_code(code, RETURN_SIZE);
    wanted = (function *)code;
    sem_post(&asked);
    sem_wait(&answered);
    int own_answer = wanted();
    if (own_answer != value || other_answer != value) {
        printf("%s: %d and %d, not %d\n", how, own_answer, other_answer, value);
        exit(1);
    }
    write_return(patch, ++version);
}

#define CHANGE(code, writing) (assert((writing) == RETURN_SIZE), expect(code, version, #writing))

static void patch_through(void *code, int memory)
{
    struct iovec halves[] = {{patch, 1}, {patch + 1, RETURN_SIZE - 1}};
    off_t at = (off_t)code;
    CHANGE(code, pwrite(memory, patch, RETURN_SIZE, at));
    CHANGE(code, pwritev(memory, halves, 2, at));
    CHANGE(code, (lseek(memory, at, SEEK_SET), write(memory, patch, RETURN_SIZE)));
    CHANGE(code, (lseek(memory, at, SEEK_SET), writev(memory, halves, 2)));
    CHANGE(code, (lseek(memory, at, SEEK_SET), pwritev2(memory, halves, 2, -1, 0)));
    close(memory);
}

static int sent_to_self(int descriptor)
{
    int pair[2];
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof descriptor)] = {0}, byte = 0;
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1}, 1, control, sizeof control};
    *CMSG_FIRSTHDR(&message) = (struct cmsghdr){CMSG_LEN(sizeof descriptor), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(CMSG_FIRSTHDR(&message)), &descriptor, sizeof descriptor);
    assert(!socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) && sendmsg(pair[0], &message, 0) == 1);
    assert(recvmsg(pair[1], &message, 0) == 1);
    memcpy(&descriptor, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof descriptor);
    return descriptor;
}

static void patch_memory(void *code)
{
    char by_process[64], by_thread[64];
    snprintf(by_process, sizeof by_process, "/proc/%d/mem", getpid());
    snprintf(by_thread, sizeof by_thread, "/proc/self/task/%d/mem", gettid());
    patch_through(code, open(by_process, O_WRONLY));
    patch_through(code, open(by_thread, O_RDWR));
    patch_through(code, open("/proc/thread-self/mem", O_RDWR));
    patch_through(code, openat(open("/proc/self", O_PATH), "fd/../mem", O_RDWR));
    int memory = open("/proc/self/mem", O_RDWR);
    patch_through(code, dup(memory));
    patch_through(code, dup2(memory, 200));
    patch_through(code, fcntl(memory, F_DUPFD_CLOEXEC, 300));
    patch_through(code, sent_to_self(memory));
    close(memory);
}

static void *make_code(void *place)
{
    write_return(place, 2);
    mprotect(place, page, PROT_READ | PROT_EXEC);
    expect(place, 2, "new");
    return place;
}

static void change_mapped_file(void)
{
    int file = memfd_create("code", 0);
    assert(!ftruncate(file, page));
    void *code = mmap(NULL, page, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0);
    CHANGE(code, write(file, patch, RETURN_SIZE));
    CHANGE(code, pwrite(file, patch, RETURN_SIZE, 0));
    write_return(mmap(NULL, page, PROT_WRITE, MAP_SHARED, file, 0), version);
    expect(code, version, "store to a shared mapping");
}

// Copies libm to `path`, and returns a descriptor that can write to it.
static int copy_library(const char *path)
{
    Dl_info library;
    char buffer[4096];
    assert(dladdr(dlsym(dlopen("libm.so.6", RTLD_NOW), "nextafter"), &library));
    int from = open(library.dli_fname, O_RDONLY), to = open(path, O_RDWR | O_CREAT | O_TRUNC, 0700);
    for (ssize_t size; (size = read(from, buffer, sizeof buffer)) > 0;)
        assert(write(to, buffer, size) == size);
    return to;
}

static void change_library(const char *path, int is_closed_first)
{
    Dl_info library;
    int file = copy_library(path);
    if (is_closed_first)
        close(file);
    char *code = dlsym(dlopen(path, RTLD_NOW), "fegetround");
    assert(dladdr(code, &library));
    expect(code, 0, "to nearest");
    if (is_closed_first)
        file = open(path, O_WRONLY);
    CHANGE(code, pwrite(file, patch, RETURN_SIZE, code - (char *)library.dli_fbase));
    CHANGE(code, pwrite(file, patch, RETURN_SIZE, code - (char *)library.dli_fbase));
    unlink(path);
}

// The child either inherits the descriptor, or opens one of which the parent knows nothing.
static void patch_from_child(void *code, int memory)
{
    char path[64];
    int status;
    snprintf(path, sizeof path, "/proc/%d/mem", getpid());
    if (!fork())
        _exit(pwrite(memory < 0 ? open(path, O_WRONLY) : memory, patch, RETURN_SIZE, (off_t)code) != RETURN_SIZE);
    assert(wait(&status) > 0);
    if (memory < 0 && status) {
        puts("skipped: a child may not open its parent's memory here");
        return;
    }
    if (memory < 0)
        VALGRIND_DISCARD_TRANSLATIONS(code, RETURN_SIZE);
    expect(code, version, "child");
}

int main(void)
{
    pthread_t other;
    page = getpagesize();
    pthread_create(&other, NULL, answer, NULL);
    expect(built_in, 1, "at first");
    patch_memory(built_in);
    assert(!madvise((void *)((long)built_in & -page), 1, MADV_DONTNEED));
    expect(built_in, 1, "after MADV_DONTNEED");

    void *code = make_code(mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    patch_memory(code);
    patch_from_child(code, -1);
    patch_from_child(built_in, -1);
    VALGRIND_DISCARD_TRANSLATIONS(1, -1);

    void *writable = mmap(NULL, page, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < 2; i++)
        CHANGE(writable, process_vm_writev(getpid(), &(struct iovec){patch, RETURN_SIZE}, 1,
                                           &(struct iovec){writable, RETURN_SIZE}, 1, 0));
    change_mapped_file();
    change_library("./closed_first.so", 1);
    change_library("./kept_open.so", 0);

    sbrk(-(long)sbrk(0) & (page - 1));
    make_code(sbrk(page));
    sbrk(-page);
    write_return(sbrk(page), version);
    mprotect((char *)sbrk(0) - page, page, PROT_READ | PROT_EXEC);
    expect((char *)sbrk(0) - page, version, "after the break fell and rose");

    patch_from_child(built_in, open("/proc/self/mem", O_RDWR));
    wanted = NULL;
    sem_post(&asked);
    pthread_join(other, NULL);
    printf("%d versions ran\n", version - 100);
    return 0;
}
