"""A made-up job of tensor, pipeline and data groups. Its calls block as real ones do, so who ends
up waiting where follows from the fault, and is not written down.

`python3 -m doctor.generated FOLDER STEPS`, from tests/, writes a hung job of 512 ranks to time."""

import json
import subprocess
import sys
from collections import Counter, defaultdict
from typing import NamedTuple

from support import BUILD

WRITER = BUILD / "tests/doctor/doctor_trace_writer"
SECOND = 1_000_000_000
EPOCH_NS = 1_700_000_000 * SECOND
START_NS = 100 * SECOND
CALL_NS = 100_000
LOG, ALERT, DIAGNOSTIC = 0, 1, 4


class Call(NamedTuple):
    communicator: int
    members: range
    function: str
    peer: int = -1


class Job:
    def __init__(self, tensor=2, stages=4, replicas=2, steps=3):
        self.shape = tensor, stages, replicas
        self.size = tensor * stages * replicas
        self.programs = [self.step_of(rank) * steps for rank in range(self.size)]
        self.extra = defaultdict(list)
        self.wall_offsets = {}

    def step_of(self, rank):
        tensor, stages, _ = self.shape
        model = tensor * stages
        stage = rank % model // tensor
        first = rank - rank % tensor
        head = rank - stage * tensor
        layer = Call(0x1000 + first, range(first, first + tensor), "AllReduce")

        def pipe(function, peer):
            call = Call(0x2000 + head, range(head, head + model, tensor), function, peer)
            return [call] if 0 <= peer < stages else []

        return [
            *pipe("Recv", stage - 1), layer, *pipe("Send", stage + 1),
            *pipe("Recv", stage + 1), layer, *pipe("Send", stage - 1),
            Call(0x3000 + rank % model, range(rank % model, self.size, model), "AllReduce"),
        ]  # fmt: skip

    def last_step(self, rank):
        """The index of the first call of the rank's last step."""
        return len(self.programs[rank]) - len(self.step_of(rank))

    def last_layer(self, rank):
        """The index of the first call of its tensor group in that step."""
        start = self.last_step(rank)
        return start + (self.programs[rank][start].function == "Recv")

    def stop(self, rank):
        del self.programs[rank][self.last_layer(rank) :]
        return self

    def note(self, rank, kind, /, **members):
        self.extra[rank].append(f"note {kind} {json.dumps(members)}")

    def run(self, never_ends):
        """Returns each rank's finished calls, and the call that it is left in."""
        done = [[] for _ in self.programs]
        counts = [Counter() for _ in self.programs]
        clocks = [START_NS] * self.size
        inside = {}
        meetings = defaultdict(list)
        ready = list(range(self.size))

        while ready:
            rank = ready.pop()
            if len(done[rank]) == len(self.programs[rank]):
                continue
            call = self.programs[rank][len(done[rank])]
            own, number = call.members.index(rank), counts[rank][call]
            counts[rank][call] += 1
            inside[rank] = (
                f"{call.communicator} {own} {len(call.members)} {call.function} {call.peer} "
                f"{number} {clocks[rank]}"
            )

            pair = {"Send": (own, call.peer), "Recv": (call.peer, own)}.get(call.function)
            meeting = meetings[call.communicator, pair or call.function, number]
            meeting.append(rank)
            if len(meeting) == (2 if pair else len(call.members)) and not any(
                (each, len(done[each])) == never_ends for each in meeting
            ):
                end_ns = max(clocks[each] for each in meeting) + CALL_NS
                for each in meeting:
                    done[each].append(f"done {inside.pop(each)} {end_ns - clocks[each]}")
                    clocks[each] = end_ns
                ready += meeting
        return done, inside, clocks

    def write(self, folder, seconds=60, ends=None, finished=(), missing=(), never_ends=None):
        """The traces go on for `seconds` after the last call, or as long as `ends` has."""
        done, inside, clocks = self.run(never_ends)
        last_ns = max(clocks)
        lines = []
        for rank in set(range(self.size)) - set(missing):
            end_ns = last_ns + int((ends or {}).get(rank, seconds) * SECOND)
            host = f"node{rank // 8}"
            epoch_ns = EPOCH_NS + self.wall_offsets.get(host, 0)
            lines += [f"rank {rank} {host} {end_ns} {epoch_ns} {int(rank in finished)}"]
            lines += done[rank] + self.extra[rank]
            if rank in inside:
                lines += [f"open {inside[rank]} {end_ns - clocks[rank]}"]
        subprocess.run([WRITER, folder], input="\n".join(lines) + "\n", text=True, check=True)
        return folder


def ranks_in(text):
    ranges = [[int(end) for end in part.split("-")] for part in text.split(",") if part]
    return [rank for ends in ranges for rank in range(ends[0], ends[-1] + 1)]


if __name__ == "__main__":
    Job(8, 8, 8, int(sys.argv[2])).stop(219).write(sys.argv[1], missing=(7, 300, 301, 302))
