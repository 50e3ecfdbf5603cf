/* Has a GPU's compiler number the named sites of a translation unit, and list them for the lanes
 * that are opened in it. A name then costs the hot path exactly what a number does.
 *
 * The compiler's memory is a friend function for each place in the list, which a site defines by
 * instantiating a template. The list is read by a template that is instantiated at the end of the
 * unit, and that seals it. A site that comes later still is not listed, and is looked up. */
#ifndef GPUTAP_DEVICE_SITE_LIST_H
#define GPUTAP_DEVICE_SITE_LIST_H

#include "site_names.h"
#include "site_slots.h"

#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wunused-function"
#pragma clang diagnostic ignored "-Wunneeded-internal-declaration"
#pragma clang diagnostic ignored "-Wundefined-internal"
#define GT_LIST_STEPS 0
#else
#define GT_LIST_STEPS 130
#pragma nv_diagnostic push
#pragma nv_diag_suppress 177, 1301 /* a function that is not called; a friend that is no template \
                                    */
#endif

namespace
{
enum : gt_u32 { GT_SEAL_PLACE = GT_MAX_LISTED };

struct gt_description {
    gt_u64 words[GT_DESCRIPTION_WORDS];
};

template <gt_u32 Place>
struct gt_place {
    friend GT_METHOD constexpr auto gt_described_at(gt_place);
};

template <gt_u32 Place, gt_u64... Words>
struct gt_take_place {
    friend GT_METHOD constexpr auto gt_described_at(gt_place<Place>)
    {
        return gt_description{{Words...}};
    }
};

/* The answer is remembered, so each question names a different Asker. Answers are enumerators,
 * since in relocatable code NVRTC makes a variable on the device of every static constant. */
template <gt_u32 Place, typename Asker, typename = void>
struct gt_is_taken {
    enum : bool { value = false };
};

template <gt_u32 Place, typename Asker>
struct gt_is_taken<Place, Asker, decltype(void(gt_described_at(gt_place<Place>())))> {
    enum : bool { value = true };
};

/* Counts the places that are taken, by bisection. */
template <typename Asker, gt_u32 Low = 0, gt_u32 High = GT_MAX_LISTED,
          gt_u32 Middle = (Low + High) / 2>
struct gt_count_taken
    : gt_count_taken<Asker, bool(gt_is_taken<Middle, Asker>::value) ? Middle + 1 : Low,
                     bool(gt_is_taken<Middle, Asker>::value) ? High : Middle> {
};

template <typename Asker, gt_u32 Count>
struct gt_count_taken<Asker, Count, Count, Count> {
    enum : gt_u32 { value = Count };
};

template <gt_u32 Place, gt_u64... Words>
struct gt_take_if_listed : gt_take_place<Place, Words...> {
};

template <gt_u64... Words>
struct gt_take_if_listed<GT_MAX_LISTED, Words...> {
};

/* `place` is the site's, or GT_MAX_LISTED if the list is full or sealed. */
template <gt_u64... Words>
struct gt_listed {
    enum : gt_u32 {
        place = bool(gt_is_taken<GT_SEAL_PLACE, gt_listed>::value)
                    ? GT_MAX_LISTED
                    : gt_u32(gt_count_taken<gt_listed>::value)
    };
    static_assert(sizeof(gt_take_if_listed<place, Words...>) > 0, "this takes the place");
};

template <gt_u32... Places>
struct gt_places {
    template <gt_u32... More>
    using doubled = gt_places<Places..., (sizeof...(Places) + Places)..., More...>;
};

template <gt_u32 Count, bool IsOdd = Count % 2>
struct gt_first_places {
    using type = typename gt_first_places<Count / 2>::type::template doubled<>;
};

template <gt_u32 Count>
struct gt_first_places<Count, true> {
    using type = typename gt_first_places<Count / 2>::type::template doubled<Count - 1>;
};

template <>
struct gt_first_places<0> {
    using type = gt_places<>;
};

template <gt_u32 Place>
struct gt_place_hash {
    static GT_METHOD constexpr gt_u64 work_out()
    {
        gt_description description = gt_described_at(gt_place<Place>());
        gt_u64 hash = Place;
        for (gt_u64 word : description.words)
            hash = gt_mix(hash, word);
        return hash;
    }
};

template <gt_u64... Hashes>
GT_METHOD constexpr gt_u64 gt_sum_of()
{
    const gt_u64 hashes[] = {Hashes...};
    gt_u64 sum = 0;
    for (gt_u64 hash : hashes)
        sum += hash;
    return sum | 1;
}

template <gt_u32... Places>
GT_METHOD gt_site_list gt_list_of(gt_places<Places...>)
{
    static constexpr gt_description descriptions[] = {gt_described_at(gt_place<Places>())...};
    constexpr gt_u64 hash = gt_sum_of<gt_place_hash<Places>::work_out()...>();
    return {descriptions[0].words, hash, sizeof...(Places)};
}

GT_METHOD gt_site_list gt_list_of(gt_places<>)
{
    return gt_no_site_list();
}

template <int Steps>
struct gt_steps {
};

template <typename Asker>
GT_METHOD gt_site_list gt_read_list(gt_steps<0>, Asker)
{
    constexpr gt_u32 count = gt_count_taken<Asker>::value;
    static_assert(sizeof(gt_take_place<GT_SEAL_PLACE, count>) > 0, "this seals the list");
    return gt_list_of(typename gt_first_places<count>::type());
}

/* clang lists a template's sites when it parses them, and nvcc only when it instantiates them. But
 * nvcc leaves an instantiation that is nested in 256 others until all the rest are done, so the
 * reading is nested that deep. It takes two templates, since one may recur only 200 times. */
template <int Steps, typename Asker>
GT_METHOD gt_site_list gt_read_list(gt_steps<Steps>, Asker asker)
{
    return gt_read_list(gt_steps<Steps - 1>(), asker);
}

template <typename Asker>
GT_METHOD gt_site_list gt_read_list_last(gt_steps<0>, Asker asker)
{
    return gt_read_list(gt_steps<GT_LIST_STEPS>(), asker);
}

template <int Steps, typename Asker>
GT_METHOD gt_site_list gt_read_list_last(gt_steps<Steps>, Asker asker)
{
    return gt_read_list_last(gt_steps<Steps - 1>(), asker);
}

struct gt_list_reader {
};
} // namespace

#ifdef __clang__
#pragma clang diagnostic pop
#else
#pragma nv_diagnostic pop
#endif

#endif
