// The timeline as an OTF2 archive, for Vampir and its kin. An instruction shows as a nanosecond, and every message as
// one on MPI_COMM_WORLD.
#include "aggregate/export/formats.h"
#include "aggregate/support/text.h"

#ifndef HAS_OTF2

bool write_otf2(struct run *run, const char *directory, char **error)
{
    (void)run;
    (void)directory;
    return fail(error, "this mpigrind was built without the OTF2 library; --format=perfetto needs none");
}

#else

#include <errno.h>
#include <otf2/otf2.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "aggregate/query/timeline.h"

enum { EVENT_CHUNK_BYTES = 1 << 20, DEFINITION_CHUNK_BYTES = 16 << 20, TICKS_PER_SECOND = 1000000000 };
enum { ALL_LOCATIONS, ALL_RANKS }; // the groups

// In their order at one instant.
enum event_kind { RECEIVE, LEAVE_WAIT, LEAVE_SLICE, ENTER_SLICE, SEND, ENTER_WAIT };

struct event {
    uint64_t time;
    enum event_kind kind;
    uint32_t other; // the region, or the peer
    const uint64_t *message;
};

typedef VECTOR(struct event) event_list;

struct archive {
    struct run *run;
    OTF2_Archive *file;
    event_list *events;      // by rank
    struct interner regions; // of their functions
    OTF2_StringRef string_count;
    OTF2_ErrorCode failure; // the first
};

static void check(struct archive *archive, OTF2_ErrorCode code)
{
    if (archive->failure == OTF2_SUCCESS)
        archive->failure = code;
}

static void add_spans(struct archive *archive, size_t rank, struct series spans, enum event_kind enter,
                      enum event_kind leave)
{
    for (const struct series_item *span = spans.items; span < spans.items + spans.count; span++) {
        const char *name = timeline_function_name(archive->run, span->function);
        uint32_t region = intern(&archive->regions, name, strlen(name));
        *VECTOR_PUSH(&archive->events[rank]) = (struct event){span->values[AT_START], enter, region, NULL};
        *VECTOR_PUSH(&archive->events[rank]) = (struct event){span->values[AT_END], leave, region, NULL};
    }
}

static void list_events(struct archive *archive)
{
    const struct run *run = archive->run;
    const struct timeline *timeline = run_timeline(archive->run);
    for (size_t i = 0; i < run->chosen.count; i++) {
        size_t rank = run->chosen.items[i];
        add_spans(archive, rank, timeline->slices[rank], ENTER_SLICE, LEAVE_SLICE);
        add_spans(archive, rank, timeline->waits[rank], ENTER_WAIT, LEAVE_WAIT);
        for (size_t number = 0; number < timeline->messages[rank].count; number++) {
            const uint64_t *message = timeline->messages[rank].items[number].values;
            uint64_t sender = message[AT_SENDER];
            if (sender >= run->rank_count || !run->is_chosen[sender])
                continue;
            *VECTOR_PUSH(&archive->events[sender]) = (struct event){message[AT_SENT], SEND, rank, message};
            *VECTOR_PUSH(&archive->events[rank]) = (struct event){message[AT_RECEIVED], RECEIVE, sender, message};
        }
    }
}

static int by_time(const void *left, const void *right)
{
    const struct event *a = left, *b = right;
    return a->time != b->time ? (a->time > b->time) - (a->time < b->time) : (int)a->kind - (int)b->kind;
}

static OTF2_ErrorCode write_event(OTF2_EvtWriter *writer, const struct event *event)
{
    const uint64_t *message = event->message;
    if (message)
        return (event->kind == SEND ? OTF2_EvtWriter_MpiSend : OTF2_EvtWriter_MpiRecv)(
            writer, NULL, event->time, event->other, 0, message[AT_TAG], message[AT_BYTES]);
    bool enters = event->kind == ENTER_SLICE || event->kind == ENTER_WAIT;
    return (enters ? OTF2_EvtWriter_Enter : OTF2_EvtWriter_Leave)(writer, NULL, event->time, event->other);
}

static void write_locations(struct archive *archive)
{
    check(archive, OTF2_Archive_OpenEvtFiles(archive->file));
    check(archive, OTF2_Archive_OpenDefFiles(archive->file));
    for (size_t rank = 0; rank < archive->run->rank_count && !archive->failure; rank++) {
        event_list *events = &archive->events[rank];
        if (events->count)
            qsort(events->items, events->count, sizeof *events->items, by_time);
        OTF2_EvtWriter *writer = OTF2_Archive_GetEvtWriter(archive->file, rank);
        for (size_t i = 0; i < events->count && !archive->failure; i++)
            check(archive, write_event(writer, &events->items[i]));
        check(archive, OTF2_Archive_CloseEvtWriter(archive->file, writer));
        check(archive, OTF2_Archive_CloseDefWriter(archive->file, OTF2_Archive_GetDefWriter(archive->file, rank)));
    }
    check(archive, OTF2_Archive_CloseDefFiles(archive->file));
    check(archive, OTF2_Archive_CloseEvtFiles(archive->file));
}

static OTF2_StringRef string(struct archive *archive, const char *text)
{
    check(archive, OTF2_GlobalDefWriter_WriteString(OTF2_Archive_GetGlobalDefWriter(archive->file),
                                                    archive->string_count, text));
    return archive->string_count++;
}

static void define_ranks(struct archive *archive, OTF2_GlobalDefWriter *writer, OTF2_StringRef empty)
{
    struct run *run = archive->run;
    uint64_t *ranks = run_allocate(run, run->rank_count, sizeof *ranks);
    check(archive, OTF2_GlobalDefWriter_WriteSystemTreeNode(writer, 0, string(archive, "job"), empty,
                                                            OTF2_UNDEFINED_SYSTEM_TREE_NODE));
    for (size_t rank = 0; rank < run->rank_count; rank++) {
        OTF2_StringRef name = string(archive, intern_format(&run->texts, "rank %zu", rank));
        check(archive, OTF2_GlobalDefWriter_WriteLocationGroup(writer, rank, name, OTF2_LOCATION_GROUP_TYPE_PROCESS, 0,
                                                               OTF2_UNDEFINED_LOCATION_GROUP));
        check(archive, OTF2_GlobalDefWriter_WriteLocation(writer, rank, name, OTF2_LOCATION_TYPE_CPU_THREAD,
                                                          archive->events[rank].count, rank));
        ranks[rank] = rank;
    }
    for (OTF2_GroupRef group = ALL_LOCATIONS; group <= ALL_RANKS; group++)
        check(archive, OTF2_GlobalDefWriter_WriteGroup(
                           writer, group, empty,
                           group == ALL_LOCATIONS ? OTF2_GROUP_TYPE_COMM_LOCATIONS : OTF2_GROUP_TYPE_COMM_GROUP,
                           OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_NONE, run->rank_count, ranks));
    check(archive, OTF2_GlobalDefWriter_WriteComm(writer, 0, string(archive, "MPI_COMM_WORLD"), ALL_RANKS,
                                                  OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE));
}

static void write_definitions(struct archive *archive)
{
    OTF2_GlobalDefWriter *writer = OTF2_Archive_GetGlobalDefWriter(archive->file);
    check(archive, OTF2_GlobalDefWriter_WriteClockProperties(
                       writer, TICKS_PER_SECOND, 0, run_timeline(archive->run)->length + 1, OTF2_UNDEFINED_TIMESTAMP));
    OTF2_StringRef empty = string(archive, "");
    for (size_t region = 0; region < archive->regions.entries.count; region++) {
        const char *text = interned_text(&archive->regions, region);
        OTF2_StringRef name = string(archive, text);
        check(archive,
              OTF2_GlobalDefWriter_WriteRegion(writer, region, name, name, empty, OTF2_REGION_ROLE_FUNCTION,
                                               has_prefix(text, "MPI_") ? OTF2_PARADIGM_MPI : OTF2_PARADIGM_USER,
                                               OTF2_REGION_FLAG_NONE, empty, 0, 0));
    }
    define_ranks(archive, writer, empty);
}

static OTF2_FlushType always_flush(void *context, OTF2_FileType type, OTF2_LocationRef location, void *writer,
                                   bool is_last)
{
    (void)context, (void)type, (void)location, (void)writer, (void)is_last;
    return OTF2_FLUSH;
}

bool write_otf2(struct run *run, const char *directory, char **error)
{
    if (mkdir(directory, 0777))
        return fail(error, "cannot make the directory %s: %s", directory, strerror(errno));
    struct archive archive = {.run = run, .events = run_allocate(run, run->rank_count, sizeof(event_list))};
    archive.file = OTF2_Archive_Open(directory, "traces", OTF2_FILEMODE_WRITE, EVENT_CHUNK_BYTES,
                                     DEFINITION_CHUNK_BYTES, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    if (!archive.file)
        return fail(error, "cannot write in %s", directory);
    static const OTF2_FlushCallbacks flushing = {.otf2_pre_flush = always_flush};
    check(&archive, OTF2_Archive_SetFlushCallbacks(archive.file, &flushing, NULL));
    check(&archive, OTF2_Archive_SetSerialCollectiveCallbacks(archive.file));
    list_events(&archive);
    write_locations(&archive);
    write_definitions(&archive);
    check(&archive, OTF2_Archive_Close(archive.file));
    for (size_t rank = 0; rank < run->rank_count; rank++)
        free(archive.events[rank].items);
    interner_clear(&archive.regions);
    return !archive.failure ||
           fail(error, "the archive in %s is incomplete: %s", directory, OTF2_Error_GetDescription(archive.failure));
}

#endif
