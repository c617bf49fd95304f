// build: gcc -O1 -g
// run: --tool=callgrind
// Coroutines on a stack in main's frame, and on one heap block three times over. No cost crosses from one to another.
// EXPECT: calls('producer') == calls('consumer') == [3]
// EXPECT: callees('producer')['make'] == callees('consumer')['use'] == [30]
// EXPECT: inclusive('producer', 'Ir')[0] < own('use', 'Ir')[0] / 10 > inclusive('run', 'Ir')[0]
// EXPECT: inclusive('consumer', 'Ir')[0] > own('use', 'Ir')[0]
// EXPECT: callees('main')['run'] == callees('run')['after'] == [3]
#include <stdlib.h>
#include <ucontext.h>

enum { STACK = 1 << 15 };
static ucontext_t top, producing, consuming;
static volatile long total;

__attribute__((noipa)) static void make(void) { total++; }
__attribute__((noipa)) static void use(void)
{
    for (int i = 0; i < 5000; i++) total++;
}
__attribute__((noipa)) static void after(void) { total++; }

static void producer(void)
{
    for (int i = 0; i < 10; i++) {
        make();
        swapcontext(&producing, &consuming);
    }
}

static void consumer(void)
{
    for (;;) {
        use();
        swapcontext(&consuming, &producing);
    }
}

static void prepare(ucontext_t *context, void (*body)(void), char *stack)
{
    getcontext(context);
    context->uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK};
    context->uc_link = &top;
    makecontext(context, body, 0);
}

__attribute__((noipa)) static void run(char *first, char *second)
{
    prepare(&producing, producer, first);
    prepare(&consuming, consumer, second);
    swapcontext(&top, &producing);
    after();
}

int main(void)
{
    char local[STACK], *heap = malloc(STACK);
    for (int i = 0; i < 3; i++) run(local, heap);
    free(heap);
    return 0;
}
