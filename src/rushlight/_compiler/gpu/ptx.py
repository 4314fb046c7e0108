"""A traced program as PTX. Its one parameter is an array of int64s."""

from rushlight._compiler import cache, jit
from rushlight._compiler.building import Built, Trace, build
from rushlight._compiler.gpu.threads import BLOCK
from rushlight._compiler.gpu.writer import GridWriter
from rushlight._compiler.ir import Program, Value
from rushlight._compiler.llvm_text import ENTRY, METADATA, name_of, typed
from rushlight._compiler.target import CUDA

KERNEL_NAME = ENTRY[1:].encode()


class _PtxWriter(GridWriter):
    def __init__(self, program: Program, words: int) -> None:
        super().__init__(program)
        self.words = f"[{words} x i64] %words"

    def computation(self, value: Value) -> str | None:
        me, operands = f"%v{value.number}", value.operands
        match value.op:
            case "word":
                return f"{me} = extractvalue {self.words}, {value.detail}"
            case "thread_number" | "block_number":
                register = "tid" if value.op == "thread_number" else "ctaid"
                return f"{me} = {self.call('i32', f'llvm.nvvm.read.ptx.sreg.{register}.x', [])}"
            case "global":
                cast = f"{me} = addrspacecast ptr addrspace(1) {me}.0 to ptr"
                return f"{me}.0 = inttoptr {typed(operands[0])} to ptr addrspace(1)\n{cast}"
            case "shared":
                array = f"@shared{value.number}"
                self.declarations[f"{array} = internal addrspace(3) global [{value.detail} x i8] undef, align 16"] = (
                    None
                )
                return f"{me} = addrspacecast ptr addrspace(3) {array} to ptr"
            case "barrier":
                return self.call("void", "llvm.nvvm.barrier.cta.sync.all", [("i32", "0")])
            case "from_partner":
                arguments = [("i32", each) for each in ("-1", *map(name_of, operands), "31")]
                return f"{me} = {self.call('i32', 'llvm.nvvm.shfl.sync.bfly.i32', arguments)}"
            case "atomic" | "compare_and_swap":
                return self.atomic(value, 'syncscope("device")')
        return super().computation(value)

    def module(self) -> str:
        start = f'define ptx_kernel void {ENTRY}({self.words}) convergent nounwind "nvvm.maxntid"="{BLOCK}" {{'
        return "\n".join([start, *self.thread_body(), "ret void\n}", *self.definitions(), METADATA])


def to_ptx(program: Program, words: int) -> tuple[str, bytes]:
    """The name in the cache and the text of a kernel that takes so many words. It is compiled unless it is there."""
    text = _PtxWriter(program, words).module()
    name = jit.key_of(text, program.target)
    if (code := cache.read(name)) is None:
        code = jit.assembly_of(text, program.target).encode()
        cache.write(name, code)
    return name, code


def build_ptx(key: str | None, trace: Trace) -> Built:
    return build(key, CUDA, trace, to_ptx, cache.read)
