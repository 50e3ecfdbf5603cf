"""Compares the plugin's declarations with NCCL's own headers, field by field.

NCCL's packages lack these headers. They are read from a copy of its source, which is in
../shared/nccl, or where TEST_NCCL_SOURCE says."""

import os
import unittest
from pathlib import Path

from nccl.replay import VERSIONS
from support import ROOT, Case

SOURCE = Path(os.environ.get("TEST_NCCL_SOURCE", ROOT.parent / "shared/nccl"))
HEADERS = SOURCE / "src/include/plugin"

# What those headers take from the rest of NCCL.
PRELUDE = """
#include <sys/types.h>
#include "source/nccl/interface.h"
typedef int ncclResult_t;
typedef void *ncclDebugLogger_t;
typedef pid_t ncclPid_t;
#include "nccl_profiler.h"
#include "profiler/net_ib_v1.h"
#include "profiler/net_socket_v1.h"
"""

# Each word is our field, and then NCCL's.
CALL = "sequence=seqNumber function=func count=count root=root datatype=datatype"
PLAN = "channels=nChannels algorithm=algo protocol=proto"
OLD_PLAN = PLAN.replace("nChannels", "nMaxChannels")
P2P = "function=func datatype=datatype count=count peer=peer"
PROXY_OP = "pid=pid channel=channelId peer=peer steps=nSteps chunk_bytes=chunkSize is_send=isSend"
NEWEST = VERSIONS[-1]

# The first and last version, our member of the descriptor's union, NCCL's member, and the fields.
BODIES = [
    (1, 1, "coll_v1.", "coll.", f"{CALL} {OLD_PLAN}"),
    (1, 3, "coll_v1.", "coll.", "comm_hash=commHash"),
    (2, 3, "coll_v3.call.", "coll.", CALL),
    (2, 2, "coll_v2.plan.", "coll.", OLD_PLAN),
    (3, 3, "coll_v3.plan.", "coll.", OLD_PLAN),
    (4, NEWEST, "coll.call.", "coll.", CALL),
    (4, NEWEST, "coll.plan.", "coll.", PLAN),
    (7, NEWEST, "coll.", "coll.", "is_symmetric=isSymColl"),
    (1, 1, "p2p_v1.", "p2p.", P2P),
    (1, 3, "p2p_v1.", "p2p.", "comm_hash=commHash"),
    (2, 3, "p2p_v2.call.", "p2p.", P2P),
    (4, NEWEST, "p2p.", "p2p.", f"{P2P} channels=nChannels"),
    (1, NEWEST, "proxy_op.", "proxyOp.", PROXY_OP),
    (1, NEWEST, "", "proxyStep.", "step=step"),
    (3, NEWEST, "kernel_ch.", "kernelCh.", "channel=channelId"),
    (4, NEWEST, "kernel_ch.", "kernelCh.", "ticks=pTimer"),
    (3, NEWEST, "net_plugin.", "netPlugin.", "id=id data=data"),
    (5, NEWEST, "group_api.", "groupApi.", "captured=graphCaptured"),
    (5, NEWEST, "coll_api.", "collApi.", "function=func captured=graphCaptured"),
    (5, NEWEST, "p2p_api.", "p2pApi.", "function=func captured=graphCaptured"),
    (6, NEWEST, "ce_coll.call.", "ceColl.", CALL),
    (6, NEWEST, "ce_coll.", "ceColl.", "stream=stream"),
]
ARGUMENTS = [
    (1, "appended=proxyCtrl.appendedProxyOps"),
    (4, "step_bytes=proxyStep.transSize ticks=kernelCh.pTimer"),
]
FUNCTIONS = "init_v1=init start=startEvent stop=stopEvent state=recordEventState finalize=finalize"

TYPES = """GROUP=Group COLL=Coll P2P=P2p PROXY_OP=ProxyOp PROXY_STEP=ProxyStep PROXY_CTRL=ProxyCtrl
    KERNEL_CH=KernelCh NET_PLUGIN=NetPlugin GROUP_API=GroupApi COLL_API=CollApi P2P_API=P2pApi
    KERNEL_LAUNCH=KernelLaunch CE_COLL=CeColl CE_SYNC=CeSync CE_BATCH=CeBatch"""
STATES = """SEND_GPU_WAIT=ProxyStepSendGPUWait SEND_WAIT=ProxyStepSendWait
    SEND_PEER_WAIT=ProxyStepSendPeerWait_v4 RECV_WAIT=ProxyStepRecvWait
    RECV_FLUSH_WAIT=ProxyStepRecvFlushWait RECV_GPU_WAIT=ProxyStepRecvGPUWait
    CTRL_IDLE=ProxyCtrlIdle CTRL_ACTIVE=ProxyCtrlActive CTRL_SLEEP=ProxyCtrlSleep
    CTRL_WAKEUP=ProxyCtrlWakeup CTRL_APPEND=ProxyCtrlAppend CTRL_APPEND_END=ProxyCtrlAppendEnd
    KERNEL_CH_STOP=KernelChStop"""


def pairs(words):
    return [word.split("=") for word in words.split()]


def same_fields(our_type, their_type, words, our_prefix="", their_prefix=""):
    """Yields the conditions that each field has NCCL's offset and size."""
    for our_field, their_field in pairs(words):
        ours, theirs = our_prefix + our_field, their_prefix + their_field
        yield f"offsetof({our_type}, {ours}) == offsetof({their_type}, {theirs})"
        yield f"sizeof((({our_type} *)0)->{ours}) == sizeof((({their_type} *)0)->{theirs})"


def layout_of(version):
    descriptors = "struct nccl_descriptor", f"ncclProfilerEventDescr_v{version}_t"
    head = f"{'type' if version >= 5 else 'narrow_type'}=type parent=parentObj rank=rank"
    yield from same_fields(*descriptors, head)
    for first, last, ours, theirs, words in BODIES:
        if first <= version <= last:
            body = "v8.body." if version >= 8 else "body."
            yield from same_fields(*descriptors, words, body + ours, theirs)

    theirs = f"ncclProfilerEventStateArgs_v{version}_t"
    for first, words in ARGUMENTS:
        if version >= 8:
            yield from same_fields("struct nccl_arguments_v8", theirs, words, "body.")
        elif version >= first:
            yield from same_fields("union nccl_arguments", theirs, words)
    yield from same_fields("struct nccl_profiler", f"ncclProfiler_v{version}_t", FUNCTIONS)


@unittest.skipUnless(
    (HEADERS / "profiler/profiler_v6.h").exists(),
    "there is no source of NCCL 2.29 or later in ../shared/nccl or TEST_NCCL_SOURCE",
)
class Headers(Case):
    def assert_compiles(self, conditions):
        for stub in ("os.h", "cstdint"):
            (self.folder / stub).touch()
        checks = "".join(f'_Static_assert({each}, "{each}");\n' for each in conditions)
        (self.folder / "check.c").write_text(PRELUDE + checks)
        includes = [f"-I{each}" for each in (self.folder, ROOT / "host", ROOT / "include", HEADERS)]
        self.run_program("cc", "-fsyntax-only", "-w", *includes, "check.c")

    def test_every_field_that_is_read_lies_where_nccl_has_it(self):
        for version in VERSIONS:
            with self.subTest(version=version):
                if not (HEADERS / f"profiler/profiler_v{version}.h").exists():
                    self.skipTest(f"this NCCL has no version {version} of the interface")
                self.assert_compiles(layout_of(version))

    def test_numbers_and_the_network_plugins_events_are_nccls(self):
        ib = "struct nccl_net_ib", "ncclProfilerNetIbDescr_v1_t"
        socket = "struct nccl_net_socket", "ncclProfilerNetSockDescr_v1_t"
        self.assert_compiles(
            [
                *(f"NCCL_BIT(NCCL_{ours}) == ncclProfile{theirs}" for ours, theirs in pairs(TYPES)),
                *(f"NCCL_{ours} == ncclProfiler{theirs}" for ours, theirs in pairs(STATES)),
                "NCCL_NET_IB_V1 == (NCCL_PROFILER_NET_TYPE_IB | 1)",
                "NCCL_NET_SOCKET_V1 == (NCCL_PROFILER_NET_TYPE_SOCK | 1)",
                *same_fields(*ib, "type=type work.bytes=qp.length"),
                *same_fields(*socket, "type=type work.bytes=sock.length"),
            ]
        )
