// Writes and reads run.h5. It uses no filter but shuffle, deflate and Fletcher-32, which every reader has.
#include "aggregate/store/store.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "aggregate/store/internal.h"

enum { DEFLATE_LEVEL = 1, TABLE_CHUNK_ROWS = 1024, MAX_DEFLATE_RATIO = 1100 };

hid_t store_checked(struct store *store, hid_t result)
{
    if (result < 0 && !store->failed) {
        store->failed = true;
        store->error_number = errno;
    }
    return result;
}

static void start_library(void)
{
    // HDF5's own exit handler crashes on a file that could not be closed, as on a full disk.
    H5dont_atexit();
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

bool is_hdf5_file(const char *path)
{
    start_library();
    return H5Fis_hdf5(path) > 0;
}

static bool open_file(struct store *store, const char *path, bool create)
{
    start_library();
    *store = (struct store){0};
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    // Parallel file systems often refuse locks, and a file is renamed into place only when it is whole.
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && !H5_VERSION_GE(1, 11, 0))
    H5Pset_file_locking(access, false, true);
#else
    setenv("HDF5_USE_FILE_LOCKING", "FALSE", 1);
#endif
    // In the format of HDF5 1.10, all metadata but the global heap has checksums, the indexes of chunks included.
    if (create)
        H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110);
    hid_t creation = H5Pcreate(H5P_FILE_CREATE);
    H5Pset_obj_track_times(creation, false);
    struct stat status;
    bool exists = stat(path, &status) == 0;
    store->file_size = !create && exists ? status.st_size : 0;
    // HDF5's usual driver insists on finding the real name of a file, and one in memory has none.
    if (exists && !status.st_nlink)
        H5Pset_fapl_stdio(access);
    errno = 0;
    store->file = store_checked(store, create ? H5Fcreate(path, H5F_ACC_TRUNC, creation, access)
                                              : H5Fopen(path, H5F_ACC_RDONLY, access));
    H5Pclose(creation);
    H5Pclose(access);
    store->is_open = !store->failed;
    return store->is_open;
}

bool store_create(struct store *store, const char *path)
{
    return open_file(store, path, true);
}

bool store_open(struct store *store, const char *path)
{
    return open_file(store, path, false);
}

bool store_close(struct store *store)
{
    chunks_finish(store);
    for (size_t i = 0; i < store->arrays.count; i++)
        if (store->arrays.items[i].dataset > 0)
            store_checked(store, H5Dclose(store->arrays.items[i].dataset));
    if (store->is_open)
        store_checked(store, H5Fclose(store->file));
    free(store->arrays.items);
    interner_clear(&store->paths);
    arena_clear(&store->arena);
    *store = (struct store){.failed = store->failed, .error_number = store->error_number};
    return !store->failed;
}

const char *store_path(struct store *store, const char *group, const char *name)
{
    return intern_format(&store->paths, "%s/%s", group, name);
}

static hid_t text_type(void)
{
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, H5T_VARIABLE);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

static hid_t row_type(const struct table_layout *layout)
{
    hid_t type = H5Tcreate(H5T_COMPOUND, layout->row_size);
    hid_t text = text_type();
    for (const struct field *field = layout->fields; field->name; field++)
        H5Tinsert(type, field->name, field->offset,
                  field->type == FIELD_TEXT       ? text
                  : field->type == FIELD_UNSIGNED ? H5T_NATIVE_UINT64
                                                  : H5T_NATIVE_INT64);
    H5Tclose(text);
    return type;
}

static void write_attribute(struct store *store, hid_t owner, const char *name, hid_t type, const void *value)
{
    hid_t space = H5Screate(H5S_SCALAR);
    hid_t attribute = H5Acreate2(owner, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    store_checked(store, H5Awrite(attribute, type, value));
    H5Aclose(attribute);
    H5Sclose(space);
}

static void read_attribute(struct store *store, const char *name, hid_t type, void *value)
{
    hid_t attribute = H5Aopen(store->file, name, H5P_DEFAULT);
    hid_t space = H5Aget_space(attribute);
    store_checked(store, H5Sget_simple_extent_npoints(space) == 1 ? H5Aread(attribute, type, value) : -1);
    H5Sclose(space);
    H5Aclose(attribute);
}

void store_write_number(struct store *store, const char *name, int64_t value)
{
    write_attribute(store, store->file, name, H5T_NATIVE_INT64, &value);
}

static const char *checksum_name(struct store *store, const char *name)
{
    return intern_format(&store->paths, "%s" CHECKSUM_SUFFIX, name);
}

void store_write_text(struct store *store, const char *name, const char *text)
{
    hid_t type = text_type();
    write_attribute(store, store->file, name, type, &text);
    int64_t checksum = 0;
    text_checksum(type, (const void *)&text, 1, &checksum);
    store_write_number(store, checksum_name(store, name), checksum);
    H5Tclose(type);
}

bool store_has_attribute(struct store *store, const char *name)
{
    return store_checked(store, H5Aexists(store->file, name)) > 0;
}

bool store_has(struct store *store, const char *path)
{
    return H5Lexists(store->file, path, H5P_DEFAULT) > 0;
}

int64_t store_read_number(struct store *store, const char *name)
{
    int64_t value = 0;
    read_attribute(store, name, H5T_NATIVE_INT64, &value);
    return value;
}

const char *store_read_text(struct store *store, const char *name)
{
    char *text = NULL;
    hid_t type = text_type();
    read_attribute(store, name, type, &text);
    int64_t checksum = 0;
    text_checksum(type, (const void *)&text, 1, &checksum);
    if (store_has_attribute(store, checksum_name(store, name)))
        store->failed |= store_read_number(store, checksum_name(store, name)) != checksum;
    H5Tclose(type);
    const char *kept = intern_text(&store->paths, text);
    H5free_memory(text);
    return kept;
}

// `chunk` is NULL for a dataset that is not compressed, and `limits` for one that cannot grow.
static hid_t create_dataset(struct store *store, const char *path, hid_t type, int axes, const hsize_t *shape,
                            const hsize_t *limits, const hsize_t *chunk)
{
    hid_t space = H5Screate_simple(axes, shape, limits);
    hid_t links = H5Pcreate(H5P_LINK_CREATE);
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_create_intermediate_group(links, 1);
    H5Pset_obj_track_times(creation, false);
    if (chunk) {
        H5Pset_chunk(creation, axes, chunk);
        H5Pset_shuffle(creation);
        H5Pset_deflate(creation, DEFLATE_LEVEL);
        H5Pset_fletcher32(creation);
    }
    hid_t dataset = store_checked(store, H5Dcreate2(store->file, path, type, space, links, creation, H5P_DEFAULT));
    H5Pclose(creation);
    H5Pclose(links);
    H5Sclose(space);
    return dataset;
}

// Takes `type`. HDF5 refuses to filter a list of bare texts, whose own checksum covers all that it holds.
static void write_list(struct store *store, const char *path, hid_t type, const void *items, hsize_t count,
                       hsize_t chunk)
{
    if (!store->failed) {
        chunk = H5Tget_class(type) == H5T_STRING ? 0 : min_u64(chunk, count);
        hid_t dataset = create_dataset(store, path, type, 1, &count, NULL, chunk ? &chunk : NULL);
        int64_t checksum = 0;
        if (text_checksum(type, items, count, &checksum))
            write_attribute(store, dataset, TEXT_CHECKSUM, H5T_NATIVE_INT64, &checksum);
        if (count)
            store_checked(store, H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, items));
        store_checked(store, H5Dclose(dataset));
    }
    H5Tclose(type);
}

// Arrays stay open, so that their chunk caches last, and so that their chunks can be written later.
static struct array *array_at(struct store *store, const char *path)
{
    size_t number = intern(&store->paths, path, strlen(path));
    while (store->arrays.count <= number)
        *VECTOR_PUSH(&store->arrays) = (struct array){0};
    return &store->arrays.items[number];
}

static void write_table_of_numbers(struct store *store, const struct table_layout *layout, const char *rows,
                                   hsize_t count)
{
    size_t words = layout->row_size / sizeof(uint64_t);
    hsize_t chunk = min_u64(CHUNK_VALUES / words, count);
    hid_t type = row_type(layout);
    hid_t dataset = create_dataset(store, layout->path, type, 1, &count, NULL, &chunk);
    array_at(store, layout->path)->dataset = dataset;
    H5Tclose(type);
    for (hsize_t first = 0; first < count; first += chunk) {
        size_t used = min_u64(chunk, count - first);
        memset(mempcpy(chunk_buffer(store), rows + first * layout->row_size, used * layout->row_size), 0,
               (chunk - used) * layout->row_size);
        chunk_write(store, dataset, (const hsize_t[MAX_AXES]){first}, chunk * words, words);
    }
}

void store_write_table(struct store *store, const struct table_layout *layout, const void *rows, size_t count)
{
    const struct field *field = layout->fields;
    size_t named_size = 0;
    for (; field->name && field->type != FIELD_TEXT; field++)
        named_size += sizeof(uint64_t);
    if (count && named_size && named_size == layout->row_size && !store->failed)
        write_table_of_numbers(store, layout, rows, count);
    else
        write_list(store, layout->path, row_type(layout), rows, count, TABLE_CHUNK_ROWS);
}

void store_write_texts(struct store *store, const char *path, const char *const *texts, size_t count)
{
    write_list(store, path, text_type(), texts, count, TABLE_CHUNK_ROWS);
}

void store_write_bytes(struct store *store, const char *path, const void *bytes, size_t size)
{
    write_list(store, path, H5Tcopy(H5T_NATIVE_UINT8), bytes, size, size);
}

int store_read_shape(struct store *store, hid_t dataset, hsize_t shape[MAX_AXES])
{
    hid_t space = H5Dget_space(dataset);
    int axes = H5Sget_simple_extent_ndims(space);
    store_checked(store, axes >= 1 && axes <= MAX_AXES ? H5Sget_simple_extent_dims(space, shape, NULL) : -1);
    H5Sclose(space);
    return axes;
}

static void *allocate_text(size_t size, void *arena)
{
    return arena_alloc(arena, size);
}

static void keep_text(void *text, void *arena)
{
    (void)text;
    (void)arena;
}

void *store_read_list(struct store *store, const char *path, hid_t type, size_t *count)
{
    hsize_t shape[MAX_AXES] = {0};
    hid_t dataset = H5Dopen2(store->file, path, H5P_DEFAULT);
    // A damaged length must not exhaust the memory. No item takes less than 8 bytes before it is compressed.
    uint64_t most_items = min_u64(H5Dget_storage_size(dataset), store->file_size) * MAX_DEFLATE_RATIO / 8;
    store_checked(store, store_read_shape(store, dataset, shape) == 1 && shape[0] <= most_items ? 0 : -1);
    void *items = arena_alloc(&store->arena, (store->failed ? 1 : shape[0] + 1) * H5Tget_size(type));
    hid_t transfer = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_vlen_mem_manager(transfer, allocate_text, &store->arena, keep_text, NULL);
    if (!store->failed && shape[0])
        store_checked(store, H5Dread(dataset, type, H5S_ALL, H5S_ALL, transfer, items));
    H5Pclose(transfer);
    H5Dclose(dataset);
    H5Tclose(type);
    *count = store->failed ? 0 : shape[0];
    return items;
}

static void fill_texts(char *first, size_t stride, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char **text = (const char **)(first + i * stride);
        *text = *text ? *text : "";
    }
}

void *store_read_table(struct store *store, const struct table_layout *layout, size_t *count)
{
    char *rows = store_read_list(store, layout->path, row_type(layout), count);
    for (const struct field *field = layout->fields; field->name; field++)
        if (field->type == FIELD_TEXT)
            fill_texts(rows + field->offset, layout->row_size, *count);
    return rows;
}

const char **store_read_texts(struct store *store, const char *path, size_t *count)
{
    const char **texts = store_read_list(store, path, text_type(), count);
    fill_texts((char *)texts, sizeof *texts, *count);
    return texts;
}

const void *store_read_bytes(struct store *store, const char *path, size_t *size)
{
    return store_read_list(store, path, H5Tcopy(H5T_NATIVE_UINT8), size);
}

hid_t store_open_array(struct store *store, const char *path)
{
    struct array *array = array_at(store, path);
    if (!array->dataset)
        array->dataset = store_checked(store, H5Dopen2(store->file, path, H5P_DEFAULT));
    return array->dataset;
}

void store_make_array(struct store *store, const char *path, int axes, const size_t *chunk)
{
    static const hsize_t empty[MAX_AXES];
    static const hsize_t unlimited[MAX_AXES] = {H5S_UNLIMITED, H5S_UNLIMITED, H5S_UNLIMITED};
    struct array *array = array_at(store, path);
    if (array->dataset || store->failed)
        return;
    hsize_t chunk_shape[MAX_AXES];
    for (int axis = 0; axis < MAX_AXES; axis++)
        chunk_shape[axis] = array->chunk[axis] = axis < axes ? max_u64(chunk[axis], 1) : 1;
    array->dataset = create_dataset(store, path, H5T_STD_U64LE, axes, empty, unlimited, chunk_shape);
}

static bool is_all_zero(const uint64_t *values, size_t count)
{
    return !values[0] && memcmp(values, values + 1, (count - 1) * sizeof *values) == 0;
}

// Copies the chunk at `corner` out of a block of that size, with zeros where it sticks out. Chunks are one value deep,
// and so are the blocks that are written.
static void gather_chunk(const size_t *chunk, const size_t *corner, const size_t *size, const uint64_t *values,
                         uint64_t *gathered)
{
    size_t rows = min_u64(chunk[0], size[0] - corner[0]), width = min_u64(chunk[1], size[1] - corner[1]);
    values += corner[0] * size[1] + corner[1];
    if (rows < chunk[0] || width < chunk[1])
        memset(gathered, 0, chunk[0] * chunk[1] * sizeof *gathered);
    if (chunk[1] == size[1])
        memcpy(gathered, values, rows * width * sizeof *values);
    else
        for (size_t i = 0; i < rows; i++)
            memcpy(gathered + i * chunk[1], values + i * size[1], width * sizeof *values);
}

static void write_chunks(struct store *store, const struct array *array, const struct block *block,
                         const uint64_t *values)
{
    const size_t *chunk = array->chunk;
    size_t at[2];
    for (at[0] = 0; at[0] < block->size[0] && !store->failed; at[0] += chunk[0]) {
        for (at[1] = 0; at[1] < block->size[1]; at[1] += chunk[1]) {
            const hsize_t offset[] = {block->start[0] + at[0], block->start[1] + at[1], block->start[2]};
            uint64_t *gathered = chunk_buffer(store);
            gather_chunk(chunk, at, block->size, values, gathered);
            if (!is_all_zero(gathered, chunk[0] * chunk[1]))
                chunk_write(store, array->dataset, offset, chunk[0] * chunk[1], 1);
        }
    }
}

static void read_block(struct store *store, hid_t dataset, int axes, const struct block *block, uint64_t *values)
{
    hsize_t start[MAX_AXES];
    hsize_t size[MAX_AXES];
    for (int axis = 0; axis < axes; axis++) {
        start[axis] = block->start[axis];
        size[axis] = block->size[axis];
        if (!size[axis])
            return;
    }
    hid_t memory = H5Screate_simple(axes, size, NULL);
    hid_t space = H5Dget_space(dataset);
    H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, size, NULL);
    store_checked(store, H5Dread(dataset, H5T_NATIVE_UINT64, memory, space, H5P_DEFAULT, values));
    H5Sclose(space);
    H5Sclose(memory);
}

void store_write_block(struct store *store, const char *path, struct block block, const uint64_t *values)
{
    hsize_t shape[MAX_AXES] = {0};
    hid_t dataset = store_open_array(store, path);
    int axes = store_read_shape(store, dataset, shape);
    if (store->failed)
        return;
    bool grows = false;
    for (int axis = 0; axis < axes; axis++) {
        grows |= block.start[axis] + block.size[axis] > shape[axis];
        shape[axis] = max_u64(shape[axis], block.start[axis] + block.size[axis]);
    }
    if (grows)
        store_checked(store, H5Dset_extent(dataset, shape));
    for (int axis = axes; axis < MAX_AXES; axis++)
        block.size[axis] = 1;
    if (values)
        write_chunks(store, array_at(store, path), &block, values);
}

void store_read_block(struct store *store, const char *path, struct block block, uint64_t *values)
{
    hsize_t shape[MAX_AXES];
    hid_t dataset = store_open_array(store, path);
    int axes = store_read_shape(store, dataset, shape);
    if (!store->failed)
        read_block(store, dataset, axes, &block, values);
    if (store->failed)
        memset(values, 0, block.size[0] * max_u64(block.size[1], 1) * max_u64(block.size[2], 1) * sizeof *values);
}

size_t store_group_size(struct store *store, const char *group)
{
    H5G_info_t info = {0};
    if (store_has(store, group))
        store_checked(store, H5Gget_info_by_name(store->file, group, &info, H5P_DEFAULT));
    return info.nlinks;
}

struct copying {
    struct store *to, *from;
    const char *group;
};

static herr_t copy_bytes(hid_t group, const char *name, const H5L_info_t *link, void *context)
{
    struct copying *copying = context;
    const char *path = store_path(copying->to, copying->group, name);
    if (link->type != H5L_TYPE_HARD || store_has(copying->to, path))
        return 0;
    hsize_t shape[MAX_AXES] = {0};
    hid_t dataset = H5Dopen2(group, name, H5P_DEFAULT);
    if (store_read_shape(copying->from, dataset, shape) == 1 &&
        shape[0] <= copying->from->file_size * MAX_DEFLATE_RATIO) {
        void *bytes = xmalloc(shape[0] + 1);
        if (store_checked(copying->from, H5Dread(dataset, H5T_NATIVE_UINT8, H5S_ALL, H5S_ALL, H5P_DEFAULT, bytes)) >= 0)
            store_write_bytes(copying->to, path, bytes, shape[0]);
        free(bytes);
    }
    H5Dclose(dataset);
    return 0;
}

void store_copy_missing_bytes(struct store *to, struct store *from, const char *group)
{
    if (store_has(from, group))
        H5Literate_by_name(from->file, group, H5_INDEX_NAME, H5_ITER_INC, NULL, copy_bytes,
                           &(struct copying){to, from, group}, H5P_DEFAULT);
}
