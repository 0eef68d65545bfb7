// Counts the allocations and locks of the media threads, by standing in for the C library's functions.
#pragma once

#include <stdbool.h>

typedef struct {
    long allocations;
    long locks;
} call_counts;

// With `traces`, the first few calls print where they came from.
void start_counting_calls(bool traces);
call_counts stop_counting_calls(void);
