"""Numba's types and values as the bridge's."""

from collections.abc import Iterator, Sequence

from llvmlite import ir
from numba.cuda import types
from numba.cuda.descriptor import cuda_target

from warpfold._languages.numba._functions import RefusalError, Site

I32 = ir.IntType(32)
MAX_WORDS = 64


class DoubleWord(types.Type):
    def __init__(self, name: str, word: types.Type) -> None:
        super().__init__(name)
        self.word = word

    def unify(self, context: object, other: types.Type) -> types.Type | None:
        return common_pair([self, other])


FLTFLT = DoubleWord("fltflt", types.float32)
DBLDBL = DoubleWord("dbldbl", types.float64)

NAMES = {
    **{types.Integer.from_bitwidth(bits): f"i{bits}" for bits in (8, 16, 32, 64)},
    **{types.Integer.from_bitwidth(bits, signed=False): f"u{bits}" for bits in (8, 16, 32, 64)},
    types.float16: "f16",
    types.bfloat16: "bf16",
    types.float32: "f32",
    types.float64: "f64",
    FLTFLT: "fltflt",
    DBLDBL: "dbldbl",
}
NUMBERS = "an integer, a bool, float16, bfloat16, float32, float64, fltflt or dbldbl"


def as_operand(given: types.Type) -> types.Type:
    """Beside a double word, a small constant is an int32, as in C++, and not Numba's int64."""
    if isinstance(given, types.IntegerLiteral) and abs(given.literal_value) < 2**31:
        return types.int32
    return types.uint8 if isinstance(given, types.Boolean) else types.unliteral(given)


def common_pair(given: Sequence[types.Type]) -> DoubleWord | None:
    """The narrower double word that holds them all, if they are numbers."""
    operands = {as_operand(one) for one in given}
    if not operands <= NAMES.keys():
        return None
    return DBLDBL if operands & {DBLDBL, types.float64, types.int64, types.uint64} else FLTFLT


def plain(given: types.Type) -> types.Type:
    """With no constants in it, so that any result fits."""
    if not isinstance(given, types.BaseTuple):
        return types.unliteral(given)
    members = [plain(member) for member in given]
    return types.BaseTuple.from_types(members, getattr(given, "instance_class", None))


def can_store(given: types.Type, item: types.Type) -> bool:
    """As in an array of items: a number is converted, and may be narrowed."""
    if isinstance(given, types.Optional):  # Numba's cast would raise, and so leave the group
        return False
    if isinstance(given, types.BaseTuple) and isinstance(item, types.BaseTuple):
        return len(given) == len(item) and all(map(can_store, given, item))
    if DoubleWord in (type(given), type(item)):
        return common_pair([given, item]) is not None
    return cuda_target.typing_context.can_convert(given, item) is not None


def stored(site: Site, value: ir.Value, given: types.Type, item: types.Type) -> ir.Value:
    """Numba's own cast does not take a tuple to a named one."""
    if not isinstance(item, types.BaseTuple):
        return site.cast(value, given, item)
    members = zip(members_of(site.builder, value), given, item, strict=True)
    return site.context.make_tuple(site.builder, item, [stored(site, *one) for one in members])


def number_in(values: types.Type) -> types.Type:
    """The type of a number, or of each in a tuple."""
    members = set(values) if isinstance(values, types.BaseTuple) else {values}
    if not members:
        raise RefusalError("the tuple is empty")
    if len(members) > 1:
        mixed = " and ".join(sorted(map(str, members)))
        raise RefusalError(f"the tuple mixes {mixed}; convert its values to one type")
    (number,) = members
    if isinstance(number, types.Array):
        raise RefusalError("each thread passes a number or a tuple of numbers, not an array")
    if number not in NAMES and number != types.boolean:
        raise RefusalError(f"a value must be {NUMBERS}, not {number}")
    return number


def words_in(item: types.Type) -> int:
    """How many 32-bit words hold an item whose meaning the bridge need not know."""
    if isinstance(item, types.BaseTuple) and len(item) > 0:
        words = sum(map(words_in, item))
    elif isinstance(item, DoubleWord):
        words = 2 * words_in(item.word)
    elif isinstance(item, types.Complex) or item in NAMES or item == types.boolean:
        words = max(getattr(item, "bitwidth", 1) // 32, 1)
    else:
        raise RefusalError(f"a value must be a number or a tuple of numbers, not {item}")
    if words > MAX_WORDS:
        raise RefusalError(f"a value takes {4 * words} bytes, and the limit is {4 * MAX_WORDS}")
    return words


def members_of(builder: ir.IRBuilder, value: ir.Value) -> list[ir.Value]:
    return [builder.extract_value(value, index) for index in range(len(value.type.elements))]


def aggregate(builder: ir.IRBuilder, shape: ir.Type, members: Sequence[ir.Value]) -> ir.Value:
    value = ir.Constant(shape, ir.Undefined)
    for index, member in enumerate(members):
        value = builder.insert_value(value, member, index)
    return value


def batch_type(member: ir.Type, count: int) -> ir.Type:
    return ir.LiteralStructType([ir.ArrayType(member, count)])


def to_batch(builder: ir.IRBuilder, members: Sequence[ir.Value]) -> ir.Value:
    shape = batch_type(members[0].type, len(members))
    return aggregate(builder, shape, [aggregate(builder, shape.elements[0], members)])


def from_batch(builder: ir.IRBuilder, batch: ir.Value) -> list[ir.Value]:
    return members_of(builder, builder.extract_value(batch, 0))


def _bits_of(scalar: ir.Type) -> ir.IntType:
    if isinstance(scalar, ir.IntType):
        return scalar
    return ir.IntType(32 if isinstance(scalar, ir.FloatType) else 64)


def to_words(builder: ir.IRBuilder, value: ir.Value) -> list[ir.Value]:
    if isinstance(value.type, ir.Aggregate):
        return [word for member in members_of(builder, value) for word in to_words(builder, member)]
    bits = builder.bitcast(value, _bits_of(value.type))
    if bits.type.width <= 32:
        return [builder.zext(bits, I32)]
    return [builder.trunc(bits, I32), builder.trunc(builder.lshr(bits, bits.type(32)), I32)]


def from_words(builder: ir.IRBuilder, shape: ir.Type, words: Iterator[ir.Value]) -> ir.Value:
    if isinstance(shape, ir.Aggregate):
        members = [from_words(builder, member, words) for member in shape.elements]
        return aggregate(builder, shape, members)
    bits = _bits_of(shape)
    if bits.width <= 32:
        return builder.bitcast(builder.trunc(next(words), bits), shape)
    low, high = builder.zext(next(words), bits), builder.zext(next(words), bits)
    return builder.bitcast(builder.or_(low, builder.shl(high, bits(32))), shape)
