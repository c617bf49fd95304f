// build: gcc -O1 -g -mno-red-zone -pthread -Wl,-z,now
// The flags and control words that a program can set outlast every way into the runtime, and never affect it there.
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

enum { DIRECTION = 1 << 10,
       ALIGNMENT_CHECK = 1 << 18,
       IDENTIFICATION = 1 << 21 };
enum { MODE_FLAGS = DIRECTION | ALIGNMENT_CHECK | IDENTIFICATION };

static volatile long handled, flags_in_handler;
static uint32_t vector_in_handler;
static uint16_t x87_in_handler;

static long flags(void)
{
    long value;
    __asm__ volatile("pushfq; pop %0"
                     : "=r"(value));
    return value & MODE_FLAGS;
}

static void flip(long bits)
{
    __asm__ volatile("pushfq; xor %0, (%%rsp); popfq"
                     :
                     : "r"(bits)
                     : "cc", "memory");
}

static long bare_call(long number, long first, long second)
{
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second)
                     : "rcx", "r11", "memory");
    return number;
}

static void note_signal(int number, siginfo_t *info, void *context)
{
    flags_in_handler = flags();
    __asm__ volatile("stmxcsr %0; fnstcw %1"
                     : "=m"(vector_in_handler), "=m"(x87_in_handler));
    handled = number;
    if (number == SIGBUS && info->si_code == BUS_ADRALN)
        ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~ALIGNMENT_CHECK;
}

// Frames and arrays of odd sizes give the checker's own accesses every alignment.
static __attribute__((noinline)) long sum_bytes(int count)
{
    volatile char bytes[count], few[13];
    long sum = 0;
    for (int i = 0; i < count; i++)
        bytes[i] = (char)i;
    few[1] = few[2] = few[3] = few[4] = few[5] = 1;
    for (int i = 1; i + 3 < count; i++)
        sum += bytes[i] + bytes[i + 1] + bytes[i + 2] + bytes[i + 3] + few[1] + few[2] + few[3] + few[4];
    return sum;
}

static void *with_flags(void *bits)
{
    static const uint8_t return_7[] = {0x90, 0xb8, 7, 0, 0, 0, 0xc3};
    uint8_t *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, return_7, sizeof return_7);
    long thread = gettid();
    unsigned leaf = 0;

    flip((long)bits);
    long sum = sum_bytes(37) + ((int (*)(void))(code + 1))();
    __asm__ volatile("cpuid"
                     : "+a"(leaf)
                     :
                     : "rbx", "rcx", "rdx");
    bare_call(SYS_tkill, thread, SIGUSR1);
    long after = flags();
    flip((long)bits);
    printf("%lx: sum %ld, %lx in the handler, %lx after\n", (long)bits, sum, flags_in_handler, after);
    return NULL;
}

static void misalign(void)
{
    static _Alignas(8) char bytes[16];
    handled = 0;
    flip(ALIGNMENT_CHECK);
    __asm__ volatile("movl $1, %0"
                     : "=m"(bytes[1]));
    long after = flags();
    flip(after & ALIGNMENT_CHECK);
    printf("a misaligned store: signal %ld, then %lx\n", handled, after);
}

static void *read_control_words(void *unused)
{
    uint32_t vector;
    uint16_t x87;
    __asm__ volatile("stmxcsr %0; fnstcw %1"
                     : "=m"(vector), "=m"(x87));
    return (void *)((uintptr_t)vector << 16 | x87);
}

// Every exception is unmasked, rounding is towards zero and denormals are flushed, so that any arithmetic of the
// runtime's would show.
static void with_control_words(void)
{
    pthread_t thread;
    void *inherited;
    uint32_t vector = 0xe040, usual_vector = 0x1f80;
    uint16_t x87 = 0xc40, usual_x87 = 0x37f, x87_status;
    __asm__ volatile("fnclex; ldmxcsr %0; fldcw %1"
                     :
                     : "m"(vector), "m"(x87));
    void *volatile block = malloc(1 << 20);
    free(block);
    bare_call(SYS_tkill, gettid(), SIGUSR1);
    pthread_create(&thread, NULL, read_control_words, NULL);
    pthread_join(thread, &inherited);
    __asm__ volatile("stmxcsr %0; fnstcw %1; fnstsw %2"
                     : "=m"(vector), "=m"(x87), "=m"(x87_status));
    __asm__ volatile("ldmxcsr %0; fldcw %1"
                     :
                     : "m"(usual_vector), "m"(usual_x87));
    printf("control words %x and %x, status %x\n", vector, x87, x87_status);
    printf("%x and %x in the handler, %p in a new thread\n", vector_in_handler, x87_in_handler, inherited);
}

int main(void)
{
    struct sigaction action = {.sa_sigaction = note_signal, .sa_flags = SA_SIGINFO};
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGBUS, &action, NULL);
    with_flags((void *)ALIGNMENT_CHECK);
    with_flags((void *)DIRECTION);
    pthread_t thread;
    pthread_create(&thread, NULL, with_flags, (void *)MODE_FLAGS);
    pthread_join(thread, NULL);
    misalign();
    with_control_words();
    return 0;
}
