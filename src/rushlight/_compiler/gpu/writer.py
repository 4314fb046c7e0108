"""What PTX and the emulator have in common: all that a program means, short of where its threads and memory are."""

from rushlight._compiler.gpu.routines import ROUTINES
from rushlight._compiler.ir import Program, Value, tracing
from rushlight._compiler.llvm_text import Writer, name_of, type_of, typed
from rushlight._core import float32
from rushlight._core.errors import bad_call


class GridWriter(Writer):
    most_on_stack = float("inf")  # a GPU's thread has no other memory of its own

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self.routines: dict[str, str] = {}

    def reach(self, access: Value, size: int, alignment: int) -> tuple[str, str]:
        """The lines that come before an access through its first operand, and the pointer to use."""
        return "", name_of(access.operands[0])

    def routine(self, name: str, like: Value, arguments: list[str]) -> str:
        """A call of what stands in for a function of the C library."""
        if name not in ROUTINES:
            raise bad_call(NotImplementedError, f"has no CUDA kernel, since it needs the C library's '{name}'")
        kind = "float" if like.dtype is float32 else "double"
        if name not in self.routines:
            with tracing(self.program.target) as program:
                given = [Value("argument", (), like.dtype, detail=f"x{n}") for n in range(len(arguments))]
                result = ROUTINES[name](*given)
            writer = GridWriter(program)
            writer.declarations = self.declarations
            start = f"define internal {kind} @own_{name}({', '.join(map(typed, given))}) noinline nounwind {{"
            text = "\n".join([*writer.tables(), start, *writer.body(), f"ret {typed(result)}\n}}"])
            self.routines[name] = text.replace("@table", f"@{name}_table")
        return f"call {kind} @own_{name}({', '.join(f'{kind} {each}' for each in arguments)})"

    def remainder(self, value: Value) -> str:
        """PTX has no exact one for floats."""
        me, name = name_of(value), "fmodf" if value.dtype is float32 else "fmod"
        if value.lanes == 1:
            return f"{me} = {self.routine(name, value, [name_of(each) for each in value.operands])}"
        lines, kind = [], "float" if value.dtype is float32 else "double"
        vectors = ["poison", *(f"{me}.{n}" for n in range(1, value.lanes)), me]
        for n in range(value.lanes):
            lines += [f"{me}.{k}.{n} = extractelement {typed(each)}, i32 {n}" for k, each in enumerate(value.operands)]
            lines.append(f"{me}.r.{n} = {self.routine(name, value, [f'{me}.0.{n}', f'{me}.1.{n}'])}")
            lines.append(f"{vectors[n + 1]} = insertelement {type_of(value)} {vectors[n]}, {kind} {me}.r.{n}, i32 {n}")
        return "\n".join(lines)

    def access(self, value: Value) -> str:
        """A GPU faults on an access that is not aligned, and splits into bytes one that LLVM thinks may not be."""
        moved = value if value.op.startswith("load") else value.operands[1]
        size = moved.dtype.itemsize * moved.lanes
        alignment = size if value.op.endswith("whole") else moved.dtype.itemsize
        before, place = self.reach(value, size, alignment)
        if moved is value:
            return f"{before}{name_of(value)} = load {type_of(value)}, ptr {place}, align {alignment}"
        return f"{before}store {typed(moved)}, ptr {place}, align {alignment}"

    def atomic(self, value: Value, scope: str) -> str:
        me, given = f"%v{value.number}", value.operands[1]
        before, place = self.reach(value, given.dtype.itemsize, given.dtype.itemsize)
        if value.op == "atomic":
            operation = "fadd" if given.dtype.is_floating_point else value.detail
            return f"{before}{me} = atomicrmw {operation} ptr {place}, {typed(given)} {scope} monotonic"
        swap = (
            f"{me}.pair = cmpxchg ptr {place}, {typed(given)}, {typed(value.operands[2])} {scope} monotonic monotonic"
        )
        return f"{before}{swap}\n{me} = extractvalue {{{type_of(value)}, i1}} {me}.pair, 0"

    def computation(self, value: Value) -> str | None:
        match value.op:
            case "load" | "load_whole" | "store" | "store_whole":
                return self.access(value)
            case "call":
                call = self.routine(value.detail, value, [name_of(each) for each in value.operands])
                return f"{name_of(value)} = {call}"
            case "rem" if value.dtype.is_floating_point:
                return self.remainder(value)
            case "fail":
                numbers = [*map(typed, value.operands), *["i64 0"] * (2 - len(value.operands)), f"i64 {value.detail}"]
                me = f"%v{value.number}"
                lines = [
                    f"{me}.{n} = getelementptr i64, ptr %report, i64 {n}\nstore {each}, ptr {me}.{n}"
                    for n, each in enumerate(numbers)
                ]
                return "\n".join([*lines, "br label %failed"])
        return super().computation(value)

    def call(self, result: str, function: str, arguments: list[tuple[str, str]]) -> str:
        return super().call(result, function.replace("llvm.fmuladd", "llvm.fma"), arguments)

    def thread_body(self) -> list[str]:
        """Up to the label at which a thread ends."""
        return ["%report = alloca [3 x i64]", *self.body(), "br label %done", "done:"]

    def definitions(self) -> list[str]:
        """What the body refers to. It must have been written already."""
        return [*self.tables(), *self.routines.values(), *self.declarations]
