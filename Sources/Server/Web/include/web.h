#pragma once

#include <stddef.h>

/// A file of the meeting page or the browser client, built into the program. It lives for ever.
typedef struct {
    /// The whole path of its URL, such as "/" or "/martlet.js".
    const char *_Nonnull path;
    const char *_Nonnull contentType;
    const unsigned char *_Nonnull bytes;
    size_t size;
} MartletWebAsset;

size_t martlet_web_asset_count(void);

/// `index` must be below `martlet_web_asset_count()`.
MartletWebAsset martlet_web_asset(size_t index);
