/* What a C or C++ program can ask of mpigrind beyond Valgrind's client requests. There is nothing to link, and outside
 * mpigrind a request does nothing. */
#ifndef MPIGRIND_H
#define MPIGRIND_H

#include "mpigrind_request.h"

#define MPIGRIND_REQUEST_PRINT_ORIGIN 0x4d470100UL

/* Under --track-origins=all, prints where the value of a variable was computed or read in, past any copies that left
 * it as it was. For a value that is undefined, --track-origins=yes is enough. */
#define MPIGRIND_PRINT_ORIGIN(variable) MPIGRIND_PRINT_ORIGIN_OF(&(variable), sizeof(variable), #variable)

/* The same for `size` bytes at `address`, under that name. */
#define MPIGRIND_PRINT_ORIGIN_OF(address, size, name)                                                                  \
    do {                                                                                                               \
        unsigned long mpigrind_words[6];                                                                               \
        mpigrind_words[0] = MPIGRIND_REQUEST_PRINT_ORIGIN;                                                             \
        mpigrind_words[1] = (unsigned long)(address);                                                                  \
        mpigrind_words[2] = (unsigned long)(size);                                                                     \
        mpigrind_words[3] = (unsigned long)(name);                                                                     \
        mpigrind_words[4] = (unsigned long)__FILE__;                                                                   \
        mpigrind_words[5] = __LINE__;                                                                                  \
        MPIGRIND_SEND_REQUEST(mpigrind_words);                                                                         \
    } while (0)

#endif
