// Sharing LD_PRELOAD with the application.
//
// The pod's spec names the library as VOLUME/libbinnacle.so, and that hides the value of the image or a Secret. Once
// that value is back, the library is named as VOLUME/./libbinnacle.so. As the mark is a part of the very variable that
// loads us, no process can lose it and be started again for ever.
#pragma once

/// Returns the folder of the library, as LD_PRELOAD names it. Returns null if it does not.
const char *find_volume(void);
/// Starts the program again with the application's own LD_PRELOAD, if that is still hidden.
void restore_own_preload(const char *volume, const char *container);
/// Takes the library out of the working copy of LD_PRELOAD.
void hide_library(const char *volume);
/// Returns the library's name with the mark.
const char *marked_library(const char *volume);
