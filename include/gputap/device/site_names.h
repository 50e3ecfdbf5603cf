/* Turns the name, class, amounts and source line of a site into the words that describe it. From
 * C++14 on, the compiler does this. */
#ifndef GPUTAP_DEVICE_SITE_NAMES_H
#define GPUTAP_DEVICE_SITE_NAMES_H

#include "target.h"

#if defined(__cplusplus) && __cplusplus >= 201402L
#define GT_DESCRIBES_AT_COMPILE_TIME 1
#define GT_CONSTANT GT_INLINE constexpr
#else
#define GT_DESCRIBES_AT_COMPILE_TIME 0
#define GT_CONSTANT GT_INLINE
#endif

#define GT_SITE_NAME_BYTES (8u * (GT_WORD_FILE - GT_WORD_NAME) - 1)
#define GT_SITE_FILE_BYTES (8u * (GT_WORD_LINE - GT_WORD_FILE) - 1)

/* What a macro was given as its site. Without a name, it is the number. */
typedef struct gt_site_name {
    const char *name;
    gt_u32 number;
    gt_u32 site_class;
    gt_u64 bytes;
    gt_u64 flops;
} gt_site_name;

struct gt_source_line {
    const char *file;
    gt_u32 file_bytes;
    gt_u32 line;
};

GT_CONSTANT gt_site_name gt_name_site(const char *name, gt_u32 site_class, gt_u64 bytes,
                                      gt_u64 flops)
{
    gt_site_name site = {name, 0, site_class, bytes, flops};
    return site;
}

GT_CONSTANT gt_site_name gt_number_site(gt_u32 number)
{
    gt_site_name site = {0, number, 0, 0, 0};
    return site;
}

GT_CONSTANT struct gt_source_line gt_source_line_of(const char *file, gt_u32 bytes, gt_u32 line)
{
    gt_u32 cut = bytes > GT_SITE_FILE_BYTES ? bytes - GT_SITE_FILE_BYTES : 0;
    struct gt_source_line source = {file + cut, bytes - cut, line};
    return source;
}

#define GT_HERE gt_source_line_of(__FILE__, sizeof __FILE__ - 1, __LINE__)

GT_CONSTANT gt_u32 gt_text_bytes(const char *text)
{
#if GT_HAS_GRID || GT_DESCRIBES_AT_COMPILE_TIME
    gt_u32 bytes = 0;
    while (text[bytes])
        bytes++;
    return bytes;
#else
    return (gt_u32)__builtin_strlen(text);
#endif
}

/* Returns the eight bytes from `at` on, with zeros for those past the end. */
GT_CONSTANT gt_u64 gt_text_word(const char *text, gt_u32 bytes, gt_u32 at)
{
    gt_u64 word = 0;
#if !GT_DESCRIBES_AT_COMPILE_TIME
    if (at + 8 <= bytes) {
        GT_MEMCPY(&word, text + at, 8);
        return word;
    }
#endif
    for (gt_u32 byte = 0; byte < 8 && at + byte < bytes; byte++)
        word |= (gt_u64)(unsigned char)text[at + byte] << 8 * byte;
    return word;
}

GT_CONSTANT gt_u64 gt_mix(gt_u64 hash, gt_u64 word)
{
    hash = (hash ^ word) * 0xff51afd7ed558ccdull;
    return (hash ^ hash >> 32) * 0xc4ceb9fe1a85ec53ull + 1;
}

GT_CONSTANT gt_u64 gt_mix_text(gt_u64 hash, const char *text, gt_u32 bytes)
{
    for (gt_u32 at = 0; at < bytes; at += 8)
        hash = gt_mix(hash, gt_text_word(text, bytes, at));
    return hash;
}

GT_CONSTANT gt_u32 gt_kept_name_bytes(const char *name)
{
    gt_u32 bytes = gt_text_bytes(name);
    return bytes < GT_SITE_NAME_BYTES ? bytes : GT_SITE_NAME_BYTES;
}

/* A begin and its end are on different lines, and so have different numbers. This is the same for
 * both, and takes the place of the number in a gap's mask of sites. */
GT_CONSTANT gt_u32 gt_pairing_of(const char *name)
{
    return (gt_u32)(gt_mix_text(0, name, gt_kept_name_bytes(name)) >> 32) % GT_PAYLOAD_BITS;
}

GT_CONSTANT gt_u64 gt_description_word(gt_site_name site, struct gt_source_line source,
                                       gt_u32 index)
{
    if (index < GT_WORD_FILE)
        return gt_text_word(site.name, gt_kept_name_bytes(site.name), 8 * index);
    if (index < GT_WORD_LINE)
        return gt_text_word(source.file, source.file_bytes, 8 * (index - GT_WORD_FILE));
    if (index > GT_WORD_LINE)
        return index == GT_WORD_BYTES ? site.bytes : site.flops;
    return source.line | (gt_u64)site.site_class << GT_LINE_CLASS_SHIFT |
           (gt_u64)gt_pairing_of(site.name) << GT_LINE_PAIRING_SHIFT;
}

GT_CONSTANT gt_u64 gt_key_of(gt_site_name site, struct gt_source_line source)
{
    gt_u64 key = gt_mix_text(0, site.name, gt_kept_name_bytes(site.name));
    key = gt_mix_text(gt_mix(key, source.line), source.file, source.file_bytes);
    return gt_mix(gt_mix(gt_mix(key, site.site_class), site.bytes), site.flops);
}

#if GT_DESCRIBES_AT_COMPILE_TIME
#define GT_NOT_NAMED (~0u)

struct gt_described {
    gt_u32 name_bytes; /* or GT_NOT_NAMED */
    gt_u32 pairing;
    gt_u64 key;
    gt_u64 w[GT_DESCRIPTION_WORDS];
};

GT_CONSTANT gt_described gt_describe(gt_site_name site, gt_source_line source)
{
    gt_described described = {
        gt_text_bytes(site.name), gt_pairing_of(site.name), gt_key_of(site, source), {}};
    for (gt_u32 index = 0; index < GT_DESCRIPTION_WORDS; index++)
        described.w[index] = gt_description_word(site, source, index);
    return described;
}

template <typename Site>
struct gt_site_kind {
    enum : bool { is_name = false };
};

template <>
struct gt_site_kind<gt_site_name> {
    enum : bool { is_name = true };
};

template <>
struct gt_site_kind<const char *> : gt_site_kind<gt_site_name> {
};

/* It is never called. */
template <typename Site>
GT_METHOD gt_site_kind<Site> gt_kind_of_site(Site)
{
    return {};
}
#endif

/* GT_SITE_NAME takes a number, a name or a gt_site_name. In C++, the literal 0 must be a number. */
#ifdef __cplusplus
template <typename Number>
GT_CONSTANT gt_site_name gt_site_name_of(Number number)
{
    return gt_number_site(static_cast<gt_u32>(number));
}

GT_CONSTANT gt_site_name gt_site_name_of(const char *name)
{
    return gt_name_site(name, 0, 0, 0);
}

GT_CONSTANT gt_site_name gt_site_name_of(gt_site_name site)
{
    return site;
}

template <gt_u64 Amount>
struct gt_amount {
    enum : gt_u64 { value = Amount };
};

#define GT_SITE_NAME(site) gt_site_name_of(site)
#define GT_AMOUNT(amount) (gt_amount<(gt_u64)(amount)>::value)
#else
GT_INLINE gt_site_name gt_plain_site(const char *name)
{
    return gt_name_site(name, 0, 0, 0);
}

GT_INLINE gt_site_name gt_same_site(gt_site_name site)
{
    return site;
}

#define GT_SITE_NAME(site)           \
    _Generic((site),                 \
        char *: gt_plain_site,       \
        const char *: gt_plain_site, \
        gt_site_name: gt_same_site,  \
        default: gt_number_site)(site)
#define GT_AMOUNT(amount) \
    ((gt_u64)(amount) + 0 * sizeof(struct { int must_be_constant : 1 + !(gt_u64)(amount); }))
#endif

#endif
