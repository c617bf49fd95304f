// build: gcc -O1 -g -fopenmp -pthread
// run: --tool=callgrind
// Three OpenMP threads and 200 short-lived ones run one function, whose counts are their sum.
// EXPECT: calls('work') == [3000 + 200] and calls('worker') == callees('worker')['work'] == [200]
// EXPECT: own('work', 'Ir')[0] == 3200 * own('same_work', 'Ir')[0]
// EXPECT: [f['calls'] for f in json['functions'] if f['name'].startswith('clone') and '+' in f['name']] in ([], [[202]])
#include <pthread.h>

__attribute__((noipa)) static void work(void)
{
    for (volatile int i = 0; i < 10; i++) continue;
}
__attribute__((noipa)) static void same_work(void)
{
    for (volatile int i = 0; i < 10; i++) continue;
}

static void *worker(void *unused)
{
    work();
    return unused;
}

int main(void)
{
#pragma omp parallel for num_threads(3)
    for (int i = 0; i < 3000; i++) work();
    for (int i = 0; i < 200; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, worker, NULL);
        pthread_join(thread, NULL);
    }
    same_work();
    return 0;
}
