// Sums the scanned blocks into loss records, one for each allocation stack and kind, and reports them with the
// summaries. The world is stopped throughout, which also guards what is kept from one check to the next.
#include <stdio.h>
#include <stdlib.h>

#include "common/map.h"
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
};

struct amount_text {
    char text[64];
};

static const char *const reach_names[] = {"definitely lost", "indirectly lost", "possibly lost", "still reachable"};

static VECTOR(struct loss_record) records;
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

// A record that has become empty stays for one more check, to show the change.
static void update_records(struct thread *thread)
{
    struct map places = {0}; // 1 + the index of each record
    size_t kept = 0;
    for (size_t i = 0; i < records.count; i++) {
        struct loss_record old = records.items[i];
        if (!old.now.blocks)
            continue;
        records.items[kept++] = (struct loss_record){old.stack, old.reach, .before = old.now};
        map_put(&places, record_key(old.stack, old.reach), kept);
    }
    records.count = kept;
    leak_nodes nodes = leak_scan(thread);
    for (size_t i = 0; i < nodes.count; i++) {
        const struct leak_node *node = &nodes.items[i];
        if (node->is_library)
            continue;
        uint64_t key = record_key(node->allocated, node->reach);
        if (!map_get(&places, key)) {
            *VECTOR_PUSH(&records) = (struct loss_record){.stack = node->allocated, .reach = node->reach};
            map_put(&places, key, records.count);
        }
        struct loss *loss = &records.items[map_get(&places, key) - 1].now;
        loss->bytes += node->size;
        loss->indirect_bytes += node->indirect_bytes;
        loss->blocks++;
    }
    free(nodes.items);
    map_clear(&places);
    if (records.count)
        qsort(records.items, records.count, sizeof *records.items, compare_records);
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

static bool is_shown(const struct loss_record *record, enum leak_delta delta)
{
    struct loss now = record->now, before = record->before;
    if (!(process.options.show_leak_kinds & 1 << record->reach))
        return false;
    if (delta == DELTA_INCREASED)
        return total(now) > total(before) || now.blocks > before.blocks;
    if (delta == DELTA_CHANGED)
        return total(now) != total(before) || now.blocks != before.blocks;
    return now.blocks && (delta == DELTA_ANY || !before.blocks);
}

static void report_record(struct thread *thread, struct finding finding, size_t index, enum leak_delta delta)
{
    const struct loss_record *record = &records.items[index];
    struct loss now = record->now, before = record->before;
    char parts[160] = "", headline[400];
    if (now.indirect_bytes)
        snprintf(parts, sizeof parts, " (%s direct, %s indirect)", amount(now.bytes, before.bytes, delta).text,
                 amount(now.indirect_bytes, before.indirect_bytes, delta).text);
    snprintf(headline, sizeof headline, "%s%s bytes in %s blocks are %s in loss record %s of %s",
             amount(total(now), total(before), delta).text, parts, amount(now.blocks, before.blocks, delta).text,
             reach_names[record->reach], grouped(index + 1).text, grouped(records.count).text);
    finding.headline = headline;
    finding_report(thread, &finding);
}

static struct leak_summary report_records(struct thread *thread, bool is_full, enum leak_delta delta)
{
    struct leak_summary summary = {0};
    for (size_t i = 0; i < records.count; i++) {
        const struct loss_record *record = &records.items[i];
        bool is_error = process.options.errors_for_leak_kinds & 1 << record->reach && record->now.blocks;
        struct finding finding = {.kind = FINDING_LEAK_DEFINITE + record->reach,
                                  .severity = is_error ? SEVERITY_ERROR : SEVERITY_WARNING,
                                  .stack = record->stack,
                                  .leaked_bytes = total(record->now),
                                  .leaked_blocks = record->now.blocks};
        bool is_suppressed = finding_is_suppressed(&finding);
        struct leak_amount *sum = is_suppressed ? &summary.suppressed : &summary.by_reach[record->reach];
        sum->bytes += record->now.bytes;
        sum->blocks += record->now.blocks;
        if (is_full && !is_suppressed && is_shown(record, delta))
            report_record(thread, finding, i, delta);
    }
    return summary;
}

static void log_amount(const char *name, struct leak_amount now, struct leak_amount before, enum leak_delta delta)
{
    log_line("%18s: %s bytes in %s blocks", name, amount(now.bytes, before.bytes, delta).text,
             amount(now.blocks, before.blocks, delta).text);
}

static void log_summary(const struct leak_summary *summary, bool is_full, enum leak_delta delta)
{
    bool some_are_hidden = false;
    if (!records.count) {
        log_line("All heap blocks were freed -- no leaks are possible");
        log_blank_line();
        return;
    }
    log_line("LEAK SUMMARY:");
    for (unsigned reach = 0; reach < REACH_COUNT; reach++) {
        log_amount(reach_names[reach], summary->by_reach[reach], last_summary.by_reach[reach], delta);
        some_are_hidden |=
            summary->by_reach[reach].blocks && !(is_full && process.options.show_leak_kinds & 1 << reach);
    }
    log_amount("suppressed", summary->suppressed, last_summary.suppressed, delta);
    if (some_are_hidden)
        log_line("To see every block, rerun with: --leak-check=full --show-leak-kinds=all");
    log_blank_line();
}

void leak_check(struct thread *thread, bool is_full, enum leak_delta delta)
{
    world_stop();
    update_records(thread);
    struct leak_summary summary = report_records(thread, is_full, delta);
    if (!process.options.quiet)
        log_summary(&summary, is_full, delta);
    last_summary = summary;
    world_resume();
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
