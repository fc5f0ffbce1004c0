"""LLVM's part of compiling: optimise a kernel for one kind of processor and make an object file of it."""

from typing import Any

from llvmlite import binding as llvm
from llvmlite import ir

from phishtree.runtime.machine_code.loading import ENTRY_POINT, ObjectCode
from phishtree.runtime.machine_code.processors import Processor

_FEATURE = "processor.has."


def processor_has(builder: Any, feature: str) -> Any:
    """For an intrinsic: a truth value that becomes a constant in the backend, so that branching on it is free."""
    name = _FEATURE + feature
    return builder.load(builder.module.globals.get(name) or ir.GlobalVariable(builder.module, ir.IntType(1), name))


def make_object_code(bitcode: bytes, processor: Processor) -> ObjectCode:
    machine = processor.target_machine()
    module = llvm.parse_bitcode(bitcode)
    for name in [each.name for each in module.global_variables if each.name.startswith(_FEATURE)]:
        present = name.removeprefix(_FEATURE) in processor.features
        module.link_in(llvm.parse_assembly(f'@"{name}" = constant i1 {int(present)}'))
    for each in (*module.functions, *module.global_variables):
        if not each.is_declaration and each.name != ENTRY_POINT and not each.name.startswith("llvm."):
            each.linkage = "internal"  # LLVM may then inline it, change how it is called, or drop it.
    options = llvm.create_pipeline_tuning_options(speed_level=3)
    options.loop_vectorization = True
    options.slp_vectorization = False
    passes = llvm.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)
    module.verify()
    imports = [each.name for each in module.functions if each.is_declaration and not each.name.startswith("llvm.")]
    return ObjectCode(machine.emit_object(module), imports)
