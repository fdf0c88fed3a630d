// The application's own preloaded library. A program can tell by this symbol that it was loaded.
const int own_library = 1;
