"""Moving words between lanes and rows.

Hardware gathers fetch one word at a time. Loading four words of each row and transposing is several times
faster for records, and works on every instruction set.
"""

from llvmlite import ir

from tracer.lanes.backend.emitter import Emitter, width_of
from tracer.lanes.backend.types import I1, I32, I64, POINTER, Value

QUAD = 4
WORD = 4


def _transpose_quads(emit: Emitter, vectors: list[ir.Value]) -> list[ir.Value]:
    """Transpose each 4x4 block that four vectors form side by side. It is its own inverse."""
    width = width_of(vectors[0])

    def mix(first: ir.Value, second: ir.Value, *picks: int) -> ir.Value:
        return emit.shuffle(
            first, second, [start + pick for start in range(0, width, QUAD) for pick in picks]
        )

    a, b, c, d = vectors
    low, high = (0, width, 1, width + 1), (2, width + 2, 3, width + 3)
    pairs = (mix(a, b, *low), mix(c, d, *low)), (mix(a, b, *high), mix(c, d, *high))
    return [mix(*pair, half, half + 1, width + half, width + half + 1) for pair in pairs for half in (0, 2)]


def _concatenate(emit: Emitter, vectors: list[ir.Value]) -> ir.Value:
    if len(vectors) == 1:
        return vectors[0]
    first = _concatenate(emit, vectors[: len(vectors) // 2])
    second = _concatenate(emit, vectors[len(vectors) // 2 :])
    return emit.shuffle(first, second, range(2 * width_of(first)))


def gather_rows(emit: Emitter, rows: list[ir.Value], length: int) -> list[ir.Value]:
    """One vector for each of the `length` words at the given addresses. LLVM drops the unused loads."""
    words: dict[int, ir.Value] = {}
    count = min(length, QUAD)
    for wanted in range(0, length, QUAD):
        start = min(wanted, length - count)  # The last quad steps back rather than read past the row.
        quads = [emit.load(emit.offset(row, start * WORD), ir.VectorType(I32, count)) for row in rows]
        quads = [emit.shuffle(quad, quad, [min(n, count - 1) for n in range(QUAD)]) for quad in quads]
        columns = _transpose_quads(emit, [_concatenate(emit, quads[n::QUAD]) for n in range(QUAD)])
        words = dict(enumerate(columns[:count], start)) | words
    return [words[position] for position in range(length)]


class _VolatileLoad(ir.instructions.LoadInstr):
    def descr(self, buf: list[str]) -> None:
        buf.append(f"load volatile i32, ptr {self.operands[0].get_reference()}\n")


def spill_lanes(emit: Emitter, vector: ir.Value) -> list[ir.Value]:
    """A vector's lanes as scalars, by way of the stack. Extracting them would occupy the vector units."""
    space, lanes = emit.scratch(WORD * width_of(vector)), []
    emit.builder.store(vector, space)
    for lane in range(width_of(vector)):
        lanes.append(_VolatileLoad(emit.builder.block, emit.offset(space, lane * WORD), typ=I32))
        emit.builder._insert(lanes[-1])
    return lanes


def can_permute(emit: Emitter) -> bool:
    return emit.target.has({8: "avx2", 16: "avx512f"}.get(emit.target.width, "none"))


def permute_lanes(emit: Emitter, word: ir.Value, order: ir.Value) -> ir.Value:
    name = "x86.avx2.permd" if width_of(word) == 8 else "x86.avx512.permvar.si.512"
    return emit.intrinsic(name, word.type, word, order, overloaded=False)


def gather_words(emit: Emitter, base: ir.Value, index: Value) -> ir.Value:
    builder, vector = emit.builder, ir.VectorType(I32, index.width)
    addresses = builder.gep(base, [index.only], source_etype=I32)
    addresses.type = ir.VectorType(POINTER, index.width)
    everywhere = ir.Constant(ir.VectorType(I1, index.width), 1)
    name = f"masked.gather.v{index.width}i32.v{index.width}p0"
    return emit.intrinsic(name, vector, addresses, everywhere, ir.Constant(vector, None), overloaded=False)


def write_rows(emit: Emitter, rows: list[ir.Value], words: list[ir.Value]) -> None:
    for start in range(0, len(words), QUAD):
        columns = words[start : start + QUAD]
        quads = _transpose_quads(emit, (columns * QUAD)[:QUAD])
        for lane, row in enumerate(rows):
            source, first = quads[lane % QUAD], lane - lane % QUAD
            piece = emit.shuffle(source, source, range(first, first + len(columns)))
            emit.builder.store(piece, emit.offset(row, start * WORD), align=WORD)


def _compress_orders(module: ir.Module) -> ir.Value:
    """For each 8-bit mask, the lanes that are set, then padding."""
    if "compress_orders" not in module.globals:
        row = ir.VectorType(I32, 8)
        orders = [sorted(range(8), key=lambda lane: not bits >> lane & 1) for bits in range(256)]
        table = ir.GlobalVariable(module, ir.ArrayType(row, 256), "compress_orders")
        table.initializer = ir.Constant(table.value_type, [ir.Constant(row, order) for order in orders])
        table.linkage, table.global_constant = "internal", True
    return module.globals["compress_orders"]


def compress(emit: Emitter, words: list[ir.Value], mask: Value) -> list[ir.Value]:
    """Move the masked lanes of each vector to its front."""
    if mask.width == 1:
        return words
    builder, vector = emit.builder, words[0].type
    if mask.width == 8 and emit.target.has("avx2") and not emit.target.has("avx512vl"):
        row = builder.zext(emit.mask_bits(mask), I64)
        order = builder.load(builder.gep(_compress_orders(builder.module), [I64(0), row]))
        return [permute_lanes(emit, word, order) for word in words]
    return [emit.intrinsic("experimental.vector.compress", vector, word, mask.only, word) for word in words]
