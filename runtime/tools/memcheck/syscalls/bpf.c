// What the commands of bpf write. They share one union, which must be zero beyond what a command uses, so programs
// clear it first and only the memory that it points to needs care.
#include <errno.h>
#include <linux/bpf.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "runtime/core/space.h"
#include "runtime/tools/memcheck/syscalls/shapes.h"
#include "runtime/tools/memcheck/syscalls/visit.h"

enum { ONE_PROCESSOR = 8 | 16 }; // flags that make a map with a value for each processor act as if it had one

// An array that a description may point to: where it has the pointer and the count, and the size of an element or
// where it has that.
struct described_array {
    uint16_t pointer, count, size, size_place;
};

// clang-format off
#define ARRAY_IN(type, pointer, count, ...) {offsetof(struct type, pointer), offsetof(struct type, count), __VA_ARGS__}
#define SIZED_ARRAY(pointer, count, size) ARRAY_IN(bpf_prog_info, pointer, count, 0, offsetof(struct bpf_prog_info, size))
static const struct described_array program_arrays[] = {
    ARRAY_IN(bpf_prog_info, jited_prog_insns, jited_prog_len, 1, 0),
    ARRAY_IN(bpf_prog_info, xlated_prog_insns, xlated_prog_len, 1, 0),
    ARRAY_IN(bpf_prog_info, map_ids, nr_map_ids, sizeof(uint32_t), 0),
    ARRAY_IN(bpf_prog_info, jited_ksyms, nr_jited_ksyms, sizeof(uint64_t), 0),
    ARRAY_IN(bpf_prog_info, jited_func_lens, nr_jited_func_lens, sizeof(uint32_t), 0),
    ARRAY_IN(bpf_prog_info, prog_tags, nr_prog_tags, BPF_TAG_SIZE, 0),
    SIZED_ARRAY(func_info, nr_func_info, func_info_rec_size),
    SIZED_ARRAY(line_info, nr_line_info, line_info_rec_size),
    SIZED_ARRAY(jited_line_info, nr_jited_line_info, jited_line_info_rec_size),
};
static const struct described_array type_arrays[] = {ARRAY_IN(bpf_btf_info, btf, btf_size, 1, 0)};
// clang-format on

struct element_sizes {
    uint64_t key, value;
};

static struct element_sizes sizes_of_map(uint32_t descriptor, uint64_t flags)
{
    struct bpf_map_info map = {0};
    union bpf_attr question = {.info = {.bpf_fd = descriptor, .info_len = sizeof map, .info = (uint64_t)&map}};
    syscall(SYS_bpf, BPF_OBJ_GET_INFO_BY_FD, &question, sizeof question.info);
    bool has_many = map.type == BPF_MAP_TYPE_PERCPU_HASH || map.type == BPF_MAP_TYPE_PERCPU_ARRAY ||
                    map.type == BPF_MAP_TYPE_LRU_PERCPU_HASH || map.type == BPF_MAP_TYPE_PERCPU_CGROUP_STORAGE;
    if (has_many && !(flags & ONE_PROCESSOR))
        return (struct element_sizes){map.key_size, align_up(map.value_size, 8) * get_nprocs_conf()};
    return (struct element_sizes){map.key_size, map.value_size};
}

static void visit_element(struct syscall_visit *visit, unsigned command, const union bpf_attr *attr)
{
    struct element_sizes sizes = sizes_of_map(attr->map_fd, attr->flags);
    if (attr->key)
        visit_reads(visit, "->key", attr->key, sizes.key);
    if (command == BPF_MAP_GET_NEXT_KEY)
        visit_writes(visit, "->next_key", attr->next_key, sizes.key, UINT64_MAX);
    else if (command == BPF_MAP_UPDATE_ELEM)
        visit_copies(visit, "->value", attr->value, sizes.value);
    else if (command != BPF_MAP_DELETE_ELEM)
        visit_writes(visit, "->value", attr->value, sizes.value, UINT64_MAX);
}

// The last batch comes with ENOENT.
static void visit_batch(struct syscall_visit *visit, const union bpf_attr *attr)
{
    if (!visit_succeeded(visit) && visit->result != -ENOENT)
        return;
    struct element_sizes sizes = sizes_of_map(attr->batch.map_fd, attr->batch.elem_flags);
    visit_wrote(visit, attr->batch.keys, attr->batch.count * sizes.key);
    visit_wrote(visit, attr->batch.values, attr->batch.count * sizes.value);
    visit_wrote(visit, attr->batch.out_batch, max_u64(sizes.key, sizeof(uint32_t)));
}

// Text, which is there after a failure too.
static void visit_text(struct syscall_visit *visit, const char *part, uint64_t start, uint64_t room)
{
    if (!start || !visit_may_write(visit, part, start, room) || !visit->is_after)
        return;
    uint64_t length = 0;
    while (length + 1 < room && guest_integer(start + length, 1))
        length++;
    visit_wrote(visit, start, min_u64(length + 1, room));
}

// The kernel replaces each count with the whole number, which may be more than there was room for.
static void visit_arrays(struct syscall_visit *visit, const union bpf_attr *attr, const struct described_array *array,
                         size_t count)
{
    uint64_t info = attr->info.info, length = visit_remember(visit, attr->info.info_len);
    for (; count--; array++) {
        if (max_u64(array->pointer + sizeof(uint64_t), array->count + sizeof(uint32_t)) > length)
            continue;
        uint64_t now = guest_integer(info + array->count, sizeof(uint32_t)), room = visit_remember(visit, now);
        uint64_t size = array->size ? array->size : guest_integer(info + array->size_place, sizeof(uint32_t));
        if (visit_succeeded(visit))
            visit_wrote(visit, guest_integer(info + array->pointer, sizeof(uint64_t)), min_u64(room, now) * size);
    }
}

static void visit_description(struct syscall_visit *visit, const union bpf_attr *attr)
{
    char path[32], kind[32] = "";
    snprintf(path, sizeof path, "/proc/self/fd/%u", attr->info.bpf_fd);
    visit_writes(visit, "->info", attr->info.info, attr->info.info_len, UINT64_MAX);
    if (readlink(path, kind, sizeof kind - 1) < 0)
        return;
    if (strstr(kind, "bpf-prog")) {
        visit_arrays(visit, attr, program_arrays, COUNT_OF(program_arrays));
    } else if (strstr(kind, "btf")) {
        visit_arrays(visit, attr, type_arrays, COUNT_OF(type_arrays));
        if (attr->info.info_len >= sizeof(struct bpf_btf_info))
            visit_text(visit, "->info.name", GUEST_MEMBER(attr->info.info, struct bpf_btf_info, name),
                       visit_remember(visit, GUEST_MEMBER(attr->info.info, struct bpf_btf_info, name_len)));
    }
}

static void visit_results(struct syscall_visit *visit, unsigned command, uint64_t address, const union bpf_attr *attr)
{
    switch (command) {
    case BPF_PROG_TEST_RUN:
        visit_wrote(visit, attr->test.data_out, attr->test.data_size_out);
        visit_wrote(visit, attr->test.ctx_out, attr->test.ctx_size_out);
        WROTE_MEMBER(visit, address, union bpf_attr, test.retval);
        WROTE_MEMBER(visit, address, union bpf_attr, test.duration);
        WROTE_MEMBER(visit, address, union bpf_attr, test.data_size_out);
        break;
    case BPF_PROG_QUERY:
        visit_wrote(visit, attr->query.prog_ids, attr->query.prog_cnt * sizeof(uint32_t));
        WROTE_MEMBER(visit, address, union bpf_attr, query.attach_flags);
        break;
    case BPF_TASK_FD_QUERY:
        visit_text(visit, "->buf", attr->task_fd_query.buf, attr->task_fd_query.buf_len + 1ULL);
        break;
    case BPF_PROG_GET_NEXT_ID:
    case BPF_MAP_GET_NEXT_ID:
    case BPF_BTF_GET_NEXT_ID:
    case BPF_LINK_GET_NEXT_ID:
        WROTE_MEMBER(visit, address, union bpf_attr, next_id);
        break;
    default:
        break;
    }
}

SHAPE(shape_bpf_attributes)
{
    union bpf_attr attr;
    memset(&attr, 0, sizeof attr);
    unsigned command = visit_value(visit, 1);
    uint64_t size = visit_count(visit, 3);
    if (!visit_copies(visit, "", value, size) || !guest_read(&attr, value, min_u64(size, sizeof attr)))
        return;
    switch (command) {
    case BPF_MAP_LOOKUP_ELEM:
    case BPF_MAP_LOOKUP_AND_DELETE_ELEM:
    case BPF_MAP_UPDATE_ELEM:
    case BPF_MAP_DELETE_ELEM:
    case BPF_MAP_GET_NEXT_KEY:
        visit_element(visit, command, &attr);
        break;
    case BPF_MAP_LOOKUP_BATCH:
    case BPF_MAP_LOOKUP_AND_DELETE_BATCH:
        visit_batch(visit, &attr);
        break;
    case BPF_PROG_LOAD:
        visit_reads(visit, "->insns", attr.insns, attr.insn_cnt * sizeof(struct bpf_insn));
        visit_reads_string(visit, "->license", attr.license);
        visit_text(visit, "->log_buf", attr.log_level ? attr.log_buf : 0, attr.log_size);
        break;
    case BPF_BTF_LOAD:
        visit_text(visit, "->btf_log_buf", attr.btf_log_level ? attr.btf_log_buf : 0, attr.btf_log_size);
        break;
    case BPF_OBJ_PIN:
    case BPF_OBJ_GET:
        visit_reads_string(visit, "->pathname", attr.pathname);
        break;
    case BPF_OBJ_GET_INFO_BY_FD:
        visit_description(visit, &attr);
        break;
    default:
        if (visit_succeeded(visit))
            visit_results(visit, command, value, &attr);
    }
}
