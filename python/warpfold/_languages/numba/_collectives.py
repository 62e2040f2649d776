"""What each method of a group means: a symbol of the bridge, and how values reach it."""

from collections.abc import Sequence
from dataclasses import dataclass

from llvmlite import ir
from numba.cuda import types

from warpfold._languages.numba import _items, _link, _operators
from warpfold._languages.numba._functions import Plan, RefusalError, Site
from warpfold._languages.numba._items import I32
from warpfold._languages.numba._scopes import Scope

_MAX_BATCH = 32


@dataclass(frozen=True)
class _Numbers:
    """A number, or a tuple of `count`, that the bridge knows as `passed`."""

    number: types.Type
    passed: types.Type
    count: int | None = None

    @property
    def name(self) -> str:
        return _items.NAMES[self.passed] + (f"x{self.count}" if self.count else "")

    @property
    def type(self) -> types.Type:
        return types.UniTuple(self.number, self.count) if self.count else self.number

    def with_count(self, count: int | None) -> "_Numbers":
        return _Numbers(self.number, self.passed, count)

    def shape(self, site: Site) -> ir.Type:
        one = site.context.get_value_type(self.passed)
        return _items.batch_type(one, self.count) if self.count else one

    def send(self, site: Site, value: ir.Value) -> ir.Value:
        if not self.count:
            return site.cast(value, self.number, self.passed)
        members = _items.members_of(site.builder, value)
        return _items.to_batch(site.builder, [self.with_count(None).send(site, x) for x in members])

    def receive(self, site: Site, value: ir.Value) -> ir.Value:
        if not self.count:
            value = _link.retyped(site.builder, value, self.shape(site))
            return site.cast(value, self.passed, self.number)
        members = _items.from_batch(site.builder, value)
        received = [self.with_count(None).receive(site, x) for x in members]
        return site.context.make_tuple(site.builder, self.type, received)


@dataclass(frozen=True)
class _Words:
    """One item of any shape, which the bridge only moves."""

    type: types.Type

    @property
    def name(self) -> str:
        return f"u32x{_items.words_in(self.type)}"

    def shape(self, site: Site) -> ir.Type:
        return _items.batch_type(I32, _items.words_in(self.type))

    def send(self, site: Site, value: ir.Value) -> ir.Value:
        return _items.to_batch(site.builder, _items.to_words(site.builder, value))

    def receive(self, site: Site, value: ir.Value) -> ir.Value:
        words = iter(_items.from_batch(site.builder, value))
        return _items.from_words(site.builder, site.context.get_value_type(self.type), words)


def _numbers(x: types.Type, op_name: str | None) -> _Numbers:
    number = _items.number_in(_items.plain(x))
    if op_name in ("band", "bor", "bxor") and not isinstance(number, types.Integer | types.Boolean):
        raise RefusalError(f"a bitwise operator needs integers or bools, not {number}")
    if number == types.boolean and op_name == "plus":
        number = types.int32
    passed = types.uint8 if number == types.boolean else number
    return _Numbers(number, passed, len(x) if isinstance(x, types.BaseTuple) else None)


def _one_item(x: types.Type) -> _Numbers | _Words:
    item = _items.plain(x)
    _items.words_in(item)
    return _Numbers(item, item) if item in _items.NAMES else _Words(item)


def _require_integer(given: types.Type, name: str) -> None:
    if not isinstance(given, types.Integer):
        raise RefusalError(f"{name} must be an integer, not {given}")


def _saturated(site: Site, value: ir.Value, given: types.Type) -> ir.Value:
    """An i32 that is out of a group's range whenever the value is."""
    is_signed = types.unliteral(given).signed
    wide = site.cast(value, given, types.int64 if is_signed else types.uint64)
    if given.bitwidth > 32 or not is_signed:
        compare = site.builder.icmp_signed if is_signed else site.builder.icmp_unsigned
        for side, bound in [(">", 2**31 - 1), ("<", -1)][: 1 + is_signed]:
            wide = site.builder.select(
                compare(side, wide, wide.type(bound)), wide.type(bound), wide
            )
    return site.builder.trunc(wide, I32)


def fold(
    scope: Scope,
    collective: str,
    x: types.Type,
    op: types.Type | str,
    init: types.Type = types.none,
    valid: types.Type = types.none,
    reverse: types.Type | None = None,
) -> Plan:
    """Its `emit` takes x, init and valid."""
    op_name = op if isinstance(op, str) else _operators.built_in_name(op)
    is_batched = collective in ("each", "scatter")
    if is_batched and not (isinstance(x, types.BaseTuple) and 1 <= len(x) <= _MAX_BATCH):
        raise RefusalError(f"the values must be a tuple of 1 to {_MAX_BATCH} numbers, not {x}")
    given = _numbers(x, op_name) if op_name or is_batched else _one_item(x)
    item = given.with_count(None) if isinstance(given, _Numbers) else given
    result = item if collective == "reduce" else given
    if collective == "scatter" and isinstance(given, _Numbers):
        each = -(-len(x) // scope.size) if scope.size else 1
        result = given.with_count(each if each > 1 else None)

    users = None if op_name else _operators.users_operator(op, item.type, item.name)
    options = _options(item.type, init, valid, reverse)
    if users and collective == "exclusive" and "init" not in options:
        raise RefusalError("a Python function has no known identity, so give an init")
    fields = [collective, users.name if users else str(op_name), given.name, *options]

    def emit(
        site: Site, x_value: ir.Value, init_value: ir.Value = None, valid_value: ir.Value = None
    ) -> ir.Value:
        if users:
            users.define(site, item.shape(site), item.receive, item.send)
        arguments = [given.send(site, _items.stored(site, x_value, x, given.type))]
        if "init" in options:
            arguments.append(item.send(site, _items.stored(site, init_value, init, item.type)))
        if "valid" in options:
            arguments.append(_saturated(site, valid_value, valid))
        return result.receive(site, scope.call(site, fields, result.shape(site), arguments))

    return Plan(result.type, emit)


def _options(
    item: types.Type, init: types.Type, valid: types.Type, reverse: types.Type | None
) -> Sequence[str]:
    options = []
    if init != types.none:
        if not _items.can_store(init, item):
            raise RefusalError(f"init must convert to the values' type, {item}, and is {init}")
        options.append("init")
    if valid != types.none:
        _require_integer(valid, "valid")
        options.append("valid")
    if reverse is not None:
        if not isinstance(reverse, types.BooleanLiteral):
            raise RefusalError("reverse must be a constant True or False")
        options += ["reverse"] * reverse.literal_value
    return options


def broadcast(scope: Scope, x: types.Type, source: types.Type) -> Plan:
    item = _one_item(x)
    _require_integer(source, "source")
    if isinstance(source, types.IntegerLiteral) and not (
        0 <= source.literal_value < (scope.size or 2**31)
    ):
        raise RefusalError(f"source {source.literal_value} is not a rank in the group")

    def emit(site: Site, x_value: ir.Value, source_value: ir.Value) -> ir.Value:
        sent = item.send(site, _items.stored(site, x_value, x, item.type))
        arguments = [sent, _saturated(site, source_value, source)]
        return item.receive(site, scope.call(site, ["broadcast", item.name], sent.type, arguments))

    return Plan(item.type, emit)


def query(scope: Scope, name: str) -> Plan:
    return Plan(types.int32, lambda site: scope.call(site, [name], I32, []))


def sync(scope: Scope) -> Plan:
    def emit(site: Site) -> ir.Value:
        scope.call(site, ["sync"], ir.VoidType(), [])
        return site.context.get_dummy_value()

    return Plan(types.none, emit)
