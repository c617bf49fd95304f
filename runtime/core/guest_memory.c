// Reads and writes guest memory that may not be there.
#include <stdlib.h>
#include <string.h>

#include "runtime/core/space.h"
#include "runtime/core/thread.h"

struct copy {
    void *to;
    const void *from;
    size_t size;
};

static void do_copy(void *context)
{
    const struct copy *copy = context;
    memcpy(copy->to, copy->from, copy->size);
}

bool guest_read(void *to, uint64_t from, size_t size)
{
    return guest_try(thread_current(), do_copy, &(struct copy){to, (const void *)from, size});
}

bool guest_write(uint64_t to, const void *from, size_t size)
{
    return guest_try(thread_current(), do_copy, &(struct copy){(void *)to, from, size});
}

static void measure(void *context)
{
    struct copy *copy = context;
    copy->size = strlen(copy->from);
}

char *guest_string(uint64_t address)
{
    struct copy copy = {.from = (const void *)address};
    if (!guest_try(thread_current(), measure, &copy))
        return NULL;
    char *text = xcalloc(copy.size + 1, 1);
    if (guest_read(text, address, copy.size))
        return text;
    free(text);
    return NULL;
}
