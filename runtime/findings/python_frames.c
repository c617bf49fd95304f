// Adds the frames of CPython 3.11 to 3.14 to a finding's stack, by reading the interpreter's own structures.
//
// They follow the native frames, so that suppressions match as they would without them. Each is a code_ref in no
// module, whose number is a hash of its function, file and line, and so means the same on every rank.
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "common/containers/map.h"
#include "common/own_code.h"
#include "common/symbolizer/symbolizer.h"
#include "common/text.h"
#include "runtime/core/space.h"
#include "runtime/findings/internal.h"

// The kernel's half of the 48 bits, where no guest has code.
#define FIRST_REF (1ULL << 47)

enum { MOST_THREADS = 4096, MOST_FRAMES = 256, OWN_FRAMES = 4, LONGEST_NAME = 4096, LONGEST_LINE_TABLE = 1 << 24 };

// The offsets that all these versions share.
enum { OBJECT_TYPE = 8, OBJECT_LENGTH = 16, BYTES_DATA = 32, STRING_STATE = 32, THREAD_NEXT = 8 };
enum { FRAME_INSTRUCTION = 56, CODE_FILE = 112, CODE_NAME = 128, CODE_LINE_TABLE = 136 };
// Since 3.13, _PyRuntime opens with a table for debuggers. These are places in that table.
enum { DEBUG_IS_FREE_THREADED = 16, DEBUG_INTERPRETERS = 40, DEBUG_THREADS = 72 };

static const struct python_layout {
    uint64_t version;
    uint64_t interpreters, threads; // 0 if the table for debuggers has them
    uint64_t thread_id, thread_frame;
    int64_t c_frame; // where the innermost frame is in what `thread_frame` points to; -1 if that is the frame
    uint64_t frame_code, frame_previous, code_first_line, code_instructions, ascii_data, other_data;
} layouts[] = {
    {0x30b, 40, 16, 160, 56, 8, 32, 48, 72, 184, 48, 72},
    {0x30c, 40, 72, 144, 56, 0, 0, 8, 68, 192, 40, 56},
    {0x30d, 0, 0, 160, 72, -1, 0, 8, 68, 200, 40, 56},
    {0x30e, 0, 0, 160, 72, -1, 0, 8, 68, 208, 40, 56},
};

static _Atomic uint64_t runtime_address;
static uint64_t version_address, code_type;
static bool is_read_by_own_thread;
static struct map frames_by_ref;  // source_frame
static struct map stacks_by_path; // stack_id, by a hash of the native stack and the interpreter's instructions

void python_add_module(const struct module *module)
{
    struct symbol runtime, version, type;
    if (runtime_address || !module_find_symbol(module, "_PyRuntime", &runtime) ||
        !module_find_symbol(module, "Py_Version", &version) || !module_find_symbol(module, "PyCode_Type", &type))
        return;
    version_address = version.address;
    code_type = type.address;
    runtime_address = runtime.address;
}

// The deadlock's watchdog is no thread of the guest's, and so cannot recover from a fault.
static bool read_memory(void *to, uint64_t from, size_t size)
{
    if (is_read_by_own_thread)
        return guest_read(to, from, size);
    return process_vm_readv(getpid(), &(struct iovec){to, size}, 1, &(struct iovec){(void *)from, size}, 1, 0) ==
           (ssize_t)size;
}

// 0 if it cannot be read.
static uint64_t word_at(uint64_t base, uint64_t offset)
{
    uint64_t word = 0;
    return base && read_memory(&word, base + offset, sizeof word) ? word : 0;
}

static const struct python_layout *find_layout(void)
{
    uint64_t version = word_at(version_address, 0) >> 16;
    for (const struct python_layout *layout = layouts; layout < layouts + COUNT_OF(layouts); layout++)
        if (layout->version == version && (layout->interpreters || !word_at(runtime_address, DEBUG_IS_FREE_THREADED)))
            return layout;
    return NULL;
}

// A thread that is inside MPI has let go of the interpreter's lock, so it is found by its id.
static uint64_t innermost_frame(const struct python_layout *layout, int tid)
{
    uint64_t interpreters = layout->interpreters ? layout->interpreters : word_at(runtime_address, DEBUG_INTERPRETERS);
    uint64_t threads = layout->threads ? layout->threads : word_at(runtime_address, DEBUG_THREADS);
    uint64_t state = word_at(word_at(runtime_address, interpreters), threads);
    for (size_t i = 0; state && i < MOST_THREADS; i++, state = word_at(state, THREAD_NEXT)) {
        uint64_t frame = word_at(state, layout->thread_id) == (uint64_t)tid ? word_at(state, layout->thread_frame) : 0;
        if (frame)
            return layout->c_frame < 0 ? frame : word_at(frame, layout->c_frame);
    }
    return 0;
}

static void put_utf8(FILE *stream, uint32_t character)
{
    int trailing = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    fputc((int)(trailing ? (0xff80U >> trailing & 0xff) | character >> 6 * trailing : character), stream);
    while (trailing--)
        fputc((int)(0x80 | (character >> 6 * trailing & 0x3f)), stream);
}

// The caller frees it. A string's state has the width of its characters in bits 2 to 4, and whether it is ASCII in 6.
static char *read_string(const struct python_layout *layout, uint64_t string)
{
    uint64_t state = word_at(string, STRING_STATE), width = state >> 2 & 7;
    uint64_t data = string + (state & 0x40 ? layout->ascii_data : layout->other_data);
    uint64_t length = width <= sizeof(uint32_t) ? min_u64(word_at(string, OBJECT_LENGTH), LONGEST_NAME) : 0;
    struct text text;
    text_open(&text);
    for (uint32_t character = 0; length-- && read_memory(&character, data, width); data += width)
        put_utf8(text.stream, character & 0x1fffff);
    return text_close(&text);
}

// Six bits a byte, lowest first, and then the sign in the lowest bit of all.
static int64_t read_signed(const uint8_t *bytes, const uint8_t *end)
{
    uint64_t number = 0;
    for (unsigned shift = 0; bytes < end && shift < 32; shift += 6) {
        number |= (uint64_t)(*bytes & 63) << shift;
        if (!(*bytes++ & 64))
            break;
    }
    return number & 1 ? -(int64_t)(number >> 1) : (int64_t)(number >> 1);
}

// An entry of the line table starts with the only byte that has its top bit set. That byte has the entry's form, and
// how many two-byte units of code it covers.
static unsigned read_line(const struct python_layout *layout, uint64_t code, uint64_t instruction)
{
    enum { FORM_SAME_LINE = 10, FORM_NO_COLUMNS = 13, FORM_LONG = 14 };
    int64_t line = (int32_t)word_at(code, layout->code_first_line);
    int64_t units = (int64_t)(instruction - code - layout->code_instructions) / 2;
    uint64_t table = word_at(code, CODE_LINE_TABLE), size = min_u64(word_at(table, OBJECT_LENGTH), LONGEST_LINE_TABLE);
    uint8_t *bytes = xmalloc(size + 1);
    const uint8_t *end = bytes + (read_memory(bytes, table + BYTES_DATA, size) ? size : 0);
    for (const uint8_t *next = bytes; next < end && units >= 0; next++) {
        if (!(*next & 0x80))
            continue;
        int form = *next >> 3 & 15;
        if (form == FORM_NO_COLUMNS || form == FORM_LONG)
            line += read_signed(next + 1, end);
        else if (form > FORM_SAME_LINE && form < FORM_NO_COLUMNS)
            line += form - FORM_SAME_LINE;
        units -= (*next & 7) + 1;
    }
    free(bytes);
    return line > 0 ? line : 0;
}

struct position {
    uint64_t code, instruction;
};

static code_ref ref_of(const struct python_layout *layout, struct position at)
{
    char *function = read_string(layout, word_at(at.code, CODE_NAME));
    char *file = read_string(layout, word_at(at.code, CODE_FILE));
    unsigned line = read_line(layout, at.code, at.instruction);
    uint64_t parts[] = {hash_bytes(function, strlen(function)), hash_bytes(file, strlen(file)), line};
    code_ref ref = FIRST_REF | hash_bytes(parts, sizeof parts) % FIRST_REF;
    if (python_frame(ref)) {
        free(function);
        free(file);
        return ref;
    }
    struct source_frame *frame = xmalloc(sizeof *frame);
    *frame = (struct source_frame){function, function, file, line, false};
    map_put(&frames_by_ref, ref, (uint64_t)frame);
    return ref;
}

const struct source_frame *python_frame(code_ref place)
{
    return map_get_pointer(&frames_by_ref, place);
}

static stack_id join_stacks(const struct python_layout *layout, stack_id stack, const struct position *path,
                            size_t depth)
{
    struct frames native = frames_of_stack(stack);
    code_ref *joined = xcalloc(native.real_count + depth, sizeof *joined);
    // Readers stop at main.
    size_t count = native.real_count - native.ends_at_main;
    memcpy(joined, native.real, count * sizeof *joined);
    for (size_t i = 0, own = 0; i < depth && own < OWN_FRAMES; i++) {
        code_ref ref = ref_of(layout, path[i]);
        const struct source_frame *frame = python_frame(ref);
        // The interpreter puts frames of its own between calls, and the importer's tell the user nothing.
        if (!frame->line || strstr(frame->file, "<frozen importlib") || strstr(frame->file, "<shim>"))
            continue;
        joined[count++] = ref;
        own += own || is_own_line(NULL, frame->file, frame->line);
    }
    stack = count ? call_stack_import(OWN_RANK, joined, count) : stack;
    free(joined);
    frames_free(&native);
    return stack;
}

// A finding may be made long after its stack was captured, as when a receive completes.
static bool is_present_stack(struct thread *thread, stack_id stack)
{
    size_t depth = 0, present_depth = 0;
    const code_ref *frames = call_stack_frames(stack, &depth);
    const code_ref *present = call_stack_frames(call_stack_capture(thread, 0, 0), &present_depth);
    depth = min_u64(depth, present_depth);
    return depth && !memcmp(frames + 1, present + 1, (depth - 1) * sizeof *frames);
}

static stack_id extend(const struct thread *thread, stack_id stack)
{
    const struct python_layout *layout = find_layout();
    struct position path[MOST_FRAMES];
    size_t depth = 0;
    uint64_t frame = layout ? innermost_frame(layout, thread->tid) : 0;
    for (size_t i = 0; frame && i < MOST_FRAMES; i++, frame = word_at(frame, layout->frame_previous)) {
        // Since 3.14 the lowest bits are tags.
        uint64_t code = word_at(frame, layout->frame_code) & ~3ULL;
        if (word_at(code, OBJECT_TYPE) == code_type)
            path[depth++] = (struct position){code, word_at(frame, FRAME_INSTRUCTION)};
    }
    if (!depth)
        return stack;
    uint64_t key = hash_bytes(path, depth * sizeof *path) + stack;
    if (!map_get(&stacks_by_path, key))
        map_put(&stacks_by_path, key, join_stacks(layout, stack, path, depth));
    return map_get(&stacks_by_path, key);
}

stack_id python_extend_stack(struct thread *thread, const struct finding *finding)
{
    stack_id stack = finding->stack;
    if (!runtime_address || !thread || finding_kind_is_leak(finding->kind) || call_stack_rank(stack) != OWN_RANK)
        return stack;
    // A deadlocked thread stays where it was found.
    bool is_deadlock = finding->kind == FINDING_MPI_DEADLOCK;
    if (!is_deadlock && !(thread == thread_current() && is_present_stack(thread, stack)))
        return stack;
    output_lock();
    is_read_by_own_thread = !is_deadlock;
    stack = extend(thread, stack);
    output_unlock();
    return stack;
}
