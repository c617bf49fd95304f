// Sums the scanned blocks into loss records, one for each allocation stack and kind, and reports them with the
// summaries. The world is stopped throughout, which also guards what is kept from one check to the next.
#include <stdio.h>
#include <stdlib.h>

#include "common/containers/map.h"
#include "runtime/findings/finding.h"
#include "runtime/findings/output.h"
#include "runtime/tools/memcheck/grouped.h"
#include "runtime/tools/memcheck/leaks.h"

struct loss {
    uint64_t bytes, indirect_bytes, blocks;
};

struct loss_record {
    stack_id stack;
    enum reach reach;
    struct loss now, before;
    bool is_shown;
    bool is_counted; // as an error, though it is not shown
};

struct amount_text {
    char text[64];
};

static const char *const reach_names[] = {"definitely lost", "indirectly lost", "possibly lost", "still reachable"};

static VECTOR(struct loss_record) records;
static struct map record_numbers; // from 1, by record_key()
static leak_nodes nodes;
static bool is_scanned_ahead;
static struct leak_summary last_summary;

static uint64_t total(struct loss loss)
{
    return loss.bytes + loss.indirect_bytes;
}

static uint64_t record_key(stack_id stack, enum reach reach)
{
    return (uint64_t)stack * REACH_COUNT + reach;
}

static int compare_records(const void *left, const void *right)
{
    const struct loss_record *a = left, *b = right;
    if (total(a->now) != total(b->now))
        return total(a->now) > total(b->now) ? 1 : -1;
    return record_key(a->stack, a->reach) > record_key(b->stack, b->reach) ? 1 : -1;
}

static unsigned chosen_heuristics(void)
{
    return (unsigned)process.options.leak_heuristics << HEURISTIC_LENGTH;
}

// The stack of the record that has the blocks from `stack`: the first one seen that agrees with it as far as
// --leak-resolution looks.
static stack_id stack_of_record(stack_id stack)
{
    static const size_t frames_compared[] = {[LEAK_RESOLUTION_LOW] = 2, [LEAK_RESOLUTION_MEDIUM] = 4};
    static struct map first_stacks;
    if (!stack || !options_keep_allocation_stacks(&process.options))
        return 0;
    if (process.options.leak_resolution == LEAK_RESOLUTION_HIGH)
        return stack;
    size_t depth;
    const code_ref *frames = call_stack_frames(stack, &depth);
    uint64_t key =
        hash_bytes(frames, min_u64(depth, frames_compared[process.options.leak_resolution]) * sizeof *frames);
    if (!map_get(&first_stacks, key))
        map_put(&first_stacks, key, stack);
    return map_get(&first_stacks, key);
}

void leak_scan_ahead(struct thread *thread)
{
    world_stop();
    free(nodes.items);
    nodes = leak_scan(thread, chosen_heuristics());
    is_scanned_ahead = true;
    world_resume();
}

// A root is in no record.
static void leave_out_freed_nodes(void)
{
    struct heap_block block;
    for (struct leak_node *node = nodes.items; node < nodes.items + nodes.count; node++)
        if (!node->is_custom && (!heap_find(node->start, &block) || block.is_library))
            node->is_root = true;
}

// A record that has become empty stays for one more check, to show the change.
static void update_records(struct thread *thread, unsigned heuristics)
{
    map_clear(&record_numbers);
    size_t kept = 0;
    for (size_t i = 0; i < records.count; i++) {
        struct loss_record old = records.items[i];
        if (!old.now.blocks)
            continue;
        records.items[kept++] = (struct loss_record){old.stack, old.reach, .before = old.now};
        map_put(&record_numbers, record_key(old.stack, old.reach), kept);
    }
    records.count = kept;
    if (is_scanned_ahead) {
        leave_out_freed_nodes();
    } else {
        free(nodes.items);
        nodes = leak_scan(thread, heuristics);
    }
    for (size_t i = 0; i < nodes.count; i++) {
        const struct leak_node *node = &nodes.items[i];
        if (node->is_root)
            continue;
        uint64_t key = record_key(stack_of_record(node->allocated), node->reach);
        if (!map_get(&record_numbers, key)) {
            *VECTOR_PUSH(&records) =
                (struct loss_record){.stack = stack_of_record(node->allocated), .reach = node->reach};
            map_put(&record_numbers, key, records.count);
        }
        struct loss *loss = &records.items[map_get(&record_numbers, key) - 1].now;
        loss->bytes += node->size;
        loss->indirect_bytes += node->indirect_bytes;
        loss->blocks++;
    }
    if (records.count)
        qsort(records.items, records.count, sizeof *records.items, compare_records);
    for (size_t i = 0; i < records.count; i++)
        map_put(&record_numbers, record_key(records.items[i].stack, records.items[i].reach), i + 1);
}

static struct amount_text amount(uint64_t now, uint64_t before, enum leak_delta delta)
{
    struct amount_text result;
    if (delta == DELTA_ANY)
        snprintf(result.text, sizeof result.text, "%s", grouped(now).text);
    else
        snprintf(result.text, sizeof result.text, "%s (%c%s)", grouped(now).text, now < before ? '-' : '+',
                 grouped(now < before ? before - now : now - before).text);
    return result;
}

static bool has_delta(const struct loss_record *record, enum leak_delta delta)
{
    struct loss now = record->now, before = record->before;
    if (delta == DELTA_INCREASED)
        return total(now) > total(before) || now.blocks > before.blocks;
    if (delta == DELTA_CHANGED)
        return total(now) != total(before) || now.blocks != before.blocks;
    return now.blocks && (delta == DELTA_ANY || !before.blocks);
}

static struct finding finding_of(const struct loss_record *record)
{
    bool is_error = options_leak_errors(&process.options) & 1 << record->reach && record->now.blocks;
    return (struct finding){.kind = FINDING_LEAK_DEFINITE + record->reach,
                            .severity = is_error ? SEVERITY_ERROR : SEVERITY_WARNING,
                            .stack = record->stack,
                            .leaked_bytes = total(record->now),
                            .leaked_blocks = record->now.blocks};
}

// The caller frees it.
static char *headline_of(size_t index, enum leak_delta delta)
{
    const struct loss_record *record = &records.items[index];
    struct loss now = record->now, before = record->before;
    char parts[160] = "";
    if (now.indirect_bytes)
        snprintf(parts, sizeof parts, " (%s direct, %s indirect)", amount(now.bytes, before.bytes, delta).text,
                 amount(now.indirect_bytes, before.indirect_bytes, delta).text);
    return xasprintf(
        "%s%s bytes in %s blocks are %s in %sloss record %s of %s", amount(total(now), total(before), delta).text,
        parts, amount(now.blocks, before.blocks, delta).text, reach_names[record->reach],
        delta != DELTA_ANY && !before.blocks ? "new " : "", grouped(index + 1).text, grouped(records.count).text);
}

static void log_record(size_t index, enum leak_delta delta)
{
    char *headline = headline_of(index, delta);
    log_line("%s", headline);
    log_stack(records.items[index].stack);
    free(headline);
}

static void report_record(struct thread *thread, size_t index, enum leak_delta delta)
{
    struct finding finding = finding_of(&records.items[index]);
    char *headline = headline_of(index, delta);
    finding.headline = headline;
    finding.is_unlogged = !records.items[index].is_shown;
    finding_report(thread, &finding);
    free(headline);
}

// Sums the records, and marks those to show.
static struct leak_summary judge_records(struct leak_query query)
{
    struct leak_summary summary = {0};
    for (size_t i = records.count; i--;) {
        struct loss_record *record = &records.items[i];
        struct finding finding = finding_of(record);
        bool is_suppressed = finding_is_suppressed(&finding);
        struct leak_amount *sum = is_suppressed ? &summary.suppressed : &summary.by_reach[record->reach];
        sum->bytes += record->now.bytes;
        sum->blocks += record->now.blocks;
        record->is_shown = query.is_full && query.most_records && !is_suppressed && query.kinds >> record->reach & 1 &&
                           has_delta(record, query.delta);
        record->is_counted =
            query.is_full && !is_suppressed && finding.severity == SEVERITY_ERROR && has_delta(record, query.delta);
        query.most_records -= record->is_shown;
    }
    return summary;
}

static void log_amount(const char *name, struct leak_amount now, struct leak_amount before, enum leak_delta delta)
{
    log_line("%18s: %s bytes in %s blocks", name, amount(now.bytes, before.bytes, delta).text,
             amount(now.blocks, before.blocks, delta).text);
}

static void log_summary(const struct leak_summary *summary, struct leak_query query)
{
    bool some_are_hidden = false;
    if (!records.count) {
        log_line("All heap blocks were freed -- no leaks are possible");
        log_blank_line();
        return;
    }
    log_line("LEAK SUMMARY:");
    for (unsigned reach = 0; reach < REACH_COUNT; reach++) {
        log_amount(reach_names[reach], summary->by_reach[reach], last_summary.by_reach[reach], query.delta);
        some_are_hidden |= summary->by_reach[reach].blocks && !(query.is_full && query.kinds >> reach & 1);
    }
    log_amount("suppressed", summary->suppressed, last_summary.suppressed, query.delta);
    if (some_are_hidden)
        log_line("To see every block, %s", query.reports ? "rerun with: --leak-check=full --show-leak-kinds=all"
                                                         : "use: leak_check full reachable any");
    log_blank_line();
}

void leak_search(struct thread *thread, struct leak_query query)
{
    world_stop();
    update_records(thread, query.heuristics);
    struct leak_summary summary = judge_records(query);
    for (size_t i = 0; i < records.count; i++) {
        if ((records.items[i].is_shown || records.items[i].is_counted) && query.reports) {
            report_record(thread, i, query.delta);
        } else if (records.items[i].is_shown) {
            log_record(i, query.delta);
            log_blank_line();
        }
    }
    if (!process.options.quiet || !query.reports)
        log_summary(&summary, query);
    last_summary = summary;
    world_resume();
}

void leak_check(struct thread *thread, bool is_full, enum leak_delta delta)
{
    leak_search(thread, (struct leak_query){.is_full = is_full,
                                            .reports = true,
                                            .delta = delta,
                                            .kinds = options_leaks_shown(&process.options),
                                            .heuristics = chosen_heuristics(),
                                            .most_records = UINT64_MAX});
}

void leak_check_at_exit(struct thread *thread)
{
    if (!process.options.quiet) {
        struct heap_totals totals = heap_totals();
        log_line("HEAP SUMMARY:");
        log_line("    in use at exit: %s bytes in %s blocks", grouped(totals.bytes_allocated - totals.bytes_freed).text,
                 grouped(totals.allocations - totals.frees).text);
        log_line("  total heap usage: %s allocs, %s frees, %s bytes allocated", grouped(totals.allocations).text,
                 grouped(totals.frees).text, grouped(totals.bytes_allocated).text);
        log_blank_line();
    }
    if (process.options.leak_check != LEAK_CHECK_NO)
        leak_check(thread, process.options.leak_check == LEAK_CHECK_FULL, DELTA_ANY);
}

struct leak_summary leak_last_summary(void)
{
    return last_summary;
}

leak_nodes leak_last_nodes(void)
{
    return nodes;
}

size_t leak_record_count(void)
{
    return records.count;
}

size_t leak_record_of(const struct leak_node *node)
{
    return node->is_root ? 0 : map_get(&record_numbers, record_key(stack_of_record(node->allocated), node->reach));
}

void leak_log_record(size_t record)
{
    log_record(record - 1, DELTA_ANY);
}
