// The code behind a routine's failed probes. Under a usual model it does what hierarchy_access() would for a plain
// miss in D1, with the geometry built in. It leaves anything else to that function, before it has changed a count.
#include "runtime/tools/cache/amd64/emit_routine.h"

enum { LINE = RAX, ADDRESS = RDX, ACCESS = RSI, INDEX = R8, PAGE = R11 }; // INDEX is a slot's number times 8
enum { WORD = sizeof(uint64_t), MOST_WAYS = 32 };

#define IN_ACCESS(field) memory_at(ACCESS, offsetof(struct planned_access, field))
#define IN_PAGE(field) memory_at(PAGE, offsetof(struct known_page, field))

struct miss_emitter {
    struct area *code;
    const struct cache_thread *cache;
    const uint8_t *in_c, *way_offsets;
};

// Its first argument is the simulator, and the rest are in place.
static void emit_call_in_run(struct area *code, uint64_t function)
{
    emit_store(code, 8, IN_CACHE(now), NOW);
    emit_store(code, 8, IN_CACHE(running), PLAN);
    emit_move(code, RDI, CACHE);
    emit_lea(code, 8, RSP, memory_at(RSP, -WORD));
    emit_move_constant(code, RAX, function);
    emit_store(code, 8, memory_at(RSP, 0), RAX);
    emit_call_through(code, memory_at(RSP, 0));
    emit_lea(code, 8, RSP, memory_at(RSP, WORD));
}

const uint8_t *emit_unsettled_fetch(struct area *code)
{
    const uint8_t *entry = code->at;
    emit_move(code, RSI, PLAN);
    emit_call_in_run(code, (uint64_t)hierarchy_fetch);
    emit_ret(code);
    return entry;
}

static void emit_call_to_c(struct area *code, const struct cache_thread *cache)
{
    emit_call_in_run(code, (uint64_t)hierarchy_access);
    emit_arithmetic(code, OP_CMP, 8, PLAN, IN_CACHE(running));
    uint8_t *is_interrupted = emit_skip_if(code, IF_NOT_EQUAL);
    emit_ret(code);
    emit_land(code, is_interrupted);
    emit_lea(code, 8, RSP, memory_at(RSP, WORD));
    emit_jump(code, cache->way_out);
}

static void emit_give_up_if(const struct miss_emitter *emitter, int reg, enum condition condition, struct memory other)
{
    emit_align_jump(emitter->code, 4 + JUMP_IF_SIZE);
    emit_arithmetic(emitter->code, OP_CMP, 8, reg, other);
    emit_jump_if(emitter->code, condition, emitter->in_c);
}

static void emit_low_bits(struct area *code, int to, int from, uint64_t count)
{
    emit_move(code, to, from);
    emit_arithmetic_register(code, OP_AND, 4, to, (int32_t)count - 1);
}

static void emit_time(struct area *code, int reg, bool is_second_line)
{
    emit_load(code, 4, reg, IN_ACCESS(position));
    emit_lea(code, 8, reg, memory_indexed(reg, NOW, 1, is_second_line));
}

// The line's list in LL, at `to`.
static void emit_list(struct area *code, int to, int line)
{
    emit_low_bits(code, to, line, PAGE_LINES);
    emit_shift(code, OP_SHL, 4, to, 2);
    emit_arithmetic(code, OP_ADD, 8, to, IN_PAGE(in_ll.lists));
}

// Leaves INDEX at the line's set.
static void emit_absence_test(const struct miss_emitter *emitter)
{
    const struct level_shape *d1 = &emitter->cache->d1.shape;
    emit_low_bits(emitter->code, INDEX, LINE, d1->sets);
    emit_multiply(emitter->code, INDEX, (int32_t)(d1->ways * WORD));
    emit_move(emitter->code, RDI, INDEX);
    emit_arithmetic(emitter->code, OP_ADD, 8, RDI, IN_CACHE(d1.lines));
    for (int64_t way = 0; way < (int64_t)d1->ways; way++)
        emit_give_up_if(emitter, LINE, IF_EQUAL, memory_at(RDI, way * WORD));
}

static void emit_page_test(const struct miss_emitter *emitter)
{
    struct area *code = emitter->code;
    emit_move(code, RDI, LINE);
    emit_shift(code, OP_SHR, 8, RDI, DATA_PAGE_BITS - USUAL_LINE_BITS);
    emit_low_bits(code, PAGE, RDI, KNOWN_PAGES);
    emit_multiply(code, PAGE, sizeof(struct known_page));
    emit_arithmetic(code, OP_ADD, 8, PAGE, IN_CACHE(pages));
    emit_give_up_if(emitter, RDI, IF_NOT_EQUAL, IN_PAGE(whole_number));
    emit_load(code, 8, RDI, IN_PAGE(stamp.place));
    emit_load(code, 8, RDI, memory_at(RDI, 0));
    emit_give_up_if(emitter, RDI, IF_NOT_EQUAL, IN_PAGE(stamp.value));
}

// Moves INDEX on to the oldest slot of the set, which is also left in SLOT.
static void emit_victim(const struct miss_emitter *emitter)
{
    struct area *code = emitter->code;
    const unsigned scale = sizeof(struct cache_slot) / WORD;
    emit_load(code, 8, R10, IN_CACHE(d1.slots));
    emit_lea(code, 8, SLOT, memory_indexed(R10, INDEX, scale, 0));
    emit_load(code, 8, RDI, IN_SLOT(used));
    emit_move_constant(code, R9, 0);
    for (int64_t way = 1; way < (int64_t)emitter->cache->d1.shape.ways; way++) {
        struct memory used = memory_plus(IN_SLOT(used), way * (int64_t)sizeof(struct cache_slot));
        emit_arithmetic(code, OP_CMP, 8, RDI, used);
        emit_load_if(code, IF_NOT_BELOW, RDI, used);
        emit_load_if(code, IF_NOT_BELOW, R9, variable(emitter->way_offsets + way * WORD));
    }
    emit_lea(code, 8, INDEX, memory_indexed(INDEX, R9, 1, 0));
    emit_lea(code, 8, SLOT, memory_indexed(R10, INDEX, scale, 0));

    emit_load(code, 8, RDI, IN_CACHE(d1.watches));
    emit_load(code, 8, RDI, memory_indexed(RDI, INDEX, 1, 0));
    emit_test_self(code, RDI);
    emit_jump_if(code, IF_NOT_EQUAL, emitter->in_c);
    emit_test_constant(code, 1, memory_plus(IN_SLOT(base), 7), SLOT_SHARED >> 56);
    emit_jump_if(code, IF_NOT_EQUAL, emitter->in_c);
}

// Leaves whether the access writes in %r9, and its data structure's cost in %r10.
static void emit_replacement(struct area *code, bool is_second_line)
{
    emit_load(code, 8, RDI, IN_CACHE(d1.lines));
    emit_store(code, 8, memory_indexed(RDI, INDEX, 1, 0), LINE);
    emit_low_bits(code, RDI, LINE, HINT_COUNT);
    emit_store(code, 8, memory_indexed(HINTS, RDI, WORD, 0), SLOT);
    emit_move(code, RDI, LINE);
    emit_shift(code, OP_SHL, 8, RDI, USUAL_LINE_BITS);
    emit_store(code, 8, IN_SLOT(base), RDI);
    emit_time(code, RDI, is_second_line);
    emit_store(code, 8, IN_SLOT(used), RDI);

    emit_arithmetic(code, OP_ADD, 8, INDEX, IN_CACHE(slot_data));
    emit_load(code, 8, RDI, memory_at(INDEX, 0));
    for (int64_t kind = 0; kind < 2; kind++) {
        struct memory count = memory_plus(IN_SLOT(accesses), kind * WORD),
                      total = memory_at(RDI, (EVENT_DR + kind) * WORD);
        emit_load(code, 8, R9, count);
        emit_arithmetic(code, OP_ADD, 8, R9, total);
        emit_store(code, 8, total, R9);
        emit_store_constant(code, 8, count, 0);
    }
    emit_load(code, 8, R10, IN_PAGE(cost));
    emit_store(code, 8, memory_at(INDEX, 0), R10);
    emit_load(code, 1, R9, IN_ACCESS(is_write));
    emit_store_constant(code, 8, memory_indexed(SLOT, R9, WORD, offsetof(struct cache_slot, accesses)), 1);
}

static void emit_charge(struct area *code, int64_t misses)
{
    const int64_t offset = (misses + REFERENCE_READ) * WORD;
    emit_load(code, 8, RDI, IN_CACHE(cost));
    emit_load(code, 8, RCX, IN_ACCESS(cost));
    const int costs[] = {RDI, RCX, R10};
    for (size_t i = 0; i < COUNT_OF(costs); i++)
        emit_arithmetic_constant(code, OP_ADD, 8, memory_indexed(costs[i], R9, WORD, offset), 1);
}

// As paged_level_use(), and then returns.
static void emit_ll(const struct miss_emitter *emitter)
{
    struct area *code = emitter->code;
    const int64_t ways = (int64_t)emitter->cache->ll.shape.ways, step = PAGE_LINES * sizeof(uint32_t);
    const int list = R8, tag = RAX, carriers[] = {RDI, RCX};
    emit_list(code, list, LINE);
    emit_load(code, 4, tag, IN_PAGE(in_ll.tag));
    for (int64_t way = 0; way < ways; way++) {
        emit_load(code, 4, carriers[way % 2], memory_at(list, way * step));
        emit_store(code, 4, memory_at(list, way * step), way ? carriers[(way + 1) % 2] : tag);
        emit_compare(code, carriers[way % 2], tag);
        uint8_t *goes_on = emit_skip_if(code, IF_NOT_EQUAL);
        emit_ret(code);
        emit_land(code, goes_on);
    }
    emit_charge(code, EVENT_LL_MISSES);
    emit_ret(code);
}

static void emit_miss(const struct miss_emitter *emitter, bool is_second_line)
{
    emit_absence_test(emitter);
    emit_page_test(emitter);
    if (is_second_line) {
        // LL sees the first line too, which changes nothing if that is at the front of its list.
        emit_lea(emitter->code, 8, R9, memory_at(LINE, -1));
        emit_list(emitter->code, RDI, R9);
        emit_load(emitter->code, 4, R9, IN_PAGE(in_ll.tag));
        emit_arithmetic(emitter->code, OP_CMP, 4, R9, memory_at(RDI, 0));
        emit_jump_if(emitter->code, IF_NOT_EQUAL, emitter->in_c);
    }
    emit_victim(emitter);
    emit_replacement(emitter->code, is_second_line);
    emit_charge(emitter->code, EVENT_L1_MISSES);
    emit_ll(emitter);
}

// An access over two lines, of which the probe has found the first.
static void emit_straddle(const struct miss_emitter *emitter)
{
    struct area *code = emitter->code;
    emit_arithmetic_constant(code, OP_CMP, 4, IN_ACCESS(room), 0);
    emit_jump_if(code, IF_EQUAL, emitter->in_c);
    emit_move(code, R9, ADDRESS);
    emit_arithmetic_register(code, OP_AND, 8, R9, -LINE_SIZE);
    emit_give_up_if(emitter, R9, IF_NOT_EQUAL, IN_SLOT(base));
    emit_time(code, R10, false);
    emit_store(code, 8, IN_SLOT(used), R10);

    emit_arithmetic_register(code, OP_ADD, 8, LINE, 1);
    emit_arithmetic_register(code, OP_ADD, 8, R9, LINE_SIZE);
    emit_low_bits(code, RDI, LINE, HINT_COUNT);
    emit_load(code, 8, RDI, memory_indexed(HINTS, RDI, WORD, 0));
    emit_arithmetic(code, OP_CMP, 8, R9, memory_at(RDI, offsetof(struct cache_slot, base)));
    uint8_t *is_not_found = emit_skip_if(code, IF_NOT_EQUAL);
    emit_arithmetic_register(code, OP_ADD, 8, R10, 1);
    emit_store(code, 8, memory_at(RDI, offsetof(struct cache_slot, used)), R10);
    emit_load(code, 1, R9, IN_ACCESS(is_write));
    emit_arithmetic_constant(code, OP_ADD, 8, memory_indexed(SLOT, R9, WORD, offsetof(struct cache_slot, accesses)), 1);
    emit_ret(code);

    emit_land(code, is_not_found);
    emit_test_al(code, PAGE_LINES - 1);
    emit_jump_if(code, IF_EQUAL, emitter->in_c);
    emit_miss(emitter, true);
}

const uint8_t *emit_unsettled_access(struct area *code, const struct cache_thread *cache)
{
    code->at = (uint8_t *)align_up((uint64_t)code->at, 64);
    struct miss_emitter emitter = {code, cache, .way_offsets = code->at};
    for (uint64_t offset = 0; offset < (uint64_t)MOST_WAYS * WORD; offset += WORD)
        emit_bytes(code, &offset, sizeof offset);
    const uint8_t *entry = code->at;
    emit_move(code, ADDRESS, RAX);
    emitter.in_c = code->at;
    emit_call_to_c(code, cache);
    if (!cache->has_usual_model || cache->d1.shape.ways > MOST_WAYS || cache->ll.shape.ways > MOST_WAYS)
        return entry;

    const uint8_t *straddle = code->at;
    emit_straddle(&emitter);
    entry = code->at = (uint8_t *)align_up((uint64_t)code->at, 64);
    emit_move(code, ADDRESS, RAX);
    emit_low_bits(code, RDI, RAX, LINE_SIZE);
    emit_shift(code, OP_SHR, 8, LINE, USUAL_LINE_BITS);
    emit_arithmetic(code, OP_CMP, 4, RDI, IN_ACCESS(room));
    emit_jump_if(code, IF_NOT_BELOW, straddle);
    emit_miss(&emitter, false);
    return entry;
}
