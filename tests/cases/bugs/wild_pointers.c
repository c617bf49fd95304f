// build: gcc -O0 -g -w -fno-builtin
// Reads, writes and jumps to where nothing is mapped are reported, and then fault as they do natively. A guard page
// that the program mapped itself, and whose fault it handles, is no finding.
// EXPECT: all("is not stack'd, malloc'd or (recently) free'd" in f['detail'] for f in json['findings'])
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static sigjmp_buf back;
static volatile long seen, faults;

static void on_fault(int number) { faults++, siglongjmp(back, number); }

int main(void)
{
    signal(SIGSEGV, on_fault);
    char *guard = mmap(NULL, 2 * getpagesize(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *gone = mmap(NULL, 1 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    munmap(gone, 1 << 20);
    if (!sigsetjmp(back, 1)) seen = *(int *)8;                        // BUG: InvalidRead
    if (!sigsetjmp(back, 1)) gone[50000] = 1;                         // BUG: InvalidWrite
    if (!sigsetjmp(back, 1)) seen = *(unsigned char *)0x414141414141; // BUG: InvalidRead
    if (!sigsetjmp(back, 1)) seen = *(unsigned char *)0x50000000000;  // BUG: InvalidRead
    if (!sigsetjmp(back, 1)) seen = *(long *)0xdeadbeefdeadbeef;      // BUG: InvalidRead
    if (!sigsetjmp(back, 1)) seen = strlen((char *)0x424242424242);   // BUG: InvalidRead
    if (!sigsetjmp(back, 1)) seen = strlen((char *)0x60000000000);    // BUG: InvalidRead
    if (!sigsetjmp(back, 1)) seen = strcmp("text", NULL);             // BUG: InvalidRead
    if (!sigsetjmp(back, 1)) memset(gone + 90000, 0, 100);            // BUG: InvalidWrite
    if (!sigsetjmp(back, 1)) ((void (*)(void))0x1234)();              // BUG: InvalidJump
    if (!sigsetjmp(back, 1)) guard[5] = 1;
    mprotect(guard, getpagesize(), PROT_READ | PROT_WRITE);
    memset(guard, 'a', getpagesize());
    if (!sigsetjmp(back, 1)) seen = strlen(guard);
    return faults != 12;
}
