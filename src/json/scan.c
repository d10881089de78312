#include "json/scan.h"

#include "json/simd/kernel.h"

struct json_scan json_scan(struct bytes text)
{
    return kernel_best()->scan(text, nullptr);
}
