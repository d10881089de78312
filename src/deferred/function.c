#include "deferred/function.h"

#include <dlfcn.h>
#include <stdio.h>
#include <sysexits.h>
#include <unistd.h>

void *deferred_find(const char *soname, const char *name)
{
    void *library = dlopen(soname, RTLD_LAZY);
    void *function = library ? dlsym(library, name) : nullptr;

    if (function)
        return function;
    fprintf(stderr, "brokercat: %s; install the package that has %s\n", dlerror(), soname);
    _exit(EX_SOFTWARE);
}
