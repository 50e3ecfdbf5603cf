/* An array in device memory, for the length of a benchmark. */
#ifndef BENCH_GPU_DEVICE_ARRAY_H
#define BENCH_GPU_DEVICE_ARRAY_H

#include <vector>

#include "gpu_checked.h"

template <typename Item>
class device_array
{
public:
    explicit device_array(size_t count) : count_(count)
    {
        CHECK(GPU(Malloc)(&items_, count * sizeof(Item)));
    }

    device_array(const device_array &) = delete;
    device_array &operator=(const device_array &) = delete;

    ~device_array()
    {
        CHECK(GPU(Free)(items_));
    }

    Item *items() const
    {
        return items_;
    }

    void clear() const
    {
        std::vector<Item> zeros(count_);
        CHECK(GPU(Memcpy)(items_, zeros.data(), zeros.size() * sizeof(Item),
                          GPU(MemcpyHostToDevice)));
    }

    std::vector<Item> read() const
    {
        std::vector<Item> copy(count_);
        CHECK(
            GPU(Memcpy)(copy.data(), items_, copy.size() * sizeof(Item), GPU(MemcpyDeviceToHost)));
        return copy;
    }

private:
    size_t count_;
    Item *items_ = nullptr;
};

#endif
