"""From a traced program to machine code in this process."""

import hashlib
import os
import threading
import weakref
from functools import cache
from itertools import count
from typing import Any

from rushlight._compiler import cache as disk
from rushlight._compiler.ir import Program
from rushlight._compiler.llvm_text import ENTRY, SCRATCH, to_llvm
from rushlight._compiler.target import Target
from rushlight._core.errors import bad_call
from rushlight._core.stacks import SCRATCH_FUNCTION, on_large_stack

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


class Code:
    """Machine code in this process, which stays at `address` for as long as this object lives."""

    def __init__(self, address: int, key: str) -> None:
        self.address, self.key = address, key


_lock = threading.RLock()
_libraries = count()  # a name cannot be used twice, even after an interrupted link
_linked: weakref.WeakValueDictionary[str, Code] = weakref.WeakValueDictionary()
_unused: list[Any] = []  # libraries whose Code is gone. That can happen anywhere, so the next link unloads them.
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
        return on_large_stack(lambda: str(_machine(target).emit_assembly(_optimised(text, target))))


def key_of(text: str, target: Target) -> str:
    """What the code for a module is cached under."""
    import llvmlite.binding as llvm

    return hashlib.sha256(repr((text, target, _PASSES, llvm.llvm_version_info)).encode()).hexdigest()[:40]


def link(program: Program) -> Code:
    """The program's code, which is compiled unless the cache has it."""
    return link_module(to_llvm(program), program.target)


def link_module(text: str, target: Target) -> Code:
    """The code of `ENTRY`."""
    key = key_of(text, target)
    with _lock:
        if (code := link_cached(key, target)) is None:
            image = on_large_stack(_compiled, text.replace(ENTRY, f"@loop_{key}"), target)
            disk.write(key, image)
            code = _link_image(image, key, target)
        return code


def link_cached(key: str, target: Target) -> Code | None:
    """The code that was compiled under this key, if this process or the disk has it."""
    with _lock:
        if (code := _linked.get(key)) is None and (image := disk.read(key)) is not None:
            code = _link_image(image, key, target)
        return code


def _link_image(image: bytes, key: str, target: Target) -> Code:
    library = on_large_stack(_loaded, image, f"loop_{key}", target)
    code = _linked[key] = Code(library[f"loop_{key}"], key)
    weakref.finalize(code, _unused.append, library).atexit = False
    return code


def _compiled(text: str, target: Target) -> bytes:
    return _machine(target).emit_object(_optimised(text, target))


def _loaded(image: bytes, symbol: str, target: Target) -> Any:
    import llvmlite.binding as llvm

    try:
        llvm.check_jit_execution()  # else the linker would end the process
    except OSError as error:
        problem = "this process may not make memory executable, which rushlight's compiled loops need"
        raise bad_call(RuntimeError, f"{problem}; see SELinux's execmem or systemd's MemoryDenyWriteExecute") from error
    while _unused:
        unused = _unused.pop()
        unused._owned = False
        unused.close()
    builder = llvm.JITLibraryBuilder().add_object_img(image).add_current_process().export_symbol(symbol)
    library = builder.import_symbol(SCRATCH, SCRATCH_FUNCTION).link(_linker(target), f"library_{next(_libraries)}")
    library._owned = True  # so that Python's exit leaves it, like the linker
    return library
