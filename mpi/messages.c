/* Wraps the point-to-point calls. They get no sequence number, since MPI also matches by tag. */
#include "call.h"

static gt_span begin(const char *function, bool only_starts, MPI_Comm comm, int peer, int tag,
                     uint64_t bytes)
{
    const struct communicator *communicator = communicator_find(comm);
    if (!communicator || peer == MPI_PROC_NULL)
        return (gt_span){0};

    struct gt_collective description = {
        .function = function,
        .only_starts = only_starts,
        .peer = call_peer(communicator, peer),
        .bytes = bytes,
    };
    gt_span span = call_begin(&description, comm, communicator);
    if (tag != MPI_ANY_TAG)
        gt_span_set_int(span, "tag", tag);
    return span;
}

static gt_span begin_send(bool only_starts, MPI_Comm comm, int peer, int tag, int count,
                          MPI_Datatype type)
{
    return begin("Send", only_starts, comm, peer, tag, call_bytes(count, type));
}

/* A receive's count is only the size of its buffer, so it is not recorded. */
static gt_span begin_receive(bool only_starts, MPI_Comm comm, int peer, int tag)
{
    return begin("Recv", only_starts, comm, peer, tag, 0);
}

/* A message may end within an element, so it is counted in bytes and not in the call's type. */
static int end_receive(gt_span span, int peer, const MPI_Status *status, int result)
{
    if (result == MPI_SUCCESS && gt_span_id(span)) {
        MPI_Count bytes = 0;
        PMPI_Get_elements_x(status, MPI_BYTE, &bytes);
        if (bytes > 0)
            gt_span_set_bytes(span, (uint64_t)bytes);
        if (peer == MPI_ANY_SOURCE)
            gt_span_set_int(span, "source", status->MPI_SOURCE);
    }
    return call_end(span, result);
}

#define SEND(blocking, starting)                                                             \
    int MPI_##blocking(const void *data, int count, MPI_Datatype type, int peer, int tag,    \
                       MPI_Comm comm)                                                        \
    {                                                                                        \
        gt_span span = begin_send(false, comm, peer, tag, count, type);                      \
        return call_end(span, PMPI_##blocking(data, count, type, peer, tag, comm));          \
    }                                                                                        \
                                                                                             \
    int MPI_##starting(const void *data, int count, MPI_Datatype type, int peer, int tag,    \
                       MPI_Comm comm, MPI_Request *request)                                  \
    {                                                                                        \
        gt_span span = begin_send(true, comm, peer, tag, count, type);                       \
        return call_end(span, PMPI_##starting(data, count, type, peer, tag, comm, request)); \
    }

SEND(Send, Isend)
SEND(Ssend, Issend)
SEND(Bsend, Ibsend)
SEND(Rsend, Irsend)

int MPI_Recv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
             MPI_Status *status)
{
    MPI_Status own;
    status = status == MPI_STATUS_IGNORE ? &own : status;

    gt_span span = begin_receive(false, comm, source, tag);
    return end_receive(span, source, status,
                       PMPI_Recv(buf, count, datatype, source, tag, comm, status));
}

int MPI_Irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    gt_span span = begin_receive(true, comm, source, tag);
    return call_end(span, PMPI_Irecv(buf, count, datatype, source, tag, comm, request));
}

/* The call's time is counted once: as the Recv's, if there is one. */
#define EXCHANGE(name, parameters, arguments)                                                  \
    int MPI_##name(LIST parameters, int source, int receive_tag, MPI_Comm comm,                \
                   MPI_Status *status)                                                         \
    {                                                                                          \
        MPI_Status own;                                                                        \
        status = status == MPI_STATUS_IGNORE ? &own : status;                                  \
                                                                                               \
        gt_span sending = begin_send(source != MPI_PROC_NULL, comm, target, tag, count, type); \
        gt_span receiving = begin_receive(false, comm, source, receive_tag);                   \
        int result = PMPI_##name(LIST arguments, source, receive_tag, comm, status);           \
        return call_end(sending, end_receive(receiving, source, status, result));              \
    }

EXCHANGE(Sendrecv,
         (const void *data, int count, MPI_Datatype type, int target, int tag, void *receive,
          int room, MPI_Datatype receive_type),
         (data, count, type, target, tag, receive, room, receive_type))
EXCHANGE(Sendrecv_replace, (void *data, int count, MPI_Datatype type, int target, int tag),
         (data, count, type, target, tag))
