// The monitor commands that search for leaks and explain what they found.
#include <stdlib.h>
#include <string.h>

#include "runtime/findings/output.h"
#include "runtime/tools/definedness/definedness.h"
#include "runtime/tools/memcheck/checker.h"
#include "runtime/tools/memcheck/commands.h"
#include "runtime/tools/memcheck/leaks.h"

// In the order of enum heuristic, after its first.
#define HEURISTICS "length64 newarray stdstring multipleinheritance"

// Reads a list such as "a,b". `choices` starts with "none all", and each of the others has a bit.
static bool read_set(struct command_line *line, const char *choices, unsigned *set)
{
    char *list = monitor_word(line);
    *set = 0;
    do {
        int choice = monitor_choice(strsep(&list, ","), choices);
        if (choice < 0)
            return false;
        *set |= choice == 0 ? 0 : choice == 1 ? UINT32_MAX : 1U << (choice - 2);
    } while (list);
    return true;
}

static bool read_heuristics(struct command_line *line, unsigned *heuristics)
{
    bool is_read = read_set(line, "none all " HEURISTICS, heuristics);
    *heuristics <<= HEURISTIC_LENGTH;
    return is_read;
}

static bool read_leak_word(struct command_line *line, const char *word, struct leak_query *query)
{
    enum { FULL = DELTA_NEW + 1, SUMMARY, KINDS, REACHABLE, POSSIBLE, DEFINITE, WITH_HEURISTICS, UNLIMITED, LIMITED };
    int choice = monitor_choice(word, "any increased changed new full summary kinds reachable possibleleak "
                                      "definiteleak heuristics unlimited limited");
    switch (choice) {
    case -1:
        return false;
    case FULL:
    case SUMMARY:
        query->is_full = choice == FULL;
        return true;
    case KINDS:
        return read_set(line, "none all definite indirect possible reachable", &query->kinds);
    case REACHABLE:
        query->kinds = UINT32_MAX;
        return true;
    case POSSIBLE:
    case DEFINITE:
        query->kinds = LEAKS_DEFINITE | (choice == POSSIBLE ? LEAKS_POSSIBLE : 0);
        return true;
    case WITH_HEURISTICS:
        return read_heuristics(line, &query->heuristics);
    case UNLIMITED:
        query->most_records = UINT64_MAX;
        return true;
    case LIMITED:
        return monitor_number(monitor_word(line), &query->most_records);
    default:
        query->delta = choice;
        return true;
    }
}

bool monitor_leak_check(struct command_line *line)
{
    struct leak_query query = {.is_full = true,
                               .delta = DELTA_INCREASED,
                               .kinds = LEAKS_DEFINITE | LEAKS_POSSIBLE,
                               .heuristics = ALL_HEURISTICS,
                               .most_records = UINT64_MAX};
    for (const char *word; (word = monitor_word(line));)
        if (!read_leak_word(line, word, &query))
            return false;
    leak_search(line->thread, query);
    return true;
}

// ---- block_list

struct listing {
    leak_nodes nodes;
    struct {
        uint32_t first_child, next_sibling; // as `holder` is
    } * links;
    uint64_t room;       // for more blocks
    unsigned heuristics; // if not 0, only blocks that one of these found are listed
};

static void log_node(const struct leak_node *node, unsigned depth)
{
    enum { DEEPEST_INDENT = 20 };
    const char *name = HEURISTICS;
    for (unsigned skipped = HEURISTIC_LENGTH; skipped < node->heuristic; skipped++)
        name += strcspn(name, " ") + 1;
    if (depth)
        log_line("%*s0x%lX[%lu] indirect loss record %zu", (int)(2 * min_u64(depth, DEEPEST_INDENT)), "", node->start,
                 (uint64_t)node->size, leak_record_of(node));
    else if (node->heuristic)
        log_line("0x%lX[%lu] (found via heuristic %.*s)", node->start, (uint64_t)node->size, (int)strcspn(name, " "),
                 name);
    else
        log_line("0x%lX[%lu]", node->start, (uint64_t)node->size);
}

// A lost list is as deep as it is long, so this does not recurse.
static void list_tree(struct listing *listing, uint32_t root)
{
    unsigned depth = 0;
    for (uint32_t at = root; listing->room; listing->room--) {
        log_node(&listing->nodes.items[at - 1], depth);
        if (listing->links[at].first_child) {
            at = listing->links[at].first_child;
            depth++;
            continue;
        }
        for (; at != root && !listing->links[at].next_sibling; depth--)
            at = listing->nodes.items[at - 1].holder;
        if (at == root) {
            listing->room--;
            return;
        }
        at = listing->links[at].next_sibling;
    }
}

static void list_record(struct listing *listing, size_t record)
{
    bool is_begun = false;
    for (uint32_t i = 0; i < listing->nodes.count && listing->room; i++) {
        const struct leak_node *node = &listing->nodes.items[i];
        if (leak_record_of(node) != record || (listing->heuristics && !(listing->heuristics >> node->heuristic & 1)))
            continue;
        if (!is_begun)
            leak_log_record(record);
        is_begun = true;
        list_tree(listing, i + 1);
    }
}

static bool read_records(struct command_line *line, uint64_t *first, uint64_t *last)
{
    char *word = monitor_word(line), *dots = word ? strstr(word, "..") : NULL;
    if (dots)
        *dots = 0;
    if (!monitor_number(word, first) || !monitor_number(dots ? dots + 2 : word, last))
        return false;
    if (*first && *first <= *last && *first <= leak_record_count())
        return true;
    log_line("no such loss record: the last leak_check found %zu", leak_record_count());
    return false;
}

bool monitor_block_list(struct command_line *line)
{
    enum { UNLIMITED, LIMITED, WITH_HEURISTICS };
    struct listing listing = {.nodes = leak_last_nodes(), .room = UINT64_MAX};
    uint64_t first, last;
    if (!read_records(line, &first, &last))
        return false;
    for (const char *word; (word = monitor_word(line));) {
        int choice = monitor_choice(word, "unlimited limited heuristics");
        if (choice < 0 || (choice == LIMITED && !monitor_number(monitor_word(line), &listing.room)) ||
            (choice == WITH_HEURISTICS && !read_heuristics(line, &listing.heuristics)))
            return false;
    }
    listing.links = xcalloc(listing.nodes.count + 1, sizeof *listing.links);
    for (uint32_t at = listing.nodes.count; at; at--) {
        uint32_t holder = listing.nodes.items[at - 1].holder;
        listing.links[at].next_sibling = listing.links[holder].first_child;
        listing.links[holder].first_child = at;
    }
    for (uint64_t record = first; record <= min_u64(last, leak_record_count()); record++)
        list_record(&listing, record);
    free(listing.links);
    return true;
}

// ---- who_points_at

static void log_pointer(const char *place, uint64_t pointer, uint64_t start)
{
    if (pointer == start)
        log_line("%s points at 0x%lx", place, start);
    else
        log_line("%s interior points at %lu bytes inside 0x%lx", place, pointer - start, start);
}

static void log_holder(uint64_t holder, uint64_t pointer, void *start)
{
    char place[32];
    snprintf(place, sizeof place, "*0x%lx", holder);
    log_pointer(place, pointer, *(const uint64_t *)start);
    describe_in_log(holder, 0);
}

bool monitor_who_points_at(struct command_line *line)
{
    uint64_t start, size;
    if (!monitor_range(line, &start, &size))
        return false;
    if (size == 1)
        log_line("Searching for pointers to 0x%lx", start);
    else
        log_line("Searching for pointers pointing in %lu bytes from 0x%lx", size, start);
    leak_find_pointers(line->thread, start, size, log_holder, &start);
    for (const struct thread *thread = world_threads(); thread; thread = thread->next)
        for (unsigned gpr = 0; gpr < ARCH_GPR_COUNT; gpr++) {
            char place[48];
            snprintf(place, sizeof place, "tid %u register %u", thread->number, gpr);
            if (thread->registers.gpr[gpr] - start < size && !definedness_of_gpr(thread, gpr, NULL))
                log_pointer(place, thread->registers.gpr[gpr], start);
        }
    return true;
}
