// build: gcc -O2 -g -pthread
// native: no
// Takes the first node off a list while another thread takes two off and puts the first back. The head has its old value
// again, and the conditional store must fail all the same. QEMU itself lets it succeed.
#include <assert.h>
#include <pthread.h>
#include <stddef.h>

static struct node {
    struct node *next;
} third, second = {&third}, first = {&second}, *volatile head = &first;
static volatile int has_loaded, has_changed;

static void *interfere(void *unused)
{
    while (!has_loaded) continue;
    head = &third;
    first.next = &third;
    head = &first;
    __sync_synchronize();
    has_changed = 1;
    return unused;
}

// The wait is in a function, so that only the list's own loads lie between the two instructions.
__asm__(".text; .space 256\n"
        "wait_for_change: li 0,1; stw 0,0(4); 1: lwz 0,0(5); cmpwi 0,0; beq 1b; blr\n"
        "try_to_pop: mflr 7; ldarx 9,0,3; ld 10,0(9); bl wait_for_change; stdcx. 10,0,3; mtlr 7\n"
        "li 3,0; bnelr; mr 3,9; blr");
__attribute__((visibility("hidden"))) struct node *try_to_pop(struct node *volatile *head, volatile int *loaded, volatile int *changed);

int main(void)
{
    pthread_t other;
    pthread_create(&other, NULL, interfere, NULL);
    assert(!try_to_pop(&head, &has_loaded, &has_changed) && head == &first);
    pthread_join(other, NULL);
    struct node *taken = NULL;
    while (!(taken = try_to_pop(&head, &has_loaded, &has_changed))) continue;
    assert(taken == &first && head == &third);
    return 0;
}
