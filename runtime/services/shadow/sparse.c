// Changing and walking a sparse array. Once a table or a leaf exists it stays, so readers need no lock.
#include "runtime/services/shadow/sparse.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/core/port.h"

enum {
    LEAF_SIZE = SPARSE_LEAF_SIZE,
    DIRECTORY_ENTRIES = (1ULL << 32) / LEAF_SIZE,
    DIRECTORY_SIZE = DIRECTORY_ENTRIES * sizeof(uint64_t)
};

static void *map_table(long size)
{
    long table = raw_syscall(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (table < 0) {
        static const char message[] = "mpigrind: out of memory for the memory checker's tables\n";
        raw_syscall(SYS_write, STDERR_FILENO, (long)message, sizeof message - 1, 0, 0, 0);
        raw_syscall(SYS_exit_group, EXIT_OWN_FAILURE, 0, 0, 0, 0, 0);
    }
    return (void *)table;
}

static void unmap_table(void *table, long size)
{
    raw_syscall(SYS_munmap, (long)table, size, 0, 0, 0, 0);
}

static uint64_t *entry_place(struct sparse *array, uint64_t offset)
{
    uint64_t **place = &array->directories[offset >> 32];
    uint64_t *directory = __atomic_load_n(place, __ATOMIC_ACQUIRE);
    if (UNLIKELY(!directory)) {
        uint64_t *made = map_table(DIRECTORY_SIZE);
        if (__atomic_compare_exchange_n(place, &directory, made, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
            directory = made;
        else
            unmap_table(made, DIRECTORY_SIZE);
    }
    return &directory[offset / LEAF_SIZE % DIRECTORY_ENTRIES];
}

static void fill_words(uint32_t *words, uint64_t size, uint32_t word)
{
    for (uint64_t i = 0; i < size / sizeof word; i++)
        words[i] = word;
}

uint8_t *sparse_byte(struct sparse *array, uint64_t offset)
{
    uint64_t *place = entry_place(array, offset);
    uint64_t entry = __atomic_load_n(place, __ATOMIC_ACQUIRE);
    while (UNLIKELY(!sparse_is_leaf(entry))) {
        uint32_t *leaf = map_table(LEAF_SIZE);
        if (entry >> 32)
            fill_words(leaf, LEAF_SIZE, entry >> 32);
        if (__atomic_compare_exchange_n(place, &entry, (uint64_t)leaf, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
            entry = (uint64_t)leaf;
        else
            unmap_table(leaf, LEAF_SIZE);
    }
    return (uint8_t *)entry + offset % LEAF_SIZE;
}

void sparse_set_word(struct sparse *array, uint64_t offset, uint32_t word)
{
    if (sparse_word(array, offset) != word)
        *(uint32_t *)sparse_byte(array, offset) = word;
}

void sparse_fill(struct sparse *array, uint64_t start, uint64_t end, uint32_t word)
{
    for (uint64_t stop; start < end; start = stop) {
        stop = min_u64(end, align_down(start, LEAF_SIZE) + LEAF_SIZE);
        uint64_t entry = sparse_entry(array, start);
        if (!sparse_is_leaf(entry) && entry >> 32 == word)
            continue;
        if (!sparse_is_leaf(entry) && stop - start == LEAF_SIZE &&
            __atomic_compare_exchange_n(entry_place(array, start), &entry, (uint64_t)word << 32 | 1, false,
                                        __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
            continue;
        fill_words((uint32_t *)sparse_byte(array, start), stop - start, word);
    }
}

uint64_t sparse_run_end(const struct sparse *array, uint64_t start, uint64_t end)
{
    uint32_t word = sparse_word(array, start);
    while (start < end) {
        uint64_t entry = sparse_entry(array, start);
        uint64_t stop = min_u64(end, align_down(start, LEAF_SIZE) + LEAF_SIZE);
        if (sparse_is_leaf(entry)) {
            for (; start < stop; start += sizeof word)
                if (*(const uint32_t *)(entry + start % LEAF_SIZE) != word)
                    return start;
        } else if (entry >> 32 != word) {
            return start;
        } else if (!array->directories[start >> 32]) {
            stop = align_down(start, 1ULL << 32) + (1ULL << 32);
        }
        start = stop;
    }
    return end;
}
