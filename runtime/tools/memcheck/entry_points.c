// The table of other allocators' entry points. See entry_points.h.
#include "runtime/tools/memcheck/entry_points.h"

const struct entry_point standard_entry_points[] = {
    {"malloc __libc_malloc", ENTRY_ALLOCATES, "s", 0},
    {"free cfree vfree __libc_free __libc_cfree free_sized free_aligned_sized", ENTRY_RELEASES, "b", 0},
    {"calloc __libc_calloc", ENTRY_ALLOCATES, "cs", ENTRY_ZEROES},
    {"realloc __libc_realloc", ENTRY_RESIZES, "bs", ENTRY_IS_REALLOC},
    {"reallocf", ENTRY_RESIZES, "bs", ENTRY_FREES_ON_FAILURE},
    {"reallocarray", ENTRY_RESIZES, "bcs", ENTRY_IS_REALLOC},
    {"memalign aligned_alloc __libc_memalign", ENTRY_ALLOCATES, "as", 0},
    {"posix_memalign __posix_memalign", ENTRY_ALLOCATES, "pas", 0},
    {"valloc __libc_valloc", ENTRY_ALLOCATES, "s", ENTRY_PAGE_ALIGNED},
    {"pvalloc __libc_pvalloc", ENTRY_ALLOCATES, "s", ENTRY_PAGE_ALIGNED | ENTRY_WHOLE_PAGES},
    {"malloc_usable_size malloc_size", ENTRY_MEASURES, "b", 0},
    {"malloc_good_size", ENTRY_ROUNDS, "s", 0},
    {0},
};

static const struct entry_point jemalloc[] = {
    {"mallocx", ENTRY_ALLOCATES, "sf", 0},
    {"rallocx", ENTRY_RESIZES, "bsf", ENTRY_KEEPS_EMPTY},
    {"dallocx sdallocx", ENTRY_RELEASES, "b", ENTRY_ANY_FAMILY},
    // xallocx() says that it could not resize in place by returning the old size.
    {"sallocx xallocx", ENTRY_MEASURES, "b", 0},
    {"nallocx", ENTRY_ROUNDS, "sf", 0},
    {0},
};

static const struct entry_point tcmalloc[] = {
    {"tc_malloc tc_malloc_skip_new_handler", ENTRY_ALLOCATES, "s", 0},
    {"tc_calloc", ENTRY_ALLOCATES, "cs", ENTRY_ZEROES},
    {"tc_realloc", ENTRY_RESIZES, "bs", ENTRY_IS_REALLOC},
    {"tc_memalign", ENTRY_ALLOCATES, "as", 0},
    {"tc_posix_memalign", ENTRY_ALLOCATES, "pas", 0},
    {"tc_valloc", ENTRY_ALLOCATES, "s", ENTRY_PAGE_ALIGNED},
    {"tc_pvalloc", ENTRY_ALLOCATES, "s", ENTRY_PAGE_ALIGNED | ENTRY_WHOLE_PAGES},
    {"tc_new tc_newarray", ENTRY_ALLOCATES, "s", ENTRY_ANY_FAMILY | ENTRY_THROWS},
    {"tc_new_nothrow tc_newarray_nothrow", ENTRY_ALLOCATES, "s", ENTRY_ANY_FAMILY},
    {"tc_new_aligned tc_newarray_aligned", ENTRY_ALLOCATES, "sa", ENTRY_ANY_FAMILY | ENTRY_THROWS},
    {"tc_new_aligned_nothrow tc_newarray_aligned_nothrow", ENTRY_ALLOCATES, "sa", ENTRY_ANY_FAMILY},
    {"tc_free tc_cfree tc_free_sized tc_free_aligned_sized tc_delete tc_delete_sized tc_delete_nothrow "
     "tc_delete_aligned tc_delete_sized_aligned tc_delete_aligned_nothrow tc_deletearray tc_deletearray_sized "
     "tc_deletearray_nothrow tc_deletearray_aligned tc_deletearray_sized_aligned tc_deletearray_aligned_nothrow",
     ENTRY_RELEASES, "b", ENTRY_ANY_FAMILY},
    {"tc_malloc_size MallocExtension_GetAllocatedSize", ENTRY_MEASURES, "b", 0},
    {"tc_nallocx nallocx MallocExtension_GetEstimatedAllocatedSize", ENTRY_ROUNDS, "s", 0},
    {"MallocExtension_GetOwnership", ENTRY_OWNS, "b", 0},
    {"_ZN15MallocExtension8RegisterEPS_ _ZN15MallocExtension8instanceEv _ZL10InitModulev _ZN13TCMallocGuardC1Ev",
     ENTRY_INTERNAL, "", 0},
    // The virtual functions of MallocExtension::instance().
    {"_ZN22TCMallocImplementation16GetAllocatedSizeEPKv _ZN25DebugMallocImplementation16GetAllocatedSizeEPKv",
     ENTRY_MEASURES, "-b", 0},
    {"_ZN22TCMallocImplementation25GetEstimatedAllocatedSizeEm", ENTRY_ROUNDS, "-s", 0},
    {"_ZN22TCMallocImplementation12GetOwnershipEPKv _ZN25DebugMallocImplementation12GetOwnershipEPKv", ENTRY_OWNS, "-b",
     0},
    {0},
};

static const struct entry_point mimalloc[] = {
    {"mi_malloc mi_malloc_small", ENTRY_ALLOCATES, "s", 0},
    {"mi_zalloc mi_zalloc_small", ENTRY_ALLOCATES, "s", ENTRY_ZEROES},
    {"mi_mallocn", ENTRY_ALLOCATES, "cs", 0},
    {"mi_calloc", ENTRY_ALLOCATES, "cs", ENTRY_ZEROES},
    {"mi_malloc_aligned", ENTRY_ALLOCATES, "sa", 0},
    {"mi_zalloc_aligned", ENTRY_ALLOCATES, "sa", ENTRY_ZEROES},
    {"mi_calloc_aligned", ENTRY_ALLOCATES, "csa", ENTRY_ZEROES},
    {"mi_malloc_aligned_at", ENTRY_ALLOCATES, "sao", 0},
    {"mi_zalloc_aligned_at", ENTRY_ALLOCATES, "sao", ENTRY_ZEROES},
    {"mi_calloc_aligned_at", ENTRY_ALLOCATES, "csao", ENTRY_ZEROES},
    {"mi_memalign mi_aligned_alloc _aligned_malloc", ENTRY_ALLOCATES, "as", 0},
    {"mi_posix_memalign", ENTRY_ALLOCATES, "pas", 0},
    {"mi_valloc", ENTRY_ALLOCATES, "s", ENTRY_PAGE_ALIGNED},
    {"mi_pvalloc", ENTRY_ALLOCATES, "s", ENTRY_PAGE_ALIGNED | ENTRY_WHOLE_PAGES},
    {"mi_new", ENTRY_ALLOCATES, "s", ENTRY_ANY_FAMILY | ENTRY_THROWS},
    {"mi_new_n", ENTRY_ALLOCATES, "cs", ENTRY_ANY_FAMILY | ENTRY_THROWS},
    {"mi_new_nothrow", ENTRY_ALLOCATES, "s", ENTRY_ANY_FAMILY},
    {"mi_new_aligned", ENTRY_ALLOCATES, "sa", ENTRY_ANY_FAMILY | ENTRY_THROWS},
    {"mi_new_aligned_nothrow", ENTRY_ALLOCATES, "sa", ENTRY_ANY_FAMILY},
    {"mi_strdup strdup", ENTRY_DUPLICATES, "t", 0},
    {"mi_strndup strndup", ENTRY_DUPLICATES, "ts", 0},
    {"mi_realloc", ENTRY_RESIZES, "bs", 0},
    {"mi_reallocf", ENTRY_RESIZES, "bs", ENTRY_FREES_ON_FAILURE},
    {"mi_reallocn mi_reallocarray", ENTRY_RESIZES, "bcs", 0},
    {"mi_rezalloc", ENTRY_RESIZES, "bs", ENTRY_ZEROES},
    {"mi_recalloc", ENTRY_RESIZES, "bcs", ENTRY_ZEROES},
    {"mi_realloc_aligned mi_realloc_aligned_at", ENTRY_RESIZES, "bsa", 0},
    {"mi_rezalloc_aligned mi_rezalloc_aligned_at", ENTRY_RESIZES, "bsa", ENTRY_ZEROES},
    {"mi_recalloc_aligned mi_recalloc_aligned_at mi_aligned_recalloc mi_aligned_offset_recalloc", ENTRY_RESIZES, "bcsa",
     ENTRY_ZEROES},
    {"mi_new_realloc", ENTRY_RESIZES, "bs", ENTRY_ANY_FAMILY | ENTRY_THROWS},
    {"mi_new_reallocn", ENTRY_RESIZES, "bcs", ENTRY_ANY_FAMILY | ENTRY_THROWS},
    {"mi_free mi_cfree mi_free_size mi_free_aligned mi_free_size_aligned", ENTRY_RELEASES, "b", ENTRY_ANY_FAMILY},
    {"mi_expand mi__expand", ENTRY_EXPANDS, "bs", 0},
    {"mi_usable_size mi_malloc_size mi_malloc_usable_size", ENTRY_MEASURES, "b", 0},
    {"mi_good_size mi_malloc_good_size", ENTRY_ROUNDS, "s", 0},
    {"mi_is_in_heap_region mi_check_owned", ENTRY_OWNS, "b", 0},
    // These may be given a block of the checked heap.
    {"mi_heap_realloc mi_heap_reallocf", ENTRY_RESIZES, "-bs", 0},
    {"mi_heap_reallocn", ENTRY_RESIZES, "-bcs", 0},
    {"mi_heap_rezalloc", ENTRY_RESIZES, "-bs", ENTRY_ZEROES},
    {"mi_heap_recalloc", ENTRY_RESIZES, "-bcs", ENTRY_ZEROES},
    {"mi_heap_realloc_aligned", ENTRY_RESIZES, "-bsa", 0},
    {"mi_heap_new mi_heap_new_in_arena mi_heap_new_ex", ENTRY_UNCHECKED, "", 0},
    {0},
};

static const struct entry_point tbb[] = {
    {"scalable_malloc", ENTRY_ALLOCATES, "s", 0},
    {"scalable_calloc", ENTRY_ALLOCATES, "cs", ENTRY_ZEROES},
    {"scalable_aligned_malloc", ENTRY_ALLOCATES, "sa", 0},
    {"scalable_posix_memalign", ENTRY_ALLOCATES, "pas", 0},
    {"scalable_realloc __TBB_malloc_safer_realloc", ENTRY_RESIZES, "bs", 0},
    {"scalable_aligned_realloc __TBB_malloc_safer_aligned_realloc", ENTRY_RESIZES, "bsa", 0},
    {"scalable_free scalable_aligned_free __TBB_malloc_safer_free", ENTRY_RELEASES, "b", ENTRY_ANY_FAMILY},
    {"scalable_msize __TBB_malloc_safer_msize __TBB_malloc_safer_aligned_msize", ENTRY_MEASURES, "b", 0},
    {"_ZN3rml11pool_createElPKNS_13MemPoolPolicyE _ZN3rml14pool_create_v1ElPKNS_13MemPoolPolicyEPPNS_10MemoryPoolE",
     ENTRY_UNCHECKED, "", 0},
    {0},
};

static const struct entry_point only_standard[] = {{0}};

const struct allocator_library allocator_libraries[] = {
    {{"mallocx", "mallctl"}, jemalloc, NULL, 0},
    {{"je_mallocx", "je_mallctl"}, jemalloc, "je_", 0},
    {{"tc_malloc", "tc_malloc_size"}, tcmalloc, NULL, 0},
    {{"mi_malloc", "mi_usable_size"}, mimalloc, NULL, ENTRY_KEEPS_EMPTY},
    {{"scalable_malloc", "scalable_msize"}, tbb, NULL, 0},
    {{"__TBB_malloc_proxy", "malloc"}, only_standard, NULL, 0},
    {.markers = {NULL}},
};
