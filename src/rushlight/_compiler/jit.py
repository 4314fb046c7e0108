"""From a traced program to machine code in this process."""

import os
import threading
from functools import cache
from itertools import count
from typing import Any

from rushlight._compiler.ir import Program
from rushlight._compiler.llvm_text import ENTRY, to_llvm
from rushlight._compiler.target import Target

# The skeletons vectorise and unroll for themselves, so a few cheap passes are enough.
_PASSES = (
    "sroa",
    "instruction_combine",
    "simplify_cfg",
    "loop_rotate",
    "new_gvn",
    "instruction_combine",
    "simplify_cfg",
)

_lock = threading.RLock()
_libraries = count()  # a name cannot be used twice, even after an interrupted link
_addresses: dict[str, int] = {}
# A child forked while another thread compiles would inherit a lock that nobody will release.
os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock._at_fork_reinit)  # type: ignore[attr-defined]


def _new_machine(target: Target) -> Any:
    import llvmlite.binding as llvm

    if target.triple == llvm.get_process_triple():
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
    else:
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
    options = {
        "cpu": target.cpu,
        "features": target.features,
        "opt": 2,
        "reloc": "pic",
        "codemodel": "small",
        "jit": True,
    }
    return llvm.Target.from_triple(target.triple).create_target_machine(**options)


_machine = cache(_new_machine)


@cache
def _linker(target: Target) -> Any:
    import llvmlite.binding as llvm

    # JITLink maps a loop and its constants together. MCJIT may put them over 2 GiB apart, and then aborts.
    linker = llvm.create_lljit_compiler(_new_machine(target), use_jit_link=True)
    linker._owned = True  # never freed, since a daemon thread may be inside a loop while Python exits
    return linker


def _optimised(text: str, target: Target) -> Any:
    import llvmlite.binding as llvm

    machine = _machine(target)
    module = llvm.parse_assembly(text)
    module.triple, module.data_layout = target.triple, str(machine.target_data)
    module.verify()
    if "presplitcoroutine" in text:  # only LLVM's own pipelines can lower these
        builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=0))
        early = llvm.create_new_module_pass_manager()
        early.add_sroa_pass()
        early.run(module, builder)
        builder.getModulePassManager().run(module, builder)
    passes = llvm.create_new_module_pass_manager()
    for name in _PASSES:
        getattr(passes, f"add_{name}_pass")()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    return module


def assembly(program: Program) -> str:
    """The program as its target's assembly, for reading, and for checking targets that cannot run here."""
    return assembly_of(to_llvm(program), program.target)


def assembly_of(text: str, target: Target) -> str:
    with _lock:
        return str(_machine(target).emit_assembly(_optimised(text, target)))


def key_of(text: str, target: Target) -> str:
    """What the code for a module is cached under."""
    import hashlib

    import llvmlite.binding as llvm

    return hashlib.sha256(repr((text, target, _PASSES, llvm.llvm_version_info)).encode()).hexdigest()[:40]


def link(program: Program) -> int:
    """The address of the program's code, which is compiled unless the cache has it."""
    return link_module(to_llvm(program), program.target)


def link_module(text: str, target: Target) -> int:
    """The address of `ENTRY`."""
    import llvmlite.binding as llvm

    from rushlight._compiler import cache as disk

    key = key_of(text, target)
    with _lock:
        if key not in _addresses:
            symbol = f"loop_{key}"
            if (code := disk.read(key)) is None:
                code = _machine(target).emit_object(_optimised(text.replace(ENTRY, f"@{symbol}"), target))
                disk.write(key, code)
            builder = llvm.JITLibraryBuilder().add_object_img(code).add_current_process().export_symbol(symbol)
            library = builder.link(_linker(target), f"library_{next(_libraries)}")
            library._owned = True  # like the linker
            _addresses[key] = library[symbol]
        return _addresses[key]
