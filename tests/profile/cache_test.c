// The cache simulator against a plain model, on seeded random traces.
#include <stdlib.h>
#include <string.h>

#include "runtime/core/probes.h"
#include "runtime/services/allocations/allocations.h"
#include "runtime/tools/cache/cache.h"
#include "runtime/tools/cache/hierarchy.h"
#include "tests/profile/fake_profiler.h"
#include "tests/unit/unit.h"

enum { HEAP = 0x4000000, HEAP_SIZE = 1 << 15, ELSEWHERE = 0x10000000, FUNCTIONS = 8, MAX_LINE = 256, MAX_PARTS = 40 };

// ---- The model

struct owner {
    unsigned function;
    uint64_t instruction;
    uint64_t *data;
};

struct way {
    bool is_valid, touched[MAX_LINE];
    uint64_t line, used, accesses;
    struct owner loader;
};

static struct level {
    uint64_t sets, ways, line_size;
    struct way *all;
    unsigned use_event;
} i1, d1, l2, ll, tlb;

static struct recorded_phase expected;
static uint8_t allocator_of[HEAP_SIZE];
static uint64_t model_time, no_data[MAX_EVENTS];

static void charge(struct owner owner, unsigned event, uint64_t amount)
{
    expected.self[owner.function][event] += amount;
    expected.instructions[owner.instruction - entry_of(1)][event] += amount;
    owner.data[event] += amount;
}

static struct level make_level(struct cache_geometry geometry, unsigned use_event)
{
    if (!geometry.size)
        return (struct level){0};
    uint64_t lines = geometry.size / geometry.line_size;
    return (struct level){lines / geometry.ways, geometry.ways, geometry.line_size, xcalloc(lines, sizeof(struct way)),
                          use_event};
}

static struct way *find(const struct level *level, uint64_t line)
{
    struct way *set = level->all + line % level->sets * level->ways;
    for (struct way *way = set; way < set + level->ways; way++)
        if (way->is_valid && way->line == line)
            return way;
    return NULL;
}

static void add_use(struct way *to, const struct way *from)
{
    if (!to || !from)
        return;
    to->accesses += from->accesses;
    for (size_t i = 0; i < MAX_LINE; i++)
        to->touched[i] |= from->touched[i];
}

static void retire(const struct level *level, struct way *way)
{
    if (!way->is_valid || !level->use_event)
        return;
    if (level == &ll) {
        add_use(way, find(&i1, way->line));
        add_use(way, find(&d1, way->line));
    } else {
        add_use(find(&ll, way->line), way);
    }
    charge(way->loader, level->use_event + USE_ACCESS_COST, 1000 / way->accesses);
    for (size_t i = 0; i < level->line_size; i++)
        charge(way->loader, level->use_event + USE_SPATIAL_LOSS, !way->touched[i]);
    way->is_valid = false;
}

// Returns whether it missed. *evicted is the line that made room, or 0.
static bool touch(const struct level *level, uint64_t line, struct owner owner, uint64_t *evicted)
{
    struct way *way = find(level, line), *set = level->all + line % level->sets * level->ways;
    bool missed = !way;
    if (missed) {
        way = set;
        for (size_t i = 0; i < level->ways; i++)
            way = set[i].used < way->used ? &set[i] : way;
        *evicted = way->is_valid ? way->line : 0;
        retire(level, way);
        *way = (struct way){.is_valid = true, .line = line, .loader = owner};
    }
    way->used = ++model_time;
    return missed;
}

static bool touch_range(const struct level *level, uint64_t address, uint64_t size, struct owner owner)
{
    bool missed = false;
    for (uint64_t line = address / level->line_size, evicted; line * level->line_size < address + size; line++)
        missed |= touch(level, line, owner, &evicted);
    return missed;
}

static void refer(uint64_t address, uint64_t size, enum reference reference, struct owner owner)
{
    const struct level *first = reference == REFERENCE_FETCH ? &i1 : &d1;
    bool is_exclusive = process.options.l2_exclusive, missed = false, l2_missed = false;
    charge(owner, EVENT_IR + reference, 1);
    if (tlb.sets && reference != REFERENCE_FETCH && touch_range(&tlb, address, size, owner))
        charge(owner, events.tlb_misses + reference - REFERENCE_READ, 1);
    for (uint64_t line = address / first->line_size, evicted; line * first->line_size < address + size; line++) {
        bool line_missed = touch(first, line, owner, &evicted);
        missed |= line_missed;
        if (line_missed && is_exclusive) {
            struct way *below = find(&l2, line);
            l2_missed |= !below;
            if (below)
                *below = (struct way){0};
            if (evicted)
                touch(&l2, evicted, owner, &evicted);
        }
        struct way *way = find(first, line);
        way->accesses++;
        for (uint64_t at = address; at < address + size; at++)
            way->touched[at % first->line_size] |= at / first->line_size == line;
    }
    if (!missed)
        return;
    charge(owner, EVENT_L1_MISSES + reference, 1);
    if (l2.sets && !(is_exclusive ? l2_missed : touch_range(&l2, address, size, owner)))
        return;
    if (l2.sets)
        charge(owner, events.l2_misses + reference, 1);
    if (touch_range(&ll, address, size, owner))
        charge(owner, EVENT_LL_MISSES + reference, 1);
}

static void retire_all(const struct level *level)
{
    for (size_t i = 0; i < level->sets * level->ways; i++)
        retire(level, &level->all[i]);
}

// ---- Random programs

// As in real code, some words of a block's event change on every run, and others seldom or never.
static struct random_block {
    uint8_t lengths[MAX_PARTS];
    struct block_access accesses[MAX_PARTS];
    struct access_address addresses[MAX_PARTS];
    uint64_t words[1 + MAX_PARTS];
    unsigned lifetimes[1 + MAX_PARTS], word_count; // a lifetime of 0 is for ever
} random_blocks[MAX_BLOCKS];

static uint64_t random_address(uint64_t *seed)
{
    uint64_t choice = test_random(seed) % 100, offset = test_random(seed);
    if (choice < 25)
        return STACK_TOP - offset % 300;
    if (choice < 35) // lines that share an entry in the table of hints
        return ELSEWHERE + (offset % 4 << 24) + offset % 199;
    return HEAP + offset % (choice < 80 ? 1024 : HEAP_SIZE - 2 * MAX_LINE);
}

static uint64_t *data_at(uint64_t address)
{
    if (address - HEAP < HEAP_SIZE)
        return expected.data[DATA_HEAP][allocator_of[address - HEAP]];
    return expected.data[address - ELSEWHERE < 1 << 26 ? DATA_OTHER : DATA_STACK][0];
}

static struct access_address random_source(struct random_block *block, unsigned index, uint64_t *seed)
{
    uint64_t choice = test_random(seed) % 8;
    if (choice == 0)
        return (struct access_address){random_address(seed), 0};
    if (choice == 1 && index)
        return block->addresses[index - 1];
    uint8_t word = choice < 5 && block->word_count ? 1 + test_random(seed) % block->word_count : ++block->word_count;
    return (struct access_address){test_random(seed) % 12 * 8, word};
}

static void make_block(size_t index, uint64_t *seed)
{
    static const uint16_t sizes[] = {1, 2, 4, 4, 4, 8, 8, 8, 8, 8, 8, 10, 16, 32, 64, 150};
    static const unsigned lifetimes[] = {1, 1, 10, 200, 200, 100000};
    struct random_block *parts = &random_blocks[index];
    struct block_profile *block = &guest_blocks[index];
    *block = (struct block_profile){.address = entry_of(1) + test_random(seed) % (12 * FUNCTION_SIZE),
                                    .instruction_count = 1 + test_random(seed) % (index % 4 ? 6 : MAX_PARTS),
                                    .lengths = parts->lengths,
                                    .accesses = parts->accesses,
                                    .addresses = index % 3 ? parts->addresses : NULL};
    for (uint8_t i = 0; i < block->instruction_count; i++) {
        parts->lengths[i] = 1 + test_random(seed) % 15;
        parts->lifetimes[1 + i] = lifetimes[test_random(seed) % COUNT_OF(lifetimes)];
        parts->words[1 + i] = random_address(seed);
        if (test_random(seed) % 2)
            continue;
        parts->addresses[block->access_count] = block->addresses ? random_source(parts, block->access_count, seed)
                                                                 : (struct access_address){0, ++parts->word_count};
        parts->accesses[block->access_count++] =
            (struct block_access){sizes[test_random(seed) % COUNT_OF(sizes)], 1 + test_random(seed) % 3, i};
    }
}

static void run_block(size_t index, unsigned function, uint64_t *seed)
{
    struct random_block *parts = &random_blocks[index];
    struct block_profile *block = &guest_blocks[index];
    uint64_t instructions[MAX_PARTS], at = block->address;
    for (unsigned i = 0; i < block->instruction_count; at += block->lengths[i++]) {
        instructions[i] = at;
        refer(at, block->lengths[i], REFERENCE_FETCH, (struct owner){function, at, no_data});
    }
    for (unsigned i = 1; i <= parts->word_count; i++)
        if (parts->lifetimes[i] && test_random(seed) % parts->lifetimes[i] == 0)
            parts->words[i] = block->addresses || test_random(seed) % 100 ? random_address(seed) : 0;
    for (unsigned i = 0; i < block->access_count; i++) {
        struct block_access access = block->accesses[i];
        uint64_t address = parts->words[parts->addresses[i].word] + parts->addresses[i].offset;
        struct owner owner = {function, instructions[access.instruction], data_at(address)};
        if (address)
            refer(address, access.size, access.kind == ACCESS_READ ? REFERENCE_READ : REFERENCE_WRITE, owner);
    }
    guest_run_block(block, parts->words + 1, parts->word_count);
}

// From `function`, by way of function 15 as malloc.
static void allocate(unsigned function, uint64_t offset, uint64_t size)
{
    guest_call(function, 15, STACK_TOP - 512);
    allocations_announce(&guest, HEAP + offset, size);
    guest_return(site_in(function), STACK_TOP - 512);
    memset(allocator_of + offset, (int)function, size);
}

// Runs a new block as a loop over arrays, some of which overlap, share sets, go backwards or stand still.
static void run_loop(size_t index, unsigned function, uint64_t *seed)
{
    static const int strides[] = {1, 4, 8, 8, 12, 16, 24, 32, 32, 64, 64, 128, 200, -8, -32, -64, -128};
    static const uint16_t sizes[] = {1, 4, 8, 8, 16, 32, 32, 64};
    struct random_block *parts = &random_blocks[index];
    struct block_profile *block = &guest_blocks[index];
    if (!block->lengths) {
        parts->word_count = 1 + test_random(seed) % 4;
        uint8_t count = parts->word_count + test_random(seed) % 2 * test_random(seed) % 5;
        *block = (struct block_profile){.address = entry_of(1) + test_random(seed) % (12 * FUNCTION_SIZE),
                                        .instruction_count = count,
                                        .access_count = count,
                                        .lengths = parts->lengths,
                                        .accesses = parts->accesses,
                                        .addresses = parts->addresses};
        for (uint8_t i = 0; i < count; i++) {
            uint16_t size = sizes[test_random(seed) % COUNT_OF(sizes)];
            parts->lengths[i] = 1 + test_random(seed) % 15;
            parts->accesses[i] = (struct block_access){size, 1 + test_random(seed) % 2, i};
            parts->addresses[i] = (struct access_address){test_random(seed) % 3 * size, 1 + i % parts->word_count};
        }
    }
    int64_t moves[1 + MAX_PARTS] = {0, strides[test_random(seed) % COUNT_OF(strides)]};
    uint64_t iterations = 1 + test_random(seed) % (test_random(seed) % 2 ? 100 : 900);
    for (unsigned i = 1; i <= parts->word_count; i++) {
        uint64_t choice = test_random(seed) % 16, offset = test_random(seed) % (HEAP_SIZE / 2);
        moves[i] = choice == 0 ? 0 : choice == 1 ? strides[offset % COUNT_OF(strides)] : moves[1];
        if (choice == 2 && i > 1)
            parts->words[i] = parts->words[i - 1] + offset % 3 * (offset % 700);
        else if (choice < 6 && labs(moves[i]) * iterations < HEAP_SIZE / 4 - MAX_LINE)
            parts->words[i] = HEAP + HEAP_SIZE / 4 + offset;
        else
            parts->words[i] = ELSEWHERE + ((uint64_t)i << 20) + (choice % 2 ? offset % 4 * 64 : offset % 4000);
        if (parts->words[i] < ELSEWHERE && (choice == 2 || choice == 0))
            moves[i] = 0;
    }
    while (iterations--) {
        run_block(index, function, seed);
        for (unsigned i = 1; i <= parts->word_count; i++)
            parts->words[i] += moves[i];
    }
}

static const char *const models[] = {
    "--I1=1024,8,64 --D1=2048,8,64 --LL=32768,1,64",
    "--I1=2048,4,64 --D1=3072,12,64 --LL=73728,2,64",
    "--I1=4096,4,64 --D1=1024,2,64 --LL=98304,3,64",
    "--I1=4096,4,64 --D1=1024,2,64 --LL=12288,3,64",
    "--I1=960,3,64 --D1=2304,12,64 --LL=9152,11,64",
    "--I1=256,1,16 --D1=512,16,32 --LL=7680,4,128",
    "--I1=1024,2,128 --D1=1280,1,256 --LL=4096,2,32",
    "--I1=1024,2,64 --D1=2048,8,64 --LL=16384,16,64 --max-contexts=2",
    "--I1=512,2,64 --D1=1024,4,64 --L2=3840,4,64 --LL=16384,8,64",
    "--I1=512,2,64 --D1=1024,4,64 --L2=3840,4,64 --LL=16384,8,64 --L2-policy=exclusive",
    "--I1=512,2,64 --D1=1024,4,64 --LL=16384,8,64 --TLB=6,2,4096",
    "--I1=512,2,64 --D1=2048,4,64 --LL=12288,8,64 --cacheuse=yes",
    "--I1=512,2,32 --D1=2048,8,32 --LL=4096,8,32 --L2=3072,8,32 --cacheuse=yes",
};

static void assert_costs(const char *what, size_t index, const uint64_t *got, const uint64_t *wanted)
{
    for (unsigned event = 0; event < events.count; event++)
        if (got[event] != wanted[event])
            ck_abort_msg("%s %zu has %lu of event %u, not %lu", what, index, got[event], event, wanted[event]);
}

static void start_model(const char *geometry)
{
    char options[256];
    snprintf(options, sizeof options, "--tool=cachegrind %s", geometry);
    profiler_start(options);
    struct cache_model model = cache_model();
    i1 = make_level(model.i1, events.l1_use), d1 = make_level(model.d1, events.l1_use);
    l2 = make_level(model.l2, 0), tlb = make_level(model.tlb, 0), ll = make_level(model.ll, events.ll_use);
}

static void assert_same_as_model(void)
{
    profiler_finish();
    retire_all(&i1), retire_all(&d1), retire_all(&ll);

    uint64_t total[MAX_EVENTS] = {0};
    for (size_t i = 0; i < MAX_FUNCTIONS; i++) {
        assert_costs("function", i, recorded[0].self[i], expected.self[i]);
        cost_add(total, expected.self[i]);
        for (size_t kind = 0; kind <= DATA_OTHER; kind++)
            assert_costs("data", kind * 100 + i, recorded[0].data[kind][i], expected.data[kind][i]);
    }
    assert_costs("the root", 1, recorded[0].inclusive[1], total);
    for (size_t i = 0; i < COUNT_OF(expected.instructions); i++)
        assert_costs("instruction", i, recorded[0].instructions[i], expected.instructions[i]);
    for (unsigned event = 0; event < events.count; event++)
        ck_assert_uint_gt(total[event], 0);
}

START_TEST(random_traces_match_the_model)
{
    has_second_observer = _i % 3 == 2;
    start_model(models[_i]);
    uint64_t seed = _i;
    for (size_t i = 0; i < MAX_BLOCKS; i++)
        make_block(i, &seed);
    allocate(1, 0, HEAP_SIZE);
    // Cache use is slow in the model.
    for (int call = 0; call < (events.l1_use ? 150 : 700); call++) {
        unsigned function = 2 + test_random(&seed) % FUNCTIONS;
        guest_call(1, function, STACK_TOP - 64);
        size_t loop = test_random(&seed) % (MAX_BLOCKS - 3), length = 1 + test_random(&seed) % 3;
        for (uint64_t count = test_random(&seed) % (call % 4 ? 16 : 400); count > 0; count--)
            run_block(loop + test_random(&seed) % length, function, &seed);
        if (call % 10 == 0)
            allocate(function, test_random(&seed) % 64 * 16, 16 << test_random(&seed) % 11);
        guest_return(site_in(1), STACK_TOP - 64);
        if (call == 500) {
            trace_drain(&guest);
            probes_harvest(&guest);
        }
    }
    assert_same_as_model();
}
END_TEST

static const char *const loop_models[] = {
    "--I1=1024,2,64 --D1=2048,8,64 --LL=65536,2,64",  "--I1=2048,4,64 --D1=6144,12,64 --LL=102400,1,64",
    "--I1=128,1,64 --D1=4096,4,64 --LL=110592,3,64",  "--I1=4096,8,64 --D1=8192,8,64 --LL=540672,11,64",
    "--I1=1024,2,64 --D1=2048,2,64 --LL=417792,2,64", "--I1=1024,2,64 --D1=32768,8,64 --LL=262144,8,64",
};

START_TEST(loops_over_arrays_match_the_model)
{
    enum { OTHER_BLOCKS = 8 };
    start_model(loop_models[_i % COUNT_OF(loop_models)]);
    uint64_t seed = _i;
    for (size_t i = 0; i < OTHER_BLOCKS; i++)
        make_block(i, &seed);
    allocate(1, 0, HEAP_SIZE);
    for (int call = 0; call < 1000; call++) {
        unsigned function = 2 + test_random(&seed) % FUNCTIONS;
        guest_call(1, function, STACK_TOP - 64);
        run_loop(OTHER_BLOCKS + test_random(&seed) % (MAX_BLOCKS - OTHER_BLOCKS), function, &seed);
        for (uint64_t count = test_random(&seed) % 30; count > 0; count--)
            run_block(test_random(&seed) % OTHER_BLOCKS, function, &seed);
        if (call % 50 == 0)
            allocate(function, test_random(&seed) % 1024 * 16, 16 << test_random(&seed) % 10);
        guest_return(site_in(1), STACK_TOP - 64);
        if (call % 100 == 99) {
            trace_drain(&guest);
            probes_harvest(&guest);
        }
    }
    assert_same_as_model();
}
END_TEST

START_TEST(predictors_learn_patterns_and_not_noise)
{
    profiler_start("--tool=callgrind --branch-sim=yes");
    static const uint8_t length = 2, flows[] = {FLOW_BRANCH, FLOW_BRANCH, FLOW_INDIRECT_CALL, FLOW_RETURN};
    uint64_t seed = 1;
    for (unsigned i = 0; i < COUNT_OF(flows); i++) {
        guest_blocks[i] = (struct block_profile){
            .address = entry_of(1) + i * length, .instruction_count = 1, .last_flow = flows[i], .lengths = &length};
        for (uint64_t round = 0; round < 9000; round++) {
            uint64_t outcome = i == 0 ? round % 3 != 0 : i == 1 ? test_random(&seed) % 2 : 1 + round / 9;
            guest_run_block(&guest_blocks[i], &outcome, flows[i] != FLOW_RETURN);
        }
    }
    profiler_finish();
    const uint64_t *total = recorded[0].self[1] + events.branches;
    ck_assert_uint_eq(total[BRANCH_CONDITIONAL], 18000);
    ck_assert_uint_lt(recorded[0].instructions[0][events.branches + BRANCH_CONDITIONAL_MISS], 20);
    ck_assert_uint_gt(recorded[0].instructions[length][events.branches + BRANCH_CONDITIONAL_MISS], 4000);
    ck_assert_uint_eq(total[BRANCH_INDIRECT], 9000);
    ck_assert_uint_eq(total[BRANCH_INDIRECT_MISS], 1000);
}
END_TEST

START_TEST(set_numbers_are_remainders)
{
    uint64_t seed = 1;
    for (int i = 0; i < 2000; i++) {
        uint64_t sets = 1 + test_random(&seed) % (i < 100 ? 4 : 5000), line = test_random(&seed) >> i % 64;
        struct level_shape shape = level_shape_of((struct cache_geometry){(long)sets * 64, 1, 64});
        ck_assert_uint_eq(level_set(&shape, line), line % sets);
    }
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("cache");
    tcase_set_timeout(tests, 60);
    tcase_add_loop_test(tests, random_traces_match_the_model, 0, COUNT_OF(models));
    tcase_add_loop_test(tests, loops_over_arrays_match_the_model, 0, COUNT_OF(loop_models));
    tcase_add_test(tests, predictors_learn_patterns_and_not_noise);
    tcase_add_test(tests, set_numbers_are_remainders);
    Suite *suite = suite_create("cache");
    suite_add_tcase(suite, tests);
    return suite;
}
