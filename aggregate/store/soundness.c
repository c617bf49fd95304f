// Finds out whether a file is safe to read, by reading it in a child process.
//
// HDF5 trusts whatever has no checksum, and can loop for ever or crash on it. That is the global heap of texts in any
// file, and all of a version 1 file. The child has a limit on the processor time of each step, so that neither a slow
// file system nor a loaded machine makes a sound file look damaged.
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "aggregate/store/internal.h"

// The longest step reads one table, which takes about a tenth of this for each byte of the file.
enum { STEP_MICROSECONDS = 250000, STEP_MICROSECONDS_PER_BYTE = 1, MAX_CHUNK_VALUES = 1 << 24 };

struct check {
    struct store store;
    bool is_in_child, has_checksums;
};

static void start_step(const struct check *check)
{
    uint64_t limit = STEP_MICROSECONDS + STEP_MICROSECONDS_PER_BYTE * check->store.file_size;
    if (check->is_in_child)
        setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value = {limit / 1000000, limit % 1000000}}, NULL);
}

// The chunks of one dataset. One that is not chunked counts as a single chunk.
struct grid {
    hid_t dataset;
    int axes;
    hsize_t shape[MAX_AXES], chunk[MAX_AXES], corner[MAX_AXES];
};

static bool next_corner(struct grid *grid)
{
    for (int axis = grid->axes - 1; axis >= 0; axis--) {
        grid->corner[axis] += grid->chunk[axis];
        if (grid->corner[axis] < grid->shape[axis])
            return true;
        grid->corner[axis] = 0;
    }
    return false;
}

// This is many times faster than inflating the chunk. A chunk of zeros would match its checksum, but is never written.
static bool has_right_checksum(const struct grid *grid, size_t size)
{
    uint32_t filters = 0;
    uint32_t stored = 0;
    uint8_t *bytes = xmalloc(size);
    if (size > sizeof stored && H5Dread_chunk(grid->dataset, H5P_DEFAULT, grid->corner, &filters, bytes) >= 0)
        memcpy(&stored, bytes + size - sizeof stored, sizeof stored);
    bool is_right = stored && stored == fletcher32(bytes, size - sizeof stored);
    free(bytes);
    return is_right;
}

static void read_values(struct store *store, const char *path, const struct grid *grid)
{
    struct block block = {.size = {1, 1, 1}};
    size_t count = 1;
    for (int axis = 0; axis < grid->axes; axis++) {
        block.start[axis] = grid->corner[axis];
        block.size[axis] = min_u64(grid->chunk[axis], grid->shape[axis] - grid->corner[axis]);
        count = min_u64(count * min_u64(block.size[axis], MAX_CHUNK_VALUES), MAX_CHUNK_VALUES);
    }
    store->failed |= count == MAX_CHUNK_VALUES;
    uint64_t *values = xcalloc(count + 1, sizeof *values);
    if (count && !store->failed)
        store_read_block(store, path, block, values);
    free(values);
}

static void check_chunks(struct check *check, const char *path, hid_t dataset, hid_t creation)
{
    struct store *store = &check->store;
    struct grid grid = {.dataset = dataset};
    grid.axes = store_read_shape(store, dataset, grid.shape);
    memcpy(grid.chunk, grid.shape, sizeof grid.chunk);
    hsize_t left = 0;
    if (H5Pget_layout(creation) == H5D_CHUNKED) {
        hid_t space = H5Dget_space(dataset);
        store_checked(store, H5Pget_chunk(creation, MAX_AXES, grid.chunk));
        store_checked(store, H5Dget_num_chunks(dataset, space, &left));
        H5Sclose(space);
    }
    for (bool has_corner = true; has_corner && !store->failed; has_corner = left && next_corner(&grid)) {
        hsize_t size = 0;
        if (left && H5Dget_chunk_storage_size(dataset, grid.corner, &size) >= 0 && size) {
            left--;
            start_step(check);
            store->failed |= size > store->file_size || (check->has_checksums && !has_right_checksum(&grid, size));
        }
        if (!check->has_checksums)
            read_values(store, path, &grid);
    }
    store->failed |= left > 0;
}

static bool ends_with_checksum(hid_t creation)
{
    int filters = H5Pget_nfilters(creation);
    return filters > 0 &&
           H5Pget_filter2(creation, filters - 1, NULL, NULL, NULL, 0, NULL, NULL) == H5Z_FILTER_FLETCHER32;
}

static void check_texts(struct store *store, const char *path, hid_t dataset, hid_t stored_type)
{
    int64_t expected = 0;
    hid_t attribute = H5Aopen(dataset, TEXT_CHECKSUM, H5P_DEFAULT);
    store_checked(store, H5Aread(attribute, H5T_NATIVE_INT64, &expected));
    H5Aclose(attribute);
    size_t count = 0;
    hid_t type = H5Tget_native_type(stored_type, H5T_DIR_DEFAULT);
    const void *items = store_read_list(store, path, H5Tcopy(type), &count);
    int64_t found = 0;
    store->failed |= !text_checksum(type, items, count, &found) || found != expected;
    H5Tclose(type);
}

// With checksums, a dataset that has none is one that the user has added. Without them, the calls must be those that a
// report makes, since damage may crash only one way of reading.
static void check_dataset(struct check *check, const char *path, hid_t dataset)
{
    struct store *store = &check->store;
    hid_t type = store_checked(store, H5Dget_type(dataset));
    hid_t creation = store_checked(store, H5Dget_create_plist(dataset));
    const struct table_layout *layout = table_layout_at(path);
    size_t count = 0;
    if (check->has_checksums) {
        if (store_checked(store, H5Aexists(dataset, TEXT_CHECKSUM)) > 0)
            check_texts(store, path, dataset, type);
        else if (ends_with_checksum(creation))
            check_chunks(check, path, dataset, creation);
    } else if (layout) {
        store_read_table(store, layout, &count);
    } else if (H5Tget_class(type) == H5T_STRING) {
        store_read_texts(store, path, &count);
    } else if (H5Tget_class(type) == H5T_INTEGER) {
        check_chunks(check, path, dataset, creation);
    }
    H5Pclose(creation);
    H5Tclose(type);
    arena_clear(&store->arena);
}

static herr_t check_link(hid_t root, const char *path, const H5L_info_t *link, void *context)
{
    struct check *check = context;
    if (link->type != H5L_TYPE_HARD)
        return 0;
    start_step(check);
    hid_t object = store_checked(&check->store, H5Oopen(root, path, H5P_DEFAULT));
    if (H5Iget_type(object) == H5I_DATASET)
        check_dataset(check, path, object);
    H5Oclose(object);
    return check->store.failed ? -1 : 0;
}

static bool is_sound(const char *path, bool is_in_child)
{
    struct check check = {.is_in_child = is_in_child};
    struct store *store = &check.store;
    start_step(&check);
    if (!store_open(store, path))
        return false;
    // Any other file is refused as soon as it is opened.
    int64_t version = store_has_attribute(store, VERSION_ATTRIBUTE) ? store_read_number(store, VERSION_ATTRIBUTE) : 0;
    if (version >= 1 && version <= FORMAT_VERSION) {
        check.has_checksums = store_has_attribute(store, "mpigrind_version" CHECKSUM_SUFFIX);
        store_read_text(store, "mpigrind_version");
        store_read_text(store, "tool");
        store_read_number(store, DIGEST_ATTRIBUTE);
        store_checked(store, H5Lvisit(store->file, H5_INDEX_NAME, H5_ITER_NATIVE, check_link, &check));
    }
    return store_close(store);
}

// The child's crash is an answer, so it must print nothing and leave no core file.
static _Noreturn void answer_in_child(const char *path, int answer)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGVTALRM, SIG_DFL);
    prctl(PR_SET_DUMPABLE, 0);
    if (answer != STDERR_FILENO)
        dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
    _exit(is_sound(path, true) && write(answer, "", 1) == 1 ? EXIT_SUCCESS : EXIT_FAILURE);
}

bool store_is_sound(const char *path)
{
    // The answer comes through a pipe, because a status is lost if whoever started us ignores SIGCHLD.
    int ends[2] = {-1, -1};
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child == 0)
        answer_in_child(path, ends[1]);
    close(ends[1]);
    // At the limit on processes, a sound file must still open.
    bool has_passed = child < 0 ? is_sound(path, false) : TEMP_FAILURE_RETRY(read(ends[0], &(char){0}, 1)) == 1;
    close(ends[0]);
    if (child > 0)
        waitpid(child, NULL, 0);
    return has_passed;
}
