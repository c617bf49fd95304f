// build: gcc -O1 -g
// Mappings, protections, the break and aligned allocations go by the machine's page size, whatever that is.
#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <malloc.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

static sigjmp_buf back;
static void on_fault(int number) { siglongjmp(back, number); }

static int can_write(volatile char *byte)
{
    if (sigsetjmp(back, 1)) return 0;
    *byte += 1;
    return 1;
}

int main(void)
{
    const size_t page = getauxval(AT_PAGESZ);
    const int both = PROT_READ | PROT_WRITE, anonymous = MAP_PRIVATE | MAP_ANONYMOUS;
    signal(SIGSEGV, on_fault);
    char *three = mmap(NULL, 2 * page + 1, both, anonymous, -1, 0);
    assert((uintptr_t)three % page == 0 && can_write(three + 3 * page - 1));
    assert(mprotect(three + page, 1, PROT_READ) == 0);
    assert(can_write(three + page - 1) && !can_write(three + page) && !can_write(three + 2 * page - 1) && can_write(three + 2 * page));
    assert(mprotect(three + page / 2, 1, PROT_READ) == -1 && errno == EINVAL);
    assert(munmap(three + page / 2, 1) == -1 && errno == EINVAL);
    assert(mmap(three + page / 2, 1, both, anonymous | MAP_FIXED, -1, 0) == MAP_FAILED && errno == EINVAL);
    assert(mmap(three, 1, both, anonymous | MAP_FIXED, -1, 0) == three && three[page - 1] == 0);
    assert(munmap(three + page, 1) == 0 && three[2 * page] == 1);
    assert(mremap(three, 1, page + 1, 0) == three && can_write(three + 2 * page - 1));

    int file = memfd_create("pages", 0);
    assert(pwrite(file, "x", 1, page) == 1);
    char *second = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, file, page);
    assert(second[0] == 'x' && second[page - 1] == 0);

    char *grown = sbrk(3 * page), *aligned = valloc(1), *whole = pvalloc(1);
    grown[3 * page - 1] = whole[page - 1] = 1;
    assert((uintptr_t)aligned % page == 0 && (uintptr_t)whole % page == 0);
    free(aligned), free(whole);
    printf("pages of %zu bytes\n", page);
    return 0;
}
