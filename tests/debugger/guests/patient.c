// Makes the file ready.0 and reads a byte from the FIFO "go". Then it does what its argument names, and prints the
// byte and `total`.
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

__thread int own = 11;
volatile long total, spins = 1, signals_seen;
const char greeting[] = "hello";

double scale(double value, int factor) { return value * factor; }

int add(int amount)
{
    total += amount; // adds
    return total;
}

int slowly(void)
{
    close(open("calling", O_CREAT | O_WRONLY, 0600));
    while (access("return", F_OK)) usleep(10000);
    return add(100);
}

static void count_signal(int number) { signals_seen += number == SIGUSR1; }

static void *work(void *amount)
{
    own = (long)amount;
    for (int i = 0; i < 3; i++) __atomic_fetch_add(&total, (long)scale(own, 2), __ATOMIC_SEQ_CST);
    return NULL;
}

static void sums(void)
{
    char *text = strdup(greeting);
    int first = add(strlen(text));   // first sum
    int second = add(scale(1.5, 4)); // second sum
    free(text);
    total = first + second; // last sum
}

static void bugs(void)
{
    int *block = malloc(4 * sizeof *block);
    block[0] = 1;
    spins = block[4];                   // reads past
    if (block[1] == 77) signals_seen++; // tests undefined
    free(block);
    free(block);                                       // frees twice
    write(open("/dev/null", O_WRONLY), malloc(24), 8); // writes undefined
    total += 3;
}

int main(int argc, char **argv)
{
    char byte = 0;
    pthread_t threads[3];
    signal(SIGUSR1, count_signal);
    int go = open("go", O_RDWR);
    dprintf(open("ready.0", O_CREAT | O_WRONLY, 0600), "%d", getpid());
    errno = 42;
    if (read(go, &byte, 1) != 1) return 9; // waits
    if (!strcmp(argv[1], "sums")) sums();
    if (!strcmp(argv[1], "bugs")) bugs();
    if (!strcmp(argv[1], "signals")) raise(SIGUSR1), raise(SIGUSR1), total = signals_seen;
    if (!strcmp(argv[1], "crash")) total = *(long *)total; // crashes
    while (!strcmp(argv[1], "spin") && spins) total = 0;
    if (!strcmp(argv[1], "threads")) {
        for (long i = 0; i < 3; i++) pthread_create(&threads[i], NULL, work, (void *)(i + 1));
        for (long i = 0; i < 3; i++) pthread_join(threads[i], NULL);
        total += system("exit 0");
    }
    printf("%c %ld\n", byte, total);
    return 0;
}
