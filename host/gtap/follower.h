/* The source that reads a .gtap file as it grows, each byte once. It holds no descriptor between
 * reads, so a job may have more files than a process can open. */
#ifndef GTAP_FOLLOWER_H
#define GTAP_FOLLOWER_H

#include "gtap/reader.h"

enum { FOLLOWER_TAIL_BYTES = 32 };

/* The caller sets the first five fields, and zeroes the other fields. */
struct gtap_follower {
    const char *path;
    struct catalog *catalog;
    struct sink *sink;
    uint32_t process;

    /* Called if the file was removed or replaced. The sink should forget what it had from it. */
    void (*restart)(struct gtap_follower *follower);

    bool has_begun; /* some chunk was sound */
    uint64_t size;
    uint64_t read_bytes;
    int64_t modified_ns; /* on the wall clock */

    struct gtap_reader *reader;
    uint64_t inode;
    struct buffer waiting;             /* the start of a chunk */
    uint8_t tail[FOLLOWER_TAIL_BYTES]; /* the last bytes read, to notice a rewrite */
};

/* Reads up to the file's present end. Past `until_ns` it stops early, after at least one piece. */
gt_status gtap_follow(struct gtap_follower *follower, int64_t until_ns);
void gtap_follower_free(struct gtap_follower *follower);

#endif
