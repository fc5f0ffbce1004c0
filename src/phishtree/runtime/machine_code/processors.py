"""The kinds of processor that machine code is made for."""

import os
import platform
import sys
from functools import cache
from typing import NamedTuple

from llvmlite import binding as llvm

_V2 = frozenset({"cx16", "popcnt", "sahf", "sse3", "sse4.1", "sse4.2", "ssse3"})
_V3 = _V2 | {"avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"}
_V4 = _V3 | {"avx512bw", "avx512cd", "avx512dq", "avx512f", "avx512vl"}


class Processor(NamedTuple):
    """By LLVM's names."""

    name: str
    features: frozenset[str]

    def __str__(self) -> str:
        return f"{sys.platform} {platform.machine()} {self.name} {','.join(sorted(self.features))}"

    @property
    def fuses_multiply_add(self) -> bool:
        return self not in X86_LEVELS or "fma" in self.features

    def target_machine(self) -> llvm.TargetMachine:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
            cpu=self.name,
            features=",".join(f"+{feature}" for feature in sorted(self.features)),
            opt=3,
            reloc="static" if self in X86_LEVELS else "default",
            jit=True,
        )


# The standard levels of x86-64, best first. Code for a level runs on every processor that has its features.
AVX512, AVX2 = Processor("x86-64-v4", _V4), Processor("x86-64-v3", _V3)
X86_LEVELS = (AVX512, AVX2, Processor("x86-64-v2", _V2), Processor("x86-64", frozenset()))


@cache
def this_processor() -> Processor:
    """On x86-64, the best level that this machine has, or a lower one that PHISHTREE_PROCESSOR names."""
    if platform.machine().lower() not in ("x86_64", "amd64"):
        return Processor("generic", frozenset())
    present = {feature for feature, has in llvm.get_host_cpu_features().items() if has}
    usable = {level.name: level for level in X86_LEVELS if level.features <= present}
    return usable.get(os.environ.get("PHISHTREE_PROCESSOR", ""), next(iter(usable.values())))


def wheel_processors() -> list[Processor]:
    own = this_processor()
    return list(dict.fromkeys([own, AVX512, AVX2])) if own in X86_LEVELS else [own]
