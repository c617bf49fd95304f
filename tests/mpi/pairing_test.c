// The pairing of notes and receives, against a model of how a library matches messages.
#include "runtime/tools/mpi/exchange/pairing.h"
#include "tests/unit/unit.h"

enum { COUNT = 60, COMM = 7, SOURCES = 3, TAGS = 2, NONE = -1 };

static struct queued_note notes[COUNT];
static struct posted_receive receives[COUNT];
static struct envelope wanted[COUNT];
static int matches[COUNT], paired_count; // the note of each receive, as the library has matched them
static bool is_taken[COUNT], is_paired[COUNT];

static void check_pair(struct posted_receive *receive, struct queued_note *note)
{
    ck_assert_int_eq(note - notes, matches[receive - receives]);
    is_paired[receive - receives] = true;
    paired_count++;
}

static void match_what_fits(int receive_count, int note_count)
{
    for (int note = 0; note < note_count; note++) {
        for (int i = 0; !is_taken[note] && i < receive_count; i++) {
            if (matches[i] == NONE && envelope_accepts(wanted[i], notes[note].envelope)) {
                matches[i] = note;
                is_taken[note] = true;
            }
        }
    }
}

// As a wait does, it asks for the status of each receive that holds this one up.
static void finish(struct pairing *pairing, int index, bool asks)
{
    struct envelope envelope = notes[matches[index]].envelope;
    pairing_match(pairing, &receives[index], envelope.peer, envelope.tag);
    for (struct holdup holdup; (holdup = pairing_advance(pairing, envelope)).unresolved && asks && !is_paired[index];) {
        int earlier = matches[holdup.unresolved - receives];
        ck_assert_int_ne(earlier, NONE);
        pairing_match(pairing, holdup.unresolved, notes[earlier].envelope.peer, notes[earlier].envelope.tag);
    }
    ck_assert(is_paired[index] || !asks);
}

START_TEST(every_receive_gets_the_note_of_its_own_message)
{
    struct pairing pairing = {.paired = check_pair};
    uint64_t seed = _i;
    for (int receive_count = 0, note_count = 0; receive_count < COUNT && note_count < COUNT;) {
        struct envelope envelope = {COMM, (int)(test_random(&seed) % SOURCES), (int)(test_random(&seed) % TAGS)};
        uint64_t choice = test_random(&seed) % 3;
        int index = receive_count ? (int)(test_random(&seed) % receive_count) : 0;
        if (choice == 0) {
            notes[note_count].envelope = envelope;
            pairing_add_note(&pairing, &notes[note_count++]);
        } else if (choice == 1) {
            envelope.peer = test_random(&seed) % 3 ? envelope.peer : ANY_RANK;
            envelope.tag = test_random(&seed) % 3 ? envelope.tag : ANY_TAG;
            receives[receive_count].envelope = wanted[receive_count] = envelope;
            matches[receive_count] = NONE;
            pairing_post(&pairing, &receives[receive_count++]);
        } else if (receive_count && matches[index] != NONE && !is_paired[index]) {
            finish(&pairing, index, test_random(&seed) % 2);
        }
        match_what_fits(receive_count, note_count);
        if (choice == 0 && pairing_lacks_receive(&pairing, envelope))
            ck_assert(!is_taken[note_count - 1]);
    }
    ck_assert_int_gt(paired_count, 0);
}
END_TEST

START_TEST(only_the_last_queue_is_kept_of_messages_that_are_paired)
{
    struct pairing pairing = {.paired = check_pair};
    for (int tag = 0; tag < 1000; tag++) {
        notes[0].envelope = (struct envelope){COMM, 0, tag};
        receives[0].envelope = (struct envelope){COMM, ANY_RANK, tag};
        pairing_post(&pairing, &receives[0]);
        pairing_add_note(&pairing, &notes[0]);
        is_paired[0] = false;
        finish(&pairing, 0, true);
    }
    ck_assert_uint_eq(pairing.queues.count, 1);
    ck_assert_uint_eq(pairing.unresolved.count, 0);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("pairing");
    tcase_add_loop_test(tests, every_receive_gets_the_note_of_its_own_message, 0, 100);
    tcase_add_test(tests, only_the_last_queue_is_kept_of_messages_that_are_paired);
    Suite *suite = suite_create("pairing");
    suite_add_tcase(suite, tests);
    return suite;
}
