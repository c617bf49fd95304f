// Describes datatypes to the runtime, by decoding how the library says that they were constructed.
#include "mpi-wrappers/wrappers.h"

#include <float.h>

// The x87 format fills only 10 of a long double's bytes.
enum { LONG_DOUBLE_BYTES = LDBL_MANT_DIG == 64 ? 10 : sizeof(long double) };

// Under MPI 4, only the large-count calls decode every type. An older library of the same ABI may lack them.
#if MPI_VERSION >= 4 && !(defined(OPEN_MPI) && OMPI_MAJOR_VERSION < 6)
#define HAS_LARGE_COUNTS 1
#pragma weak PMPI_Type_get_envelope_c
#pragma weak PMPI_Type_get_contents_c
#endif

struct envelope {
    MPI_Count integers, addresses, large_counts, types;
    int combiner;
};

struct contents {
    int *integers;
    MPI_Aint *addresses;
    MPI_Count *large_counts;
    MPI_Datatype *types;
};

static struct envelope read_envelope(MPI_Datatype type)
{
    struct envelope envelope = {.combiner = MPI_COMBINER_NAMED};
#ifdef HAS_LARGE_COUNTS
    if (PMPI_Type_get_envelope_c) {
        PMPI_Type_get_envelope_c(type, &envelope.integers, &envelope.addresses, &envelope.large_counts, &envelope.types,
                                 &envelope.combiner);
        return envelope;
    }
#endif
    int integers = 0, addresses = 0, types = 0;
    PMPI_Type_get_envelope(type, &integers, &addresses, &types, &envelope.combiner);
    return (struct envelope){integers, addresses, 0, types, envelope.combiner};
}

static int read_contents(MPI_Datatype type, const struct envelope *envelope, struct contents *contents)
{
    contents->integers = scratch_allocate(envelope->integers, sizeof(int));
    contents->addresses = scratch_allocate(envelope->addresses, sizeof(MPI_Aint));
    contents->large_counts = scratch_allocate(envelope->large_counts, sizeof(MPI_Count));
    contents->types = scratch_allocate(envelope->types, sizeof(MPI_Datatype));
#ifdef HAS_LARGE_COUNTS
    if (PMPI_Type_get_contents_c)
        return PMPI_Type_get_contents_c(type, envelope->integers, envelope->addresses, envelope->large_counts,
                                        envelope->types, contents->integers, contents->addresses,
                                        contents->large_counts, contents->types);
#endif
    return PMPI_Type_get_contents(type, (int)envelope->integers, (int)envelope->addresses, (int)envelope->types,
                                  contents->integers, contents->addresses, contents->types);
}

static void free_contents(struct contents *contents)
{
    scratch_free(contents->integers);
    scratch_free(contents->addresses);
    scratch_free(contents->large_counts);
    scratch_free(contents->types);
}

static bool is_predefined(int combiner)
{
    return combiner == MPI_COMBINER_NAMED || combiner == MPI_COMBINER_F90_REAL ||
           combiner == MPI_COMBINER_F90_COMPLEX || combiner == MPI_COMBINER_F90_INTEGER;
}

static enum type_shape shape_of(int combiner)
{
    static const struct {
        int combiner;
        enum type_shape shape;
    } shapes[] = {
        {MPI_COMBINER_DUP, SHAPE_SAME},
        {MPI_COMBINER_RESIZED, SHAPE_SAME},
        {MPI_COMBINER_CONTIGUOUS, SHAPE_CONTIGUOUS},
        {MPI_COMBINER_VECTOR, SHAPE_VECTOR},
        {MPI_COMBINER_HVECTOR, SHAPE_HVECTOR},
        {MPI_COMBINER_INDEXED, SHAPE_INDEXED},
        {MPI_COMBINER_HINDEXED, SHAPE_HINDEXED},
        {MPI_COMBINER_INDEXED_BLOCK, SHAPE_INDEXED_BLOCK},
        {MPI_COMBINER_HINDEXED_BLOCK, SHAPE_HINDEXED_BLOCK},
        {MPI_COMBINER_STRUCT, SHAPE_STRUCT},
        {MPI_COMBINER_SUBARRAY, SHAPE_SUBARRAY},
        {MPI_COMBINER_DARRAY, SHAPE_DARRAY},
    };
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
        if (shapes[i].combiner == combiner)
            return shapes[i].shape;
    return SHAPE_OPAQUE;
}

static bool holds_long_doubles(MPI_Datatype type, const struct envelope *envelope, int64_t size)
{
    if (envelope->combiner == MPI_COMBINER_NAMED)
        return type == MPI_LONG_DOUBLE || type == MPI_C_LONG_DOUBLE_COMPLEX || type == MPI_CXX_LONG_DOUBLE_COMPLEX ||
               type == MPI_LONG_DOUBLE_INT;
    int64_t parts = envelope->combiner == MPI_COMBINER_F90_COMPLEX ? 2 : 1;
    if (envelope->combiner == MPI_COMBINER_F90_INTEGER || size != parts * (int64_t)sizeof(long double))
        return false;
    struct contents contents;
    bool fits = read_contents(type, envelope, &contents) == MPI_SUCCESS && contents.integers[0] <= LDBL_DIG;
    free_contents(&contents);
    return fits;
}

static void add_run(struct type_facts *facts, int64_t *numbers, int64_t offset, int64_t length, enum content content)
{
    numbers[facts->number_count++] = offset;
    numbers[facts->number_count++] = length;
    numbers[facts->number_count++] = content;
}

static const char *basic_name(MPI_Datatype type, int combiner, char room[MPI_MAX_OBJECT_NAME])
{
    int length = 0;
    if (combiner == MPI_COMBINER_NAMED)
        return PMPI_Type_get_name(type, room, &length) == MPI_SUCCESS ? room : "";
    if (combiner == MPI_COMBINER_F90_INTEGER)
        return "MPI_Type_create_f90_integer";
    return combiner == MPI_COMBINER_F90_REAL ? "MPI_Type_create_f90_real" : "MPI_Type_create_f90_complex";
}

static struct layout *basic_layout(MPI_Datatype type, const struct envelope *envelope, struct type_facts facts)
{
    int64_t numbers[3 * 4], done = 0, wide = sizeof(long double);
    if (holds_long_doubles(type, envelope, facts.size)) {
        for (; done + wide <= facts.size && done < 2 * wide; done += wide) {
            add_run(&facts, numbers, done, LONG_DOUBLE_BYTES, CONTENT_TYPED);
            add_run(&facts, numbers, done + LONG_DOUBLE_BYTES, wide - LONG_DOUBLE_BYTES, CONTENT_PADDING);
        }
    } else if (type == MPI_SHORT_INT) {
        add_run(&facts, numbers, 0, sizeof(short), CONTENT_TYPED);
        add_run(&facts, numbers, _Alignof(int), sizeof(int), CONTENT_TYPED);
        done = facts.size;
    }
    bool is_untyped = type == MPI_BYTE || type == MPI_CHAR || type == MPI_CHARACTER || type == MPI_PACKED;
    if (done < facts.size && facts.number_count < 3 * 4)
        add_run(&facts, numbers, done, facts.size - done, is_untyped ? CONTENT_UNTYPED : CONTENT_TYPED);
    char name[MPI_MAX_OBJECT_NAME];
    facts.name = basic_name(type, envelope->combiner, name);
    facts.shape = SHAPE_BASIC;
    facts.numbers = numbers;
    return runtime_layout_make(&facts);
}

// Puts the three arrays back into the order of the constructor's arguments.
static int64_t *constructor_numbers(const struct envelope *envelope, const struct contents *contents)
{
    int64_t *numbers = scratch_allocate(envelope->integers + envelope->addresses + envelope->large_counts, 8);
    int64_t *next = numbers;
    MPI_Count leading = envelope->integers;
    if (envelope->combiner == MPI_COMBINER_SUBARRAY)
        leading = 1;
    else if (envelope->combiner == MPI_COMBINER_DARRAY)
        leading = 3;
    for (MPI_Count i = 0; i < leading; i++)
        *next++ = contents->integers[i];
    for (MPI_Count i = 0; i < envelope->large_counts; i++)
        *next++ = contents->large_counts[i];
    for (MPI_Count i = leading; i < envelope->integers; i++)
        *next++ = contents->integers[i];
    for (MPI_Count i = 0; i < envelope->addresses; i++)
        *next++ = contents->addresses[i];
    return numbers;
}

static struct layout *layout_of(MPI_Datatype type);

static struct layout *derived_layout(MPI_Datatype type, const struct envelope *envelope, struct type_facts *facts)
{
    struct contents contents;
    struct layout **inner = scratch_allocate(envelope->types, sizeof(void *));
    int64_t *numbers = NULL;
    if (read_contents(type, envelope, &contents) == MPI_SUCCESS) {
        for (MPI_Count i = 0; i < envelope->types; i++) {
            inner[i] = layout_of(contents.types[i]);
            if (!is_predefined(read_envelope(contents.types[i]).combiner))
                PMPI_Type_free(&contents.types[i]);
        }
        facts->shape = shape_of(envelope->combiner);
        facts->numbers = numbers = constructor_numbers(envelope, &contents);
        facts->number_count = envelope->integers + envelope->addresses + envelope->large_counts;
        facts->inner = inner;
        facts->inner_count = envelope->types;
    }
    struct layout *layout = runtime_layout_make(facts);
    scratch_free(numbers);
    scratch_free(inner);
    free_contents(&contents);
    return layout;
}

static struct layout *layout_of(MPI_Datatype type)
{
    MPI_Count size = 0, lower_bound = 0, extent = 0;
    PMPI_Type_size_x(type, &size);
    PMPI_Type_get_extent_x(type, &lower_bound, &extent);
    struct type_facts facts = {.shape = SHAPE_OPAQUE, .size = size, .extent = extent};
    if (!mpigrind_wrappers.checks_memory || size <= 0)
        return runtime_layout_make(&facts);
    struct envelope envelope = read_envelope(type);
    return is_predefined(envelope.combiner) ? basic_layout(type, &envelope, facts)
                                            : derived_layout(type, &envelope, &facts);
}

void type_describe(MPI_Datatype type, bool is_new, bool is_borrowed)
{
    if (is_new && !is_borrowed && !is_predefined(read_envelope(type).combiner))
        runtime_handle_made(HANDLE_DATATYPE, HANDLE_VALUE(type), true);
    else if (runtime_type_is_described(HANDLE_VALUE(type)))
        return;
    runtime_type_described(HANDLE_VALUE(type), layout_of(type));
}

void types_describe_contents(MPI_Datatype outer, const MPI_Datatype *inner)
{
    MPI_Count count = read_envelope(outer).types;
    for (MPI_Count i = 0; i < count; i++)
        type_describe(inner[i], true, false);
}

void types_describe_predefined(void)
{
    // clang-format off
    static const MPI_Datatype predefined[] = {
        MPI_BYTE, MPI_PACKED, MPI_CHAR, MPI_SIGNED_CHAR, MPI_UNSIGNED_CHAR, MPI_WCHAR, MPI_SHORT, MPI_UNSIGNED_SHORT,
        MPI_INT, MPI_UNSIGNED, MPI_LONG, MPI_UNSIGNED_LONG, MPI_LONG_LONG, MPI_UNSIGNED_LONG_LONG, MPI_FLOAT,
        MPI_DOUBLE, MPI_LONG_DOUBLE, MPI_C_BOOL, MPI_INT8_T, MPI_INT16_T, MPI_INT32_T, MPI_INT64_T, MPI_UINT8_T,
        MPI_UINT16_T, MPI_UINT32_T, MPI_UINT64_T, MPI_AINT, MPI_OFFSET, MPI_COUNT, MPI_C_COMPLEX, MPI_C_FLOAT_COMPLEX,
        MPI_C_DOUBLE_COMPLEX, MPI_C_LONG_DOUBLE_COMPLEX, MPI_CXX_BOOL, MPI_CXX_FLOAT_COMPLEX, MPI_CXX_DOUBLE_COMPLEX,
        MPI_CXX_LONG_DOUBLE_COMPLEX, MPI_FLOAT_INT, MPI_DOUBLE_INT, MPI_LONG_INT, MPI_SHORT_INT, MPI_2INT,
        MPI_LONG_DOUBLE_INT, MPI_CHARACTER, MPI_LOGICAL, MPI_INTEGER, MPI_REAL, MPI_DOUBLE_PRECISION, MPI_COMPLEX,
        MPI_DOUBLE_COMPLEX, MPI_2INTEGER, MPI_2REAL, MPI_2DOUBLE_PRECISION,
        // The optional ones.
#if defined(MPI_INTEGER1) && defined(MPI_INTEGER2) && defined(MPI_INTEGER4) && defined(MPI_INTEGER8)
        MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8,
#endif
#if defined(MPI_LOGICAL1) && defined(MPI_LOGICAL2) && defined(MPI_LOGICAL4) && defined(MPI_LOGICAL8)
        MPI_LOGICAL1, MPI_LOGICAL2, MPI_LOGICAL4, MPI_LOGICAL8,
#endif
#if defined(MPI_REAL4) && defined(MPI_REAL8) && defined(MPI_COMPLEX8) && defined(MPI_COMPLEX16)
        MPI_REAL4, MPI_REAL8, MPI_COMPLEX8, MPI_COMPLEX16,
#endif
#if defined(MPI_REAL16) && defined(MPI_COMPLEX32)
        MPI_REAL16, MPI_COMPLEX32,
#endif
#if defined(MPI_2COMPLEX) && defined(MPI_2DOUBLE_COMPLEX)
        MPI_2COMPLEX, MPI_2DOUBLE_COMPLEX,
#endif
    };
    // clang-format on
    for (size_t i = 0; i < sizeof predefined / sizeof(MPI_Datatype); i++)
        if (predefined[i] && predefined[i] != MPI_DATATYPE_NULL)
            type_describe(predefined[i], false, true);
}
