/* Calls into a large library that is loaded by the first of them, on any thread.
 *
 * Linked in the usual way, these libraries take several times longer to load than a small file
 * takes to read, and most runs need none. Each has a header in this folder, to be included in place
 * of its own. A function that is not listed there still works, but makes every run load its
 * library. */
#ifndef DEFERRED_FUNCTION_H
#define DEFERRED_FUNCTION_H

/* A library that cannot be loaded ends the process with status 70, as a lack of memory does. */
[[gnu::cold, gnu::returns_nonnull]]
void *deferred_find(const char *soname, const char *name);

/* The function, with its own type. ./configure finds each SONAME. */
#define DEFERRED(library, name)                                                                    \
    (__extension__({                                                                               \
        static void *_Atomic deferred_address;                                                     \
                                                                                                   \
        if (!deferred_address)                                                                     \
            deferred_address = deferred_find(SONAME_##library, #name);                             \
        (typeof(name) *)deferred_address;                                                          \
    }))

#endif
