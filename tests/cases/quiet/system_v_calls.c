// build: gcc -O1 -g
// Uses System V memory, semaphores and messages, which some architectures reach through one multiplexing system call.
// All that the kernel gives back is defined.
#include <assert.h>
#include <stdio.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>

int main(void)
{
    struct shmid_ds status;
    int segment = shmget(IPC_PRIVATE, 1 << 16, 0600);
    char *bytes = shmat(segment, NULL, 0);
    int failed = shmctl(segment, IPC_STAT, &status) | shmctl(segment, IPC_RMID, NULL);
    assert(!failed && status.shm_segsz == 1 << 16 && !bytes[100]++ && !shmdt(bytes));

    unsigned short values[2];
    int set = semget(IPC_PRIVATE, 2, 0600);
    failed = semop(set, &(struct sembuf){1, 3, 0}, 1) | semctl(set, 0, GETALL, values);
    failed |= semctl(set, 0, IPC_RMID);
    assert(!failed && values[0] == 0 && values[1] == 3);

    struct {
        long type;
        char text[8];
    } sent = {5, "message"}, received;
    int queue = msgget(IPC_PRIVATE, 0600);
    failed = msgsnd(queue, &sent, sizeof sent.text, 0) || msgrcv(queue, &received, sizeof received.text, 5, 0) != 8;
    failed |= msgctl(queue, IPC_RMID, NULL);
    assert(!failed && received.type == 5);
    puts(received.text);
    return 0;
}
