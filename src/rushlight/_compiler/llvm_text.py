"""Writes a traced program as LLVM assembly."""

import struct

from rushlight._compiler.ir import Program, Value
from rushlight._compiler.memory import ADDRESS
from rushlight._core import bool_, float32, float64
from rushlight._core.tuning import NO_SCRATCH, SCRATCH_BYTES

ENTRY = "@entry"
SCRATCH = "rushlight_scratch"  # the function that gives a loop its thread's room for large arrays
METADATA = '!0 = !{i32 1}\n!1 = !{!"branch_weights", i32 1, i32 2000}'
_PARAMETERS = (
    "ptr noalias %data, ptr noalias %strides, i64 %inner, i64 %outer, ptr noalias %parameters, ptr noalias %report"
)
_NAMED_TYPES = {float32: "float", float64: "double", bool_: "i1"}  # every other dtype is an integer to LLVM
# For floats, signed integers and unsigned ones.
_ARITHMETIC = {
    "add": ("fadd", "add", "add"),
    "sub": ("fsub", "sub", "sub"),
    "mul": ("fmul", "mul", "mul"),
    "div": ("fdiv", "sdiv", "udiv"),
    "rem": ("frem", "srem", "urem"),
    "and": (None, "and", "and"),
    "or": (None, "or", "or"),
    "xor": (None, "xor", "xor"),
    "shl": (None, "shl", "shl"),
    "shr": (None, "ashr", "lshr"),
}


def _element_type(value: Value) -> str:
    kind = value.dtype
    if kind is ADDRESS:  # type: ignore[comparison-overlap]
        return "ptr"
    return _NAMED_TYPES.get(kind) or f"i{8 * kind.itemsize}"


def _vector(element: str, lanes: int) -> str:
    return element if lanes == 1 else f"<{lanes} x {element}>"


def type_of(value: Value) -> str:
    return _vector(_element_type(value), value.lanes)


def _literal(value: Value, number: float) -> str:
    kind = value.dtype
    if kind is bool_:
        return "true" if number else "false"
    if kind.is_floating_point:
        from ctypes import c_float  # which, unlike struct, rounds a large number to infinity

        return "0x" + struct.pack(">d", c_float(number).value if kind is float32 else number).hex()
    half_range = 1 << (8 * kind.itemsize - 1)
    return str((int(number) + half_range) % (2 * half_range) - half_range)


def name_of(value: Value) -> str:
    match value.op:
        case "constant":
            literal = _literal(value, value.detail)
            return literal if value.lanes == 1 else f"splat ({_element_type(value)} {literal})"
        case "lane_numbers":
            return f"<{', '.join(f'{_element_type(value)} {_literal(value, n)}' for n in range(value.lanes))}>"
        case "with_derivative":
            return name_of(value.operands[0])
        case "argument":
            return f"%{value.detail}"
        case "table":
            return f"@table{value.detail}"
    return f"%v{value.number}"


def typed(value: Value) -> str:
    return f"{type_of(value)} {name_of(value)}"


def _conversion(source: Value, result: Value) -> str:
    old, new = source.dtype, result.dtype
    if old.is_floating_point:
        return "fptosi" if not new.is_floating_point else "fpext" if new.itemsize > old.itemsize else "fptrunc"
    if new.is_floating_point:
        return "sitofp" if old.is_signed else "uitofp"
    if new.itemsize > old.itemsize or old is bool_:
        return "sext" if old.is_signed else "zext"
    return "trunc" if new.itemsize < old.itemsize else "bitcast"


class Writer:
    most_on_stack: float = 2048  # bytes in one array, since a thread's whole stack may be 32 kB

    def __init__(self, program: Program) -> None:
        self.program = program
        self.stack: list[str] = []  # allocations go first, so that LLVM turns them into registers
        self.declarations: dict[str, None] = {}
        self.scratch_bytes = 0

    def call(self, result: str, function: str, arguments: list[tuple[str, str]]) -> str:
        self.declarations[f"declare {result} @{function}({', '.join(kind for kind, _ in arguments)})"] = None
        return f"call {result} @{function}({', '.join(' '.join(argument) for argument in arguments)})"

    def computation(self, value: Value) -> str | None:
        """The text for an instruction that has a result, or None if this is not one."""
        op, me, operands = value.op, f"%v{value.number}", value.operands
        if op in _ARITHMETIC:
            a, b = operands
            opcode = _ARITHMETIC[op][0 if a.dtype.is_floating_point else 1 if a.dtype.is_signed else 2]
            if opcode is None:
                raise TypeError(f"'{op}' is not defined for {a.dtype._name}")
            return f"{me} = {opcode} {typed(a)}, {name_of(b)}"
        match op:
            case "neg":
                return f"{me} = fneg {typed(operands[0])}"
            case "compare":
                a, b = operands
                sign = "" if value.detail in ("eq", "ne") else "s" if a.dtype.is_signed else "u"
                if a.dtype.is_floating_point:
                    test = "fcmp une" if value.detail == "ne" else f"fcmp o{value.detail}"
                else:
                    test = f"icmp {sign}{value.detail}"
                return f"{me} = {test} {typed(a)}, {name_of(b)}"
            case "select":
                return f"{me} = select {', '.join(map(typed, operands))}"
            case "bitcast":
                return f"{me} = bitcast {typed(operands[0])} to {type_of(value)}"
            case "convert":
                opcode = _conversion(operands[0], value)
                text = f"{opcode} {typed(operands[0])} to {type_of(value)}"
                # Out of range, LLVM's result is poison, which would spread. Frozen, it is some integer.
                return (
                    f"{me}.raw = {text}\n{me} = freeze {type_of(value)} {me}.raw"
                    if opcode == "fptosi"
                    else f"{me} = {text}"
                )
            case "from_float16":
                half = _vector("half", value.lanes)
                widen = f"{me} = fpext {half} {me}.half to {type_of(value)}"
                return f"{me}.half = bitcast {typed(operands[0])} to {half}\n{widen}"
            case "to_float16":
                return self.narrowing(value)
            case "intrinsic" | "call":
                function = value.detail
                if op == "intrinsic":
                    element = f"{'f' if value.dtype.is_floating_point else 'i'}{8 * value.dtype.itemsize}"
                    function = f"llvm.{function}.{f'v{value.lanes}' if value.lanes > 1 else ''}{element}"
                arguments = [(type_of(each), name_of(each)) for each in operands]
                return f"{me} = {self.call(type_of(value), function, arguments)}"
            case "load" | "read":
                return f"{me} = load {type_of(value)}, ptr {name_of(operands[0])}{', align 1' if op == 'load' else ''}"
            case "offset":
                return f"{me} = getelementptr i8, {typed(operands[0])}, {typed(operands[1])}"
            case "address_bits":
                return f"{me} = ptrtoint {typed(operands[0])} to i64"
        return self.lane_operation(value)

    def narrowing(self, value: Value) -> str:
        """From float32 to float16."""
        me, half, lines = f"%v{value.number}", _vector("half", value.lanes), []
        wide, source = type_of(value.operands[0]), name_of(value.operands[0])
        if (
            self.program.target.is_x86
        ):  # else LLVM may narrow an earlier float64, by a routine that is not there to link
            fence = f"llvm.arithmetic.fence.{f'v{value.lanes}' if value.lanes > 1 else ''}f32"
            lines, source = [f"{me}.fenced = {self.call(wide, fence, [(wide, source)])}"], f"{me}.fenced"
        lines += [
            f"{me}.half = fptrunc {wide} {source} to {half}",
            f"{me} = bitcast {half} {me}.half to {type_of(value)}",
        ]
        return "\n".join(lines)

    def lane_operation(self, value: Value) -> str | None:
        me, operands = f"%v{value.number}", value.operands
        match value.op:
            case "extract":
                position = typed(operands[1]) if len(operands) > 1 else f"i32 {value.detail}"
                return f"{me} = extractelement {typed(operands[0])}, {position}"
            case "pack":
                names = ["poison", *(f"{me}.{n}" for n in range(1, value.lanes)), me]
                return "\n".join(
                    f"{names[n + 1]} = insertelement {type_of(value)} {names[n]}, {typed(each)}, i32 {n}"
                    for n, each in enumerate(operands)
                )
            case "splat":
                kind = type_of(value)
                first = f"{me}.0 = insertelement {kind} poison, {typed(operands[0])}, i32 0"
                return (
                    f"{first}\n{me} = shufflevector {kind} {me}.0, {kind} poison, <{value.lanes} x i32> zeroinitializer"
                )
            case "shuffle":
                positions = ", ".join(f"i32 {n}" for n in value.detail)
                return f"{me} = shufflevector {', '.join(map(typed, operands))}, <{value.lanes} x i32> <{positions}>"
            case "lane_bits":
                bits = f"i{operands[0].lanes}"
                widen = "bitcast" if bits == "i64" else "zext"
                return f"{me}.bits = bitcast {typed(operands[0])} to {bits}\n{me} = {widen} {bits} {me}.bits to i64"
        return None

    def statement(self, value: Value) -> str:
        me, operands = f"%v{value.number}", value.operands
        match value.op:
            case "label":
                return f"{value.detail}:"
            case "jump":
                return f"br label %{value.detail}"
            case "branch":
                then, otherwise, rare = value.detail
                return f"br {typed(operands[0])}, label %{then}, label %{otherwise}{', !prof !1' if rare else ''}"
            case "fail":
                lines = [
                    f"{me}.{n} = getelementptr i64, ptr %report, i64 {n}\nstore {typed(each)}, ptr {me}.{n}"
                    for n, each in enumerate(operands)
                ]
                return "\n".join([*lines, f"ret i32 {value.detail}"])
            case "write":
                return f"store {typed(operands[1])}, ptr {name_of(operands[0])}"
            case "store":
                stored = operands[1]
                manner = (
                    f"align {min(stored.lanes * stored.dtype.itemsize, 64)}, !nontemporal !0"
                    if value.detail
                    else "align 1"
                )
                # Or LLVM makes a masked store of a choice that includes the old value, which AVX2 does slowly.
                whole = "volatile " if stored.op == "select" and stored.lanes > 1 and self.program.target.is_x86 else ""
                return f"store {whole}{typed(stored)}, {typed(operands[0])}, {manner}"
            case "prefetch":
                arguments = [("ptr", name_of(operands[0])), *(("i32", str(each)) for each in (*value.detail, 1))]
                return self.call("void", "llvm.prefetch.p0", arguments)
            case "fence":
                return self.call("void", "llvm.x86.sse.sfence", []) if self.program.target.is_x86 else "fence seq_cst"
            case "variable":
                self.stack.append(f"{name_of(value)} = alloca {type_of(value)}")
            case "scratch" if value.detail > self.most_on_stack:
                start, self.scratch_bytes = self.scratch_bytes, self.scratch_bytes + (value.detail + 63 & -64)
                return f"{me} = getelementptr inbounds i8, ptr %scratch, i64 {start}"
            case "scratch":
                self.stack.append(f"{name_of(value)} = alloca [{value.detail} x i8], align 64")
            case "constant" | "lane_numbers" | "argument" | "table" | "with_derivative":
                pass  # written out where they are used
            case _:
                raise ValueError(f"unknown instruction {value.op!r}")
        return ""

    def body(self) -> list[str]:
        lines = [self.computation(value) or self.statement(value) for value in self.program.instructions]
        return [*self.stack, *self.finding_scratch(), *filter(None, lines)]

    def finding_scratch(self) -> list[str]:
        if not self.scratch_bytes:
            return []
        if self.scratch_bytes > SCRATCH_BYTES:
            raise ValueError(f"a loop has {SCRATCH_BYTES} bytes for its arrays, but needs {self.scratch_bytes}")
        return [
            f"%scratch = {self.call('noalias align 64 ptr', SCRATCH, [])}",
            "%lacks_scratch = icmp eq ptr %scratch, null",
            "br i1 %lacks_scratch, label %no_scratch, label %has_scratch, !prof !1",
            f"no_scratch:\nret i32 {NO_SCRATCH}\nhas_scratch:",
        ]

    def tables(self) -> list[str]:
        return [
            f'@table{n} = private constant [{len(data)} x i8] c"\\{data.hex(chr(92))}", align 64'
            for n, data in enumerate(self.program.tables)
        ]

    def module(self) -> str:
        body = self.body()
        width = 8 * self.program.target.vector_bytes
        attributes = f'nounwind "prefer-vector-width"="{width}" "min-legal-vector-width"="{width}"'
        return "\n".join(
            [
                *self.tables(),
                f"define i32 {ENTRY}({_PARAMETERS}) {attributes} {{",
                *body,
                "ret i32 0\n}",
                *self.declarations,
                METADATA,
            ]
        )


def to_llvm(program: Program) -> str:
    """A module with one function, `ENTRY`, that has the signature of the core's `LoopFunction`."""
    return Writer(program).module()
