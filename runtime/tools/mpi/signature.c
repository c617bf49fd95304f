// Builds, hashes and compares type signatures.
#include "runtime/tools/mpi/signature.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/compare.h"

enum number_class { UNTYPED, SIGNED, UNSIGNED, REAL, COMPLEX, LOGICAL };

// A basic type is known by its place here.
// clang-format off
static const struct {
    const char *name;
    enum number_class class;
} basic_types[] = {
    {"another type", UNTYPED}, {"MPI_BYTE", UNTYPED}, {"MPI_PACKED", UNTYPED},
    {"MPI_CHAR", SIGNED}, {"MPI_SIGNED_CHAR", SIGNED}, {"MPI_WCHAR", SIGNED}, {"MPI_SHORT", SIGNED}, {"MPI_INT", SIGNED},
    {"MPI_LONG", SIGNED}, {"MPI_LONG_LONG", SIGNED}, {"MPI_LONG_LONG_INT", SIGNED}, {"MPI_INT8_T", SIGNED},
    {"MPI_INT16_T", SIGNED}, {"MPI_INT32_T", SIGNED}, {"MPI_INT64_T", SIGNED}, {"MPI_AINT", SIGNED},
    {"MPI_OFFSET", SIGNED}, {"MPI_COUNT", SIGNED}, {"MPI_CHARACTER", SIGNED}, {"MPI_INTEGER", SIGNED},
    {"MPI_INTEGER1", SIGNED}, {"MPI_INTEGER2", SIGNED}, {"MPI_INTEGER4", SIGNED}, {"MPI_INTEGER8", SIGNED},
    {"MPI_Type_create_f90_integer", SIGNED},
    {"MPI_UNSIGNED_CHAR", UNSIGNED}, {"MPI_UNSIGNED_SHORT", UNSIGNED}, {"MPI_UNSIGNED", UNSIGNED},
    {"MPI_UNSIGNED_LONG", UNSIGNED}, {"MPI_UNSIGNED_LONG_LONG", UNSIGNED}, {"MPI_UINT8_T", UNSIGNED},
    {"MPI_UINT16_T", UNSIGNED}, {"MPI_UINT32_T", UNSIGNED}, {"MPI_UINT64_T", UNSIGNED},
    {"MPI_FLOAT", REAL}, {"MPI_DOUBLE", REAL}, {"MPI_LONG_DOUBLE", REAL}, {"MPI_REAL", REAL},
    {"MPI_DOUBLE_PRECISION", REAL}, {"MPI_REAL4", REAL}, {"MPI_REAL8", REAL}, {"MPI_REAL16", REAL},
    {"MPI_Type_create_f90_real", REAL},
    {"MPI_C_COMPLEX", COMPLEX}, {"MPI_C_FLOAT_COMPLEX", COMPLEX}, {"MPI_C_DOUBLE_COMPLEX", COMPLEX},
    {"MPI_C_LONG_DOUBLE_COMPLEX", COMPLEX}, {"MPI_CXX_FLOAT_COMPLEX", COMPLEX}, {"MPI_CXX_DOUBLE_COMPLEX", COMPLEX},
    {"MPI_CXX_LONG_DOUBLE_COMPLEX", COMPLEX}, {"MPI_COMPLEX", COMPLEX}, {"MPI_DOUBLE_COMPLEX", COMPLEX},
    {"MPI_COMPLEX8", COMPLEX}, {"MPI_COMPLEX16", COMPLEX}, {"MPI_COMPLEX32", COMPLEX},
    {"MPI_Type_create_f90_complex", COMPLEX},
    {"MPI_C_BOOL", LOGICAL}, {"MPI_CXX_BOOL", LOGICAL}, {"MPI_LOGICAL", LOGICAL}, {"MPI_LOGICAL1", LOGICAL},
    {"MPI_LOGICAL2", LOGICAL}, {"MPI_LOGICAL4", LOGICAL}, {"MPI_LOGICAL8", LOGICAL},
};

// The types of MPI_MINLOC and MPI_MAXLOC: a value and an int, or two values.
static const struct {
    const char *name, *value;
    bool has_int;
} pair_types[] = {
    {"MPI_FLOAT_INT", "MPI_FLOAT", true}, {"MPI_DOUBLE_INT", "MPI_DOUBLE", true}, {"MPI_LONG_INT", "MPI_LONG", true},
    {"MPI_SHORT_INT", "MPI_SHORT", true}, {"MPI_LONG_DOUBLE_INT", "MPI_LONG_DOUBLE", true},
    {"MPI_2INT", "MPI_INT", false}, {"MPI_2INTEGER", "MPI_INTEGER", false}, {"MPI_2REAL", "MPI_REAL", false},
    {"MPI_2DOUBLE_PRECISION", "MPI_DOUBLE_PRECISION", false},
};
// clang-format on

// ---- Hashes: the sum of each type's code times BASE to the power of its place, modulo a prime

#define PRIME ((1ULL << 61) - 1)
#define BASE 0x1b873593cc9e2d51ULL

struct hash {
    uint64_t values[2]; // as in a digest
    uint64_t power;     // BASE to the length of the sequence
};

static const struct hash empty_hash = {{0, 0}, 1};

static uint64_t multiply_add(uint64_t a, uint64_t b, uint64_t c)
{
    unsigned __int128 sum = (unsigned __int128)a * b + c;
    uint64_t folded = (uint64_t)(sum & PRIME) + (uint64_t)(sum >> 61);
    return folded >= PRIME ? folded - PRIME : folded;
}

static struct hash hash_joined(struct hash first, struct hash second)
{
    return (struct hash){{multiply_add(first.power, second.values[0], first.values[0]),
                          multiply_add(first.power, second.values[1], first.values[1])},
                         multiply_add(first.power, second.power, 0)};
}

static struct hash hash_repeated(struct hash hash, uint64_t count)
{
    struct hash result = empty_hash;
    for (; count; count /= 2, hash = hash_joined(hash, hash))
        if (count % 2)
            result = hash_joined(result, hash);
    return result;
}

static struct hash hash_of_basic(uint8_t type, uint8_t size)
{
    uint64_t class = basic_types[type].class;
    return (struct hash){{(class == UNSIGNED ? SIGNED : class) << 8 | size, class << 8 | size}, BASE};
}

// ---- Building

struct signature {
    uint64_t references, size;
    struct hash hash;
    struct outline outline;
    // None for a basic type.
    VECTOR(struct repetition {
        uint64_t count;
        struct signature *inner;
    })
    parts;
};

struct signature *signature_new(void)
{
    struct signature *signature = xcalloc(1, sizeof *signature);
    signature->references = 1;
    signature->hash = empty_hash;
    return signature;
}

struct signature *signature_retain(struct signature *signature)
{
    if (signature)
        signature->references++;
    return signature;
}

void signature_release(struct signature *signature)
{
    if (!signature || --signature->references)
        return;
    for (size_t i = 0; i < signature->parts.count; i++)
        signature_release(signature->parts.items[i].inner);
    free(signature->parts.items);
    free(signature);
}

static void append_basic(struct signature *signature, uint64_t count, const char *name, uint64_t size)
{
    struct signature *basic = signature_of_basic(name, size);
    signature_append(signature, count, basic);
    signature_release(basic);
}

struct signature *signature_of_basic(const char *name, uint64_t size)
{
    struct signature *signature = signature_new();
    for (size_t i = 0; i < COUNT_OF(pair_types); i++) {
        if (!equal(pair_types[i].name, name))
            continue;
        bool has_int = pair_types[i].has_int;
        append_basic(signature, has_int ? 1 : 2, pair_types[i].value, has_int ? size - sizeof(int) : size / 2);
        append_basic(signature, has_int, "MPI_INT", sizeof(int));
        return signature;
    }
    uint8_t type = COUNT_OF(basic_types) - 1;
    while (type && !equal(basic_types[type].name, name))
        type--;
    uint8_t unit = type ? size : 1;
    signature->size = size;
    signature->hash = hash_of_basic(type, unit);
    signature->outline = (struct outline){
        {1}, {type}, {unit}, .run_count = 1, .is_uniform = true, .is_untyped = basic_types[type].class == UNTYPED};
    return signature;
}

static enum value_class class_of(uint8_t type)
{
    static const enum value_class classes[] = {
        [UNTYPED] = VALUE_OTHER, [SIGNED] = VALUE_INTEGER,  [UNSIGNED] = VALUE_INTEGER,
        [REAL] = VALUE_REAL,     [COMPLEX] = VALUE_COMPLEX, [LOGICAL] = VALUE_LOGICAL};
    return classes[basic_types[type].class];
}

struct basic_value signature_value_at(const struct signature *signature, uint64_t position)
{
    if (!signature || !signature->parts.count || position >= signature->size)
        return (struct basic_value){0};
    while (signature->parts.count) {
        const struct repetition *part = signature->parts.items;
        for (; position >= part->count * part->inner->size; part++)
            position -= part->count * part->inner->size;
        signature = part->inner;
        position %= signature->size;
    }
    uint8_t type = signature->outline.types[0];
    return (struct basic_value){type ? basic_types[type].name : "value", signature->size, position, class_of(type)};
}

struct number_type signature_number_type(const struct signature *signature)
{
    if (!signature || !signature->outline.is_uniform || signature->outline.run_count != 1)
        return (struct number_type){0};
    uint8_t type = signature->outline.types[0];
    return (struct number_type){basic_types[type].name, class_of(type), signature->outline.sizes[0],
                                basic_types[type].class == UNSIGNED};
}

static void outline_add(struct outline *outline, uint64_t count, uint8_t type, uint8_t size)
{
    if (outline->is_cut)
        return;
    unsigned last = outline->run_count - 1;
    if (outline->run_count && outline->types[last] == type && outline->sizes[last] == size) {
        outline->counts[last] = min_u64(outline->counts[last] + count, UINT32_MAX);
    } else if (outline->run_count < DIGEST_RUNS) {
        outline->counts[outline->run_count] = min_u64(count, UINT32_MAX);
        outline->types[outline->run_count] = type;
        outline->sizes[outline->run_count++] = size;
    } else {
        outline->is_cut = true;
    }
}

static void outline_append(struct outline *outline, uint64_t count, const struct signature *inner)
{
    const struct outline *from = &inner->outline;
    if (from->is_uniform)
        outline_add(outline, count * inner->size / from->sizes[0], from->types[0], from->sizes[0]);
    // Each copy of a mixed signature adds a run, so this soon ends.
    for (; !from->is_uniform && count && !outline->is_cut; count--) {
        for (unsigned i = 0; i < from->run_count; i++)
            outline_add(outline, from->counts[i], from->types[i], from->sizes[i]);
        outline->is_cut |= from->is_cut;
    }
    outline->is_untyped |= from->is_untyped;
    outline->is_uniform = outline->run_count == 1;
}

void signature_append(struct signature *signature, uint64_t count, struct signature *inner)
{
    if (!count || !inner->size)
        return;
    signature->size += count * inner->size;
    signature->hash = hash_joined(signature->hash, hash_repeated(inner->hash, count));
    outline_append(&signature->outline, count, inner);
    struct repetition *last = signature->parts.count ? &signature->parts.items[signature->parts.count - 1] : NULL;
    if (last && last->inner == inner)
        last->count += count;
    else
        *VECTOR_PUSH(&signature->parts) = (struct repetition){count, signature_retain(inner)};
}

// ---- Digests

static struct hash hash_of_uniform(const struct outline *outline, uint64_t bytes)
{
    return hash_repeated(hash_of_basic(outline->types[0], outline->sizes[0]), bytes / outline->sizes[0]);
}

// A basic type that the prefix cuts in two is left out, so that no whole message has such a hash.
static struct hash hash_of_prefix(const struct signature *signature, uint64_t bytes)
{
    if (signature->outline.is_uniform)
        return hash_of_uniform(&signature->outline, bytes);
    struct hash hash = hash_repeated(signature->hash, bytes / signature->size);
    bytes %= signature->size;
    for (const struct repetition *part = signature->parts.items; bytes; part++) {
        uint64_t taken = min_u64(bytes, part->count * part->inner->size);
        hash = hash_joined(hash, hash_of_prefix(part->inner, taken));
        bytes -= taken;
    }
    return hash;
}

struct digest signature_digest(const struct signature *signature, uint64_t bytes)
{
    if (!bytes || signature->outline.is_uniform)
        return (struct digest){.bytes = bytes, .outline = signature->outline};
    struct hash hash = hash_of_prefix(signature, bytes);
    return (struct digest){
        bytes, {hash.values[0], hash.values[1]}, min_u64(bytes / signature->size, UINT32_MAX), signature->outline};
}

static struct hash hash_of_digest(const struct digest *digest, bool are_both_uniform)
{
    if (are_both_uniform)
        return hash_of_basic(digest->outline.types[0], digest->outline.sizes[0]);
    return digest->outline.is_uniform ? hash_of_uniform(&digest->outline, digest->bytes)
                                      : (struct hash){{digest->hashes[0], digest->hashes[1]}, 0};
}

enum likeness digests_compare(const struct digest *a, const struct digest *b)
{
    if (a->bytes != b->bytes)
        return LIKENESS_NONE;
    if (!a->bytes || a->outline.is_untyped || b->outline.is_untyped)
        return LIKENESS_SAME;
    bool are_both_uniform = a->outline.is_uniform && b->outline.is_uniform;
    struct hash first = hash_of_digest(a, are_both_uniform), second = hash_of_digest(b, are_both_uniform);
    if (first.values[0] != second.values[0])
        return LIKENESS_NONE;
    return first.values[1] == second.values[1] ? LIKENESS_SAME : LIKENESS_SIGNS_DIFFER;
}

enum likeness digest_fits(const struct digest *message, const struct signature *receive, uint64_t room)
{
    if (message->bytes > room)
        return LIKENESS_NONE;
    if (message->outline.is_uniform && receive->outline.is_uniform &&
        message->outline.types[0] == receive->outline.types[0] &&
        message->outline.sizes[0] == receive->outline.sizes[0])
        return LIKENESS_SAME;
    struct digest prefix = signature_digest(receive, message->bytes);
    return digests_compare(message, &prefix);
}

static const char *name_of(uint8_t type)
{
    return basic_types[type < COUNT_OF(basic_types) ? type : 0].name;
}

struct digest_text digest_text(const struct digest *digest)
{
    const struct outline *outline = &digest->outline;
    struct digest_text result = {"no data"};
    char *next = result.text, *end = next + sizeof result.text;
    if (!digest->bytes)
        return result;
    if (outline->is_uniform && !outline->types[0]) {
        snprintf(next, end - next, "%" PRIu64 " bytes", digest->bytes);
    } else if (outline->is_uniform) {
        snprintf(next, end - next, "%" PRIu64 " x %s", digest->bytes / outline->sizes[0], name_of(outline->types[0]));
    } else {
        next += snprintf(next, end - next, "%u x {", digest->element_count);
        for (unsigned i = 0; i < outline->run_count; i++)
            next +=
                snprintf(next, end - next, "%s%u %s", i ? ", " : "", outline->counts[i], name_of(outline->types[i]));
        snprintf(next, end - next, "%s}, %" PRIu64 " bytes", outline->is_cut ? ", ..." : "", digest->bytes);
    }
    return result;
}
