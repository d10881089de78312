# Checks that each folder of src includes only itself and lower layers (docs/architecture.md), and
# that only the registry names a source.
BEGIN {
    count = split("deferred base json net auth query decode format source delivery pipeline cli " \
                  "main.c", names)
    for (i = 1; i <= count; i++)
        layer[names[i]] = i
}

FILENAME ~ /^src\// && /^#include "/ {
    split(FILENAME, own, "/")
    split($2, quoted, "\"")
    depth = split(quoted[2], other, "/")
    if (!(other[1] in layer) || layer[other[1]] > layer[own[2]] ||
        (own[2] == "delivery" && other[1] == "source"))
        complain("includes from a layer that is not below it")
    else if (other[1] == "source" && depth > 2 && other[2] != own[3] && !is_shared(other[2]) &&
             FILENAME != "src/source/registry.c")
        complain("names a source")
}

function is_shared(folder) {
    return own[2] == "source" && folder ~ /^(log|reader|google)$/
}

function complain(text) {
    print FILENAME ":" FNR ": " text ": " quoted[2]
    failed = 1
}

END { exit failed }
