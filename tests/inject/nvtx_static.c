/* A program that uses NVTX, and is linked statically. */
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>

int main(void)
{
    nvtxRangePushA("work");
    nvtxRangePop();
    puts("done");
    return 7;
}
