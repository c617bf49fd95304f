// The usual miss in D1 as machine code with the geometry built in, which takes half the instructions of a call to C.
// The line must belong to one data structure, which the page or its granules name, and must evict no shared line.
// Anything else goes to simulate_access(), before any count has changed.
#include "runtime/core/calls/shadow_stack.h"
#include "runtime/tools/cache/amd64/slow_paths.h"

enum { LINE = RAX, ACCESS = RSI, CACHE = RBX, PAGE = RBP, SLOT = RDI, FIRST = RCX, SECOND = RDX };
enum { WORD = sizeof(uint64_t), SLOT_BITS = 5, MOST_WAYS = 32 };
_Static_assert(sizeof(struct cache_slot) == 1 << SLOT_BITS, "a slot is found by shifting");

static const int kept[] = {LINE, ACCESS, CACHE, PAGE, SLOT, FIRST, SECOND};

#define IN_ACCESS(field) memory_at(ACCESS, offsetof(struct probed_access, field))
#define IN_CACHE(field) memory_at(CACHE, offsetof(struct cache_thread, field))
#define IN_PAGE(field) memory_at(PAGE, offsetof(struct known_page, field))
#define IN_SLOT(field) memory_at(SLOT, offsetof(struct cache_slot, field))

struct miss_emitter {
    struct emitter *outer;
    struct area *code;
    struct thread *thread;
    struct level_shape d1, ll;
    const uint8_t *give_up, *way_offsets;
};

static void give_up_if(const struct miss_emitter *emitter, enum condition condition)
{
    emit_jump_if(emitter->code, condition, emitter->give_up);
}

static void emit_low_bits(struct area *code, int to, int from, uint64_t count)
{
    emit_move(code, to, from);
    emit_and_constant(code, 4, to, (int32_t)count - 1);
}

static void emit_hint_address(struct area *code, int to)
{
    emit_low_bits(code, to, LINE, HINT_COUNT);
    emit_shift(code, OP_SHL, 4, to, 3);
    emit_arithmetic(code, OP_ADD, 8, to, IN_CACHE(d1.hints));
}

static void emit_time(const struct miss_emitter *emitter, int to)
{
    emit_load_signed_32(emitter->code, to, IN_ACCESS(position));
    emit_arithmetic(emitter->code, OP_ADD, 8, to, variable(&inline_state_of(emitter->thread)->now));
}

// The line's list in LL.
static void emit_list(struct area *code, int to, int line)
{
    emit_low_bits(code, to, line, PAGE_LINES);
    emit_shift(code, OP_SHL, 4, to, 2);
    emit_arithmetic(code, OP_ADD, 8, to, IN_PAGE(in_ll.lists));
}

// Leaves SLOT at the start of the line's set.
static void emit_absence_test(const struct miss_emitter *emitter)
{
    struct area *code = emitter->code;
    const int64_t ways = (int64_t)emitter->d1.ways;
    emit_low_bits(code, SLOT, LINE, emitter->d1.sets);
    if (ways & (ways - 1))
        emit_multiply(code, SLOT, (int32_t)ways * WORD);
    else
        emit_shift(code, OP_SHL, 4, SLOT, __builtin_ctzl(ways * WORD));
    emit_load(code, 8, FIRST, IN_CACHE(d1.lines));
    for (int64_t way = 0; way < ways; way++) {
        emit_arithmetic(code, OP_CMP, 8, LINE, memory_indexed(FIRST, SLOT, 1, way * WORD));
        give_up_if(emitter, IF_EQUAL);
    }
    emit_load(code, 8, FIRST, IN_CACHE(d1.slots));
    emit_lea(code, 8, SLOT, memory_indexed(FIRST, SLOT, sizeof(struct cache_slot) / WORD, 0));
}

static void emit_page_test(const struct miss_emitter *emitter)
{
    struct area *code = emitter->code;
    emit_move(code, FIRST, LINE);
    emit_shift(code, OP_SHR, 8, FIRST, DATA_PAGE_BITS - USUAL_LINE_BITS);
    emit_low_bits(code, PAGE, FIRST, KNOWN_PAGES);
    emit_shift(code, OP_SHL, 4, PAGE, __builtin_ctz(sizeof(struct known_page)));
    emit_arithmetic(code, OP_ADD, 8, PAGE, IN_CACHE(pages));
    emit_arithmetic(code, OP_CMP, 8, FIRST, IN_PAGE(number));
    give_up_if(emitter, IF_NOT_EQUAL);
    emit_load(code, 8, FIRST, IN_PAGE(stamp.place));
    emit_load(code, 8, FIRST, memory_at(FIRST, 0));
    emit_arithmetic(code, OP_CMP, 8, FIRST, IN_PAGE(stamp.value));
    give_up_if(emitter, IF_NOT_EQUAL);
}

// Moves SLOT on to the oldest of the set.
static void emit_victim(const struct miss_emitter *emitter)
{
    struct area *code = emitter->code;
    const int64_t ways = (int64_t)emitter->d1.ways;
    emit_load(code, 8, FIRST, IN_SLOT(used));
    emit_move_constant(code, SECOND, 0);
    for (int64_t way = 1; way < ways; way++) {
        struct memory used = memory_plus(IN_SLOT(used), way << SLOT_BITS);
        emit_arithmetic(code, OP_CMP, 8, FIRST, used);
        emit_load_if(code, IF_ABOVE, FIRST, used);
        emit_load_if(code, IF_ABOVE, SECOND, variable(emitter->way_offsets + way * WORD));
    }
    emit_lea(code, 8, SLOT, memory_indexed(SLOT, SECOND, 1, 0));
    emit_test_constant(code, 1, memory_plus(IN_SLOT(base), 7), SLOT_SHARED >> 56);
    give_up_if(emitter, IF_NOT_EQUAL);
}

// The hit is counted in the new slot even for an access's second line, since the first has the same data structure.
// Leaves ACCESS with whether it writes, and SLOT with the instruction's costs.
static void emit_replacement(const struct miss_emitter *emitter)
{
    struct area *code = emitter->code;
    emit_hint_address(code, FIRST);
    emit_store(code, 8, memory_at(FIRST, 0), SLOT);
    emit_move(code, FIRST, LINE);
    emit_shift(code, OP_SHL, 8, FIRST, USUAL_LINE_BITS);
    emit_store(code, 8, IN_SLOT(base), FIRST);
    emit_time(emitter, FIRST);
    emit_store(code, 8, IN_SLOT(used), FIRST);

    emit_move(code, SECOND, SLOT);
    emit_arithmetic(code, OP_SUB, 8, SECOND, IN_CACHE(d1.slots));
    emit_shift(code, OP_SHR, 4, SECOND, SLOT_BITS - 3);
    emit_load(code, 8, FIRST, IN_CACHE(d1.lines));
    emit_store(code, 8, memory_indexed(FIRST, SECOND, 1, 0), LINE);
    emit_arithmetic(code, OP_ADD, 8, SECOND, IN_CACHE(slot_data));
    emit_load(code, 8, CACHE, memory_at(SECOND, 0));
    emit_load(code, 8, FIRST, IN_PAGE(line_cost));
    emit_store(code, 8, memory_at(SECOND, 0), FIRST);
    for (int64_t kind = 0; kind < 2; kind++) {
        struct memory count = memory_plus(IN_SLOT(accesses), kind * WORD);
        emit_load(code, 8, FIRST, count);
        emit_add_to_memory(code, memory_at(CACHE, (EVENT_DR + kind) * WORD), FIRST);
        emit_store_constant(code, 8, count, 0);
    }
    emit_load(code, 1, FIRST, IN_ACCESS(is_write));
    emit_store_constant(code, 8, memory_indexed(SLOT, FIRST, WORD, offsetof(struct cache_slot, accesses)), 1);
    emit_load(code, 8, SLOT, IN_ACCESS(cost));
    emit_move(code, ACCESS, FIRST);
}

// With the context's costs in CACHE.
static void emit_charge(struct area *code, int64_t misses)
{
    emit_load(code, 8, FIRST, IN_PAGE(line_cost));
    const int costs[] = {CACHE, SLOT, FIRST};
    for (size_t i = 0; i < COUNT_OF(costs); i++)
        emit_arithmetic_constant(code, OP_ADD, 8,
                                 memory_indexed(costs[i], ACCESS, WORD, (misses + REFERENCE_READ) * WORD), 1);
}

// As paged_level_use(), and then returns.
static void emit_ll(const struct miss_emitter *emitter)
{
    struct area *code = emitter->code;
    const int64_t step = PAGE_LINES * sizeof(uint32_t);
    const int list = LINE, carriers[] = {FIRST, SECOND};
    uint8_t *hits[MOST_WAYS];
    emit_list(code, list, LINE);
    emit_load(code, 4, carriers[1], IN_PAGE(in_ll.tag));
    for (int64_t way = 0; way < (int64_t)emitter->ll.ways; way++) {
        emit_load(code, 4, carriers[way % 2], memory_at(list, way * step));
        emit_store(code, 4, memory_at(list, way * step), carriers[(way + 1) % 2]);
        emit_arithmetic(code, OP_CMP, 4, carriers[way % 2], IN_PAGE(in_ll.tag));
        hits[way] = emit_jump_if(code, IF_EQUAL, NULL);
    }
    emit_charge(code, EVENT_LL_MISSES);
    for (size_t way = 0; way < emitter->ll.ways; way++)
        arch_patch_jump(hits[way], code->at);
    emit_quick_restore(emitter->outer, kept, COUNT_OF(kept));
    emit_ret(code);
}

static void emit_miss(const struct miss_emitter *emitter)
{
    struct area *code = emitter->code;
    const struct thread *thread = emitter->thread;
    emit_victim(emitter);
    emit_replacement(emitter);
    emit_load(code, 8, CACHE, variable(&call_stacks_of(thread)->lent_top));
    emit_load(code, 8, CACHE, memory_at(CACHE, offsetof(struct call_frame, context)));
    emit_arithmetic(code, OP_ADD, 8, CACHE, variable(&inline_state_of(thread)->cost_offset));
    emit_charge(code, EVENT_L1_MISSES);
    emit_ll(emitter);
}

// For an access over two lines of one page, the first of which is a hit. It moves LINE on to the second.
static void emit_first_line(const struct miss_emitter *emitter)
{
    struct area *code = emitter->code;
    emit_arithmetic_constant(code, OP_CMP, 1, IN_ACCESS(room), 0);
    give_up_if(emitter, IF_EQUAL);
    emit_arithmetic_constant(code, OP_CMP, 8, IN_PAGE(cost), 0);
    give_up_if(emitter, IF_EQUAL);
    emit_hint_address(code, SLOT);
    emit_load(code, 8, SLOT, memory_at(SLOT, 0));
    emit_move(code, FIRST, LINE);
    emit_shift(code, OP_SHL, 8, FIRST, USUAL_LINE_BITS);
    emit_arithmetic(code, OP_CMP, 8, FIRST, IN_SLOT(base));
    give_up_if(emitter, IF_NOT_EQUAL);
    emit_time(emitter, FIRST);
    emit_store(code, 8, IN_SLOT(used), FIRST);
    // LL sees the first line too, which changes nothing if that is at the front of its list.
    emit_list(code, FIRST, LINE);
    emit_load(code, 4, FIRST, memory_at(FIRST, 0));
    emit_arithmetic(code, OP_CMP, 4, FIRST, IN_PAGE(in_ll.tag));
    give_up_if(emitter, IF_NOT_EQUAL);
    emit_arithmetic_register(code, OP_ADD, 8, LINE, 1);
    emit_test_al(code, PAGE_LINES - 1);
    give_up_if(emitter, IF_EQUAL);
}

// For a divided page, whose stamp is in FIRST. Gives `line_cost` that of the one heap site that has all four granules,
// but for gaps after the first.
static void emit_line_owner(const struct miss_emitter *emitter)
{
    struct area *code = emitter->code;
    const int64_t granules = LINE_SIZE >> DATA_GRANULE_BITS, id_size = sizeof(uint16_t);
    emit_test_constant(code, 1, IN_PAGE(stamp.value), 1);
    give_up_if(emitter, IF_EQUAL);
    emit_low_bits(code, SLOT, LINE, PAGE_LINES);
    emit_lea(code, 8, SLOT, memory_indexed(FIRST, SLOT, granules * id_size, -1));
    emit_load(code, id_size, FIRST, memory_at(SLOT, 0));
    emit_arithmetic_register(code, OP_CMP, 4, FIRST, DATA_ID_MODULE);
    give_up_if(emitter, IF_EQUAL);
    for (int64_t i = 1; i < granules; i++) {
        emit_load(code, id_size, SECOND, memory_at(SLOT, i * id_size));
        emit_test_self(code, SECOND);
        emit_load_if(code, IF_EQUAL, SECOND, memory_at(SLOT, 0));
        emit_subtract(code, SECOND, FIRST);
        emit_and_constant(code, 4, SECOND, UINT16_MAX);
        give_up_if(emitter, IF_NOT_EQUAL);
    }
    emit_arithmetic(code, OP_CMP, 8, FIRST, IN_CACHE(data.count));
    give_up_if(emitter, IF_NOT_BELOW);
    emit_load(code, 8, SLOT, IN_CACHE(data.items));
    emit_load(code, 8, FIRST, memory_indexed(SLOT, FIRST, WORD, 0));
    emit_test_self(code, FIRST);
    give_up_if(emitter, IF_EQUAL);
    emit_store(code, 8, IN_PAGE(line_cost), FIRST);
}

const uint8_t *emit_miss_routine(struct emitter *block_emitter, const uint8_t *in_c)
{
    struct area *code = block_emitter->code;
    struct cache_model model = cache_model();
    if (!cache_model_is_usual() || model.d1.ways > MOST_WAYS || model.ll.ways > MOST_WAYS)
        return in_c;
    struct miss_emitter emitter = {block_emitter,
                                   code,
                                   block_emitter->thread,
                                   level_shape_of(model.d1),
                                   level_shape_of(model.ll),
                                   .way_offsets = emit_align_routine(code)};
    for (uint64_t way = 0; way < emitter.d1.ways; way++)
        emit_bytes(code, &(uint64_t){way << SLOT_BITS}, WORD);
    emitter.give_up = code->at;
    emit_quick_restore(block_emitter, kept, COUNT_OF(kept));
    emit_jump(code, in_c);

    const uint8_t *entry = emit_align_routine(code);
    emit_quick_save(block_emitter, kept, COUNT_OF(kept));
    emit_quick_arguments(block_emitter, ACCESS, LINE);
    emit_load(code, 8, CACHE, variable(&inline_state_of(emitter.thread)->cache));
    emit_arithmetic_constant(code, OP_CMP, 1, IN_CACHE(is_charging), 0);
    give_up_if(&emitter, IF_EQUAL);
    emit_low_bits(code, SECOND, LINE, LINE_SIZE);
    emit_shift(code, OP_SHR, 8, LINE, USUAL_LINE_BITS);
    give_up_if(&emitter, IF_EQUAL); // an address of 0 stands for no access
    emit_page_test(&emitter);
    emit_load(code, 1, SLOT, IN_ACCESS(room));
    emit_compare(code, SECOND, SLOT);
    uint8_t *straddles = emit_jump_if(code, IF_NOT_BELOW, NULL);
    emit_arithmetic_constant(code, OP_CMP, 8, IN_PAGE(cost), 0);
    uint8_t *is_divided = emit_jump_if(code, IF_EQUAL, NULL);
    const uint8_t *missing_line = code->at;
    emit_absence_test(&emitter);
    emit_miss(&emitter);

    arch_patch_jump(straddles, code->at);
    emit_first_line(&emitter);
    emit_jump(code, missing_line);
    arch_patch_jump(is_divided, code->at);
    emit_line_owner(&emitter);
    emit_jump(code, missing_line);
    return entry;
}
