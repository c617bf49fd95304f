// Processes that the program spawns run under mpigrind too: at the root, each command becomes
//
//     mpigrind --as-spawned OPTION... -- COMMAND ARGUMENT...
//
// The wrappers may then add a search path to the first option: see mpi-wrappers/spawn.c.
#include <stdlib.h>
#include <string.h>

#include "runtime/core/space.h"
#include "runtime/tools/mpi/calls.h"
#include "runtime/tools/mpi/handles.h"

typedef VECTOR(uint64_t) address_list;

// The new words, in guest memory. They are the same for every call, and are never freed.
static uint64_t launcher;
static address_list prefix;

static uint64_t copy_to_guest(const void *bytes, size_t size)
{
    uint64_t address = space_allocate(align_up(size, process.page_size));
    if (!address || !guest_write(address, bytes, size))
        fatal("out of memory");
    return address;
}

static void add_to_prefix(const char *word)
{
    *VECTOR_PUSH(&prefix) = copy_to_guest(word, strlen(word) + 1);
}

static void make_prefix(void)
{
    char *path = xasprintf("%s/../../bin/mpigrind", process.parts_folder);
    launcher = copy_to_guest(path, strlen(path) + 1);
    free(path);
    add_to_prefix(AS_SPAWNED_OPTION);
    for (char **word = process.option_words; *word && strcmp(*word, "--") != 0; word++)
        add_to_prefix(*word);
    add_to_prefix("--");
}

// Appends one command's new argv. False if the program's is unreadable.
static bool add_argv(address_list *words, uint64_t command, uint64_t argv)
{
    for (size_t i = 0; i < prefix.count; i++)
        *VECTOR_PUSH(words) = prefix.items[i];
    for (uint64_t word = command; word; argv += sizeof word) {
        *VECTOR_PUSH(words) = word;
        if (!argv)
            break;
        if (!guest_read(&word, argv, sizeof word))
            return false;
    }
    *VECTOR_PUSH(words) = 0;
    return command != 0;
}

// Fills `words` with the new commands, then the offsets of their argvs in it, then those argvs.
static bool add_argvs(address_list *words, const struct mpi_call *call, size_t count)
{
    words->items = vector_reserve(NULL, 2 * count, &words->capacity, sizeof(uint64_t));
    words->count = 2 * count;
    for (size_t i = 0; i < count; i++) {
        uint64_t command = call_argument(call, ARG_COMMAND), argv = call_argument(call, ARG_ARGV);
        if (call_has(call, ARG_LENGTH) && !(guest_read(&command, command + i * sizeof command, sizeof command) &&
                                            (!argv || guest_read(&argv, argv + i * sizeof argv, sizeof argv))))
            return false;
        words->items[i] = launcher;
        words->items[count + i] = words->count * sizeof(uint64_t);
        if (!add_argv(words, command, argv))
            return false;
    }
    return true;
}

void spawn_begin(struct mpi_frame *frame)
{
    mpi.has_outside_peers = true;
    struct mpi_call *call = frame->call;
    const struct comm *comm = handle_argument(HANDLE_COMM, call, ARG_COMM);
    bool is_multiple = call_has(call, ARG_LENGTH);
    int64_t count = is_multiple ? call_argument(call, ARG_LENGTH) : 1;
    if (!comm || comm->rank != call_argument(call, ARG_ROOT) || count <= 0 || !process.options.out_dir)
        return;
    if (!launcher)
        make_prefix();

    address_list words = {0};
    uint64_t size = add_argvs(&words, call, count) ? align_up(words.count * sizeof(uint64_t), process.page_size) : 0;
    uint64_t address = size ? space_allocate(size) : 0;
    if (address) {
        for (int64_t i = 0; i < count; i++)
            words.items[count + i] += address;
        guest_write(address, words.items, words.count * sizeof(uint64_t));
        frame->scratch = address;
        frame->scratch_size = size;
        call->arguments[call->function->position[ARG_COMMAND]] = (int64_t)(is_multiple ? address : launcher);
        call->arguments[call->function->position[ARG_ARGV]] =
            (int64_t)(is_multiple ? address + count * sizeof(uint64_t) : words.items[count]);
    }
    free(words.items);
}

void spawn_end(struct mpi_frame *frame)
{
    if (frame->scratch)
        space_release(frame->scratch, frame->scratch_size);
}
