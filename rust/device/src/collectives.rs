//! Every member of the group makes the same call, and every member gets a result.

use crate::{Group, Number, Operator};

/// The sum of every member's `x`.
#[inline(always)]
pub fn sum<T: Number>(group: impl Group, x: T) -> T {
    T::sum(group.scope(), x)
}

/// The fold of every member's `x`.
#[inline(always)]
pub fn reduce<T: Number, Op: Operator<T>>(group: impl Group, x: T, _op: Op) -> T {
    Op::reduce(group.scope(), x)
}

/// The fold of the members' `x` up to and including this one's.
#[inline(always)]
pub fn inclusive_scan<T: Number, Op: Operator<T>>(group: impl Group, x: T, _op: Op) -> T {
    Op::inclusive(group.scope(), x)
}

/// The fold of the `x` of the members before this one. The first gets the operator's identity.
#[inline(always)]
pub fn exclusive_scan<T: Number, Op: Operator<T>>(group: impl Group, x: T, _op: Op) -> T {
    Op::exclusive(group.scope(), x)
}

/// The `x` of the member of rank `source`. A rank outside the group stops the kernel.
#[inline(always)]
pub fn broadcast<T: Number>(group: impl Group, x: T, source: usize) -> T {
    T::broadcast(group.scope(), x, source.try_into().unwrap_or(i32::MAX))
}
