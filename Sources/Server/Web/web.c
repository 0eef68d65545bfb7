#include "web.h"

// Clang lists embedded files among an object's dependencies, so changing one rebuilds this target.
#pragma clang diagnostic ignored "-Wc23-extensions"

static const unsigned char index_html[] = {
#embed "assets/index.html"
};
static const unsigned char martlet_js[] = {
#embed "assets/martlet.js"
};

#define HTML "text/html; charset=utf-8"
#define SCRIPT "text/javascript; charset=utf-8"
#define ASSET(path, type, bytes) {path, type, bytes, sizeof bytes}

static const MartletWebAsset assets[] = {
    ASSET("/", HTML, index_html),
    ASSET("/martlet.js", SCRIPT, martlet_js),
};

size_t martlet_web_asset_count(void) { return sizeof assets / sizeof assets[0]; }

MartletWebAsset martlet_web_asset(size_t index) { return assets[index]; }
