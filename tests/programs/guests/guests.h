// Helpers for the programs that profile guests. Include this before any system header.
#pragma once
#include "api/api.h"

// `more` is the test's own options.
static inline struct profiler_guest *create(const char *options, const char *more) {
    char text[256];
    snprintf(text, sizeof text, "%s,%s", options, more);
    struct profiler_guest *guest;
    SUCCEEDS(profiler_guest_create(text, &guest));
    return guest;
}

// Runs the statement that follows inside a guest's profile.
#define INSIDE(guest) \
    for (int once_ = ({ SUCCEEDS(profiler_guest_enter(guest)); 1; }); once_; once_ = profiler_guest_leave(guest))
