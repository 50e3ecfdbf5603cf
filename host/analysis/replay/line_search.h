/* The search for the lines of one class of waits. candidates.c lists the signals that may have
 * ended the waits, lines.c fits a line to each, and scopes.c tries that for all lanes, blocks or
 * lanes. */
#ifndef ANALYSIS_REPLAY_LINE_SEARCH_H
#define ANALYSIS_REPLAY_LINE_SEARCH_H

#include "analysis/replay/fit.h"

enum { MAX_CANDIDATES = 48 };

/* A counter that many lanes share is likelier than several that only happen to agree. */
#define NARROWER_SCOPE 0.98

struct candidate {
    struct series_key key;
    unsigned votes;
};

struct search {
    struct fitter *fitter;
    struct wait_class *class;
    struct series *waits;
    struct vector open; /* uint32_t: the numbers in `waits` of long waits not yet explained */
    const struct series_key *first_signals; /* of the first line of `waits`, once it has one */
    double slack_ns;
    uint32_t lead_ns; /* if not 0, only `lead_site` is tried, as giving its signal so early */
    uint32_t lead_site;
    bool looks_afar; /* for signals from other blocks too */
    size_t candidate_count;
    struct candidate candidates[MAX_CANDIDATES];
};

static inline const struct segment *wait_at(const struct search *search, size_t number)
{
    return model_segment(search->fitter->model, series_at(search->waits, number)->segment);
}

/* Lists the candidates for the open waits, those with the most votes first. */
void list_candidates(struct search *search);

/* A site whose spans were running when waits ended, and how long they usually went on after that.
 */
struct lead {
    uint32_t site;
    uint32_t ns;
};

enum { MAX_LEADS = 3 };

/* Lists the leads for all of the class's long waits, and returns how many there are. */
size_t list_leads(struct search *search, struct lead leads[MAX_LEADS]);

bool could_signal(const struct search *search, const struct segment *signal,
                  const struct segment *wait);

/* These return a line whose gain is 0 if none fits. The second tries the first's candidates. */
struct line best_line(struct search *search);
struct line best_dealt(struct search *search);

#endif
