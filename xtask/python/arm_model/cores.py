"""The modelled cores, by LLVM's names for them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Core:
    name: str
    # The processor of QEMU's that has its instructions.
    emulated: str
    # The L2 cache in a common system, which sets acl's block sizes and methods.
    l2_kib: int
    has_peers: bool


CORES = {
    core.name: core
    for core in [
        Core("cortex-a55", "cortex-a55", 128, has_peers=False),
        Core("cortex-a72", "cortex-a72", 1024, has_peers=True),
        Core("neoverse-n1", "neoverse-n1", 1024, has_peers=True),
        Core("neoverse-v1", "neoverse-v1,pauth=off", 1024, has_peers=False),
        # SVE is as short as NEON there, so acl would not choose it.
        Core("neoverse-v2", "neoverse-n2,sve=off,pauth=off", 2048, has_peers=True),
    ]
}
