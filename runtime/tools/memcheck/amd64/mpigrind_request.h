/* How a program on amd64 sends mpigrind a request. Include <mpigrind.h> instead of this. */
#ifndef MPIGRIND_REQUEST_H
#define MPIGRIND_REQUEST_H

/* Valgrind's instruction sequence, which changes nothing when the program runs natively. `words` is an array of six. */
#define MPIGRIND_SEND_REQUEST(words)                                                                                   \
    __asm__ __volatile__("rolq $3, %%rdi; rolq $13, %%rdi; rolq $61, %%rdi; rolq $51, %%rdi; xchgq %%rbx, %%rbx"       \
                         :                                                                                             \
                         : "a"(words)                                                                                  \
                         : "rdx", "cc", "memory")

#endif
