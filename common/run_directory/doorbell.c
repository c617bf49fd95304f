// The doorbell's files.
#include "common/run_directory/doorbell.h"

#include <stdio.h>
#include <stdlib.h>

#define DOORBELL "doorbell"
#define SEGMENT_FILE "segment"

void doorbell_install(const char *directory)
{
    run_file_create(RECORDS_PATH(directory, DOORBELL), "");
}

bool doorbell_press(const char *directory)
{
    return run_file_append(RECORDS_PATH(directory, DOORBELL), ".");
}

uint64_t doorbell_count(const char *directory)
{
    return run_file_size(RECORDS_PATH(directory, DOORBELL));
}

static struct run_path watch_folder(const char *directory, const char *host, int number)
{
    return RECORDS_PATH(directory, "watch-%s-%d", host, number);
}

bool doorbell_publish_segment(const char *directory, const char *host, int number, int id)
{
    char text[16];
    snprintf(text, sizeof text, "%d", id);
    return run_folder_publish(watch_folder(directory, host, number), SEGMENT_FILE, text);
}

int doorbell_find_segment(const char *directory, const char *host, int number)
{
    char *text = run_file_read(run_path_in(watch_folder(directory, host, number), SEGMENT_FILE), NULL);
    int id = text ? (int)strtol(text, NULL, 10) : -1;
    free(text);
    return id;
}
