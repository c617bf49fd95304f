// build: gcc -O1 -g -mno-red-zone
// Every kind of instruction that takes a %gs prefix, with a base of the program's own: what it reads and writes, and
// the state in which it faults. Vector forms run as far as the processor has them.
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <assert.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PAGE = 4096,
       SIZE = 2 * PAGE };

static unsigned char *segment, plain[256];
static const int32_t indexes[16] = {3, 1, 40, 15, 9, 26, 5, 35, 8, 97, 93, 23, 84, 62, 64, 33};
static long faults, fault_offset, fault_rsi, fault_rcx;

static void open_second_page(int number, siginfo_t *info, void *context)
{
    const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    assert(number == SIGSEGV && ++faults == 1);
    fault_offset = ((unsigned char *)info->si_addr - segment) / PAGE;
    fault_rsi = registers[REG_RSI];
    fault_rcx = registers[REG_RCX];
    mprotect(segment + PAGE, PAGE, PROT_READ | PROT_WRITE);
}

static void prepare(int second_page)
{
    mprotect(segment, SIZE, PROT_READ | PROT_WRITE);
    for (int i = 0; i < SIZE; i++)
        segment[i] = i * 7 + i / 256;
    memcpy(plain, segment + 64, sizeof plain);
    plain[20] ^= 1;
    faults = fault_offset = fault_rsi = fault_rcx = 0;
    mprotect(segment + PAGE, PAGE, second_page);
}

static uint64_t digest(const unsigned char *bytes, size_t size)
{
    uint64_t sum = 0;
    while (size--)
        sum = sum * 31 + *bytes++;
    return sum;
}

// It runs on the first page, and then on the second, where it faults once. %rsi holds the offset in the segment, %rdi
// points at `plain`, and %rdx at `indexes`.
#define TRY(text)                                                                                                    \
    for (uint64_t offset = 64; offset < SIZE; offset += PAGE) {                                                      \
        uint64_t rax = 0x1122334455667705, rsi = offset, rcx = 24;                                                   \
        unsigned char *rdi = plain, is_equal;                                                                        \
        prepare(PROT_NONE);                                                                                          \
        __asm__ volatile("cmp %%eax, %%eax;" text "; sete %4"                                                        \
                         : "+a"(rax), "+S"(rsi), "+D"(rdi), "+c"(rcx), "=m"(is_equal)                                \
                         : "d"(indexes)                                                                              \
                         : "rbx", "xmm0", "xmm1", "xmm2", "memory", "cc");                                           \
        mprotect(segment, SIZE, PROT_READ);                                                                          \
        printf("%s at %lu: %lx %lu %ld %lu %d, memory %lx %lx, %ld faults on page %ld with %ld %ld\n", text, offset, \
               rax, rsi, rdi - plain, rcx, is_equal, digest(segment, SIZE), digest(plain, sizeof plain), faults,     \
               fault_offset, fault_rsi, fault_rcx);                                                                  \
    }
#define AT_RDI(text) "xchg %%rsi, %%rdi; mov %%rsi, %%rbx; xor %%esi, %%esi;" text "; mov %%rbx, %%rdi"

static void try_integer_forms(void)
{
    TRY("gs movsb");
    TRY("gs movsq");
    TRY("gs lodsl");
    TRY("gs cmpsw");
    TRY("gs rep movsb");
    TRY("gs rep movsq");
    TRY("gs rep lodsw");
    TRY("gs repe cmpsb");
    TRY("gs repne cmpsb");
    TRY("add $100, %%rdi; std; gs rep movsw; cld");
    TRY("addr32 gs lodsq");
    TRY("gs rep stosb"); // the prefix has no effect on %rdi
    TRY("gs repne scasb");
    TRY("mov %%rsi, %%rbx; gs xlatb");
    TRY("movabs %%gs:72, %%rax");
    TRY("movabs %%gs:4200, %%al");
    TRY("movabs %%eax, %%gs:4200");
    TRY("pushq %%gs:(%%rsi); popq %%gs:16(%%rsi)");
    TRY("bts %%rcx, %%gs:(%%rsi)");
    TRY("lock xadd %%rax, %%gs:(%%rsi)");
    TRY("clflush %%gs:(%%rsi)");
    TRY("prefetcht0 %%gs:(%%rsi)");
    TRY(".byte 0x64, 0x65; mov (%%rsi), %%rax"); // the last prefix wins
    TRY(".fill 12, 1, 0x65; mov (%%rsi), %%rax");
    TRY("movdqu (%%rdi), %%xmm0; movdqu 16(%%rdi), %%xmm1;" AT_RDI("gs maskmovdqu %%xmm1, %%xmm0"));
    TRY("movq (%%rdi), %%mm0; movq 16(%%rdi), %%mm1;" AT_RDI("gs maskmovq %%mm1, %%mm0; emms"));
}

static void try_avx2_forms(void)
{
#define SET_UP "vmovdqu (%%rdx), %%ymm1; vpcmpeqd %%ymm2, %%ymm2, %%ymm2; vmovdqu (%%rdi), %%ymm0;"
#define STORE "; vmovdqu %%ymm0, (%%rdi); vzeroupper"
    TRY(SET_UP "vpgatherdd %%ymm2, %%gs:8(%%rsi,%%ymm1,4), %%ymm0" STORE);
    TRY(SET_UP "vgatherdpd %%ymm2, %%gs:(%%esi,%%xmm1,8), %%ymm0" STORE);
    TRY(SET_UP "vpgatherdd %%ymm2, %%gs:4096(,%%ymm1,2), %%ymm0" STORE);
    TRY(SET_UP "vpmaskmovd %%gs:(%%rsi), %%ymm2, %%ymm0" STORE);
    TRY(SET_UP "vmaskmovps %%ymm1, %%ymm0, %%gs:(%%rsi)" STORE);
    TRY(SET_UP AT_RDI("gs vmaskmovdqu %%xmm2, %%xmm1") STORE);
}

static void try_avx512_forms(void)
{
#define SET_UP_512 "vmovdqu32 (%%rdx), %%zmm1; kmovw %%eax, %%k1; vmovdqu32 (%%rdi), %%zmm0;"
#define STORE_512 "; vmovdqu32 %%zmm0, (%%rdi); vzeroupper"
    TRY(SET_UP_512 "vpgatherdd %%gs:8(%%rsi,%%zmm1,4), %%zmm0%{%%k1%}" STORE_512);
    TRY(SET_UP_512 "vpscatterdd %%zmm0, %%gs:8(%%rsi,%%zmm1,4)%{%%k1%}" STORE_512);
    TRY(SET_UP_512 "vscatterdpd %%zmm0, %%gs:(%%rsi,%%ymm1,8)%{%%k1%}" STORE_512);
    TRY(SET_UP_512 "vpcompressd %%zmm1, %%gs:(%%rsi)%{%%k1%}" STORE_512);
    TRY(SET_UP_512 "vmovdqu32 %%gs:64(%%rsi), %%zmm0%{%%k1%}" STORE_512);
}

// The data segment's selector brings a base of 0.
static void load_selector(void)
{
    uint64_t base = 1, value;
    __asm__ volatile("mov %%ss, %%eax; mov %%eax, %%gs; mov %%gs:(%1), %0"
                     : "=r"(value)
                     : "r"(indexes)
                     : "rax");
    syscall(SYS_arch_prctl, ARCH_GET_GS, &base);
    printf("after a selector: base %lu, value %lx, memory %lx\n", base, value, digest(plain, sizeof plain));
}

int main(void)
{
    segment = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = open_second_page, .sa_flags = SA_SIGINFO}, NULL);
    assert(syscall(SYS_arch_prctl, ARCH_SET_GS, segment) == 0);
    try_integer_forms();
    if (__builtin_cpu_supports("avx2"))
        try_avx2_forms();
    else
        puts("skipped: this processor has no avx2");
    if (__builtin_cpu_supports("avx512f"))
        try_avx512_forms();
    else
        puts("skipped: this processor has no avx512f");
    load_selector();
    return 0;
}
