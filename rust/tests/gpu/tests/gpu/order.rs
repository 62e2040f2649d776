//! The order, as docs/order.md states it. It shares no code with the library.

pub type Op<T> = fn(T, T) -> T;

pub fn tree<T: Copy>(x: &[T], op: Op<T>) -> T {
    if let [only] = x {
        return *only;
    }
    let (first, rest) = x.split_at(x.len().next_power_of_two() / 2);
    op(tree(first, op), tree(rest, op))
}

/// The fold of the first `m` items, after `init`.
pub fn prefix<T: Copy>(init: Option<T>, x: &[T], m: usize, op: Op<T>) -> Option<T> {
    if m == 0 {
        return init;
    }
    let start = m & (m - 1);
    let last = tree(&x[start..m], op);
    Some(prefix(init, x, start, op).map_or(last, |before| op(before, last)))
}

/// For a group that is made of blocks: the order applies to each, and then to their totals.
pub fn reduce<T: Copy>(x: &[T], block: usize, op: Op<T>) -> T {
    tree(&totals(x, block, op), op)
}

/// The prefix before each item, and the one after the last.
pub fn prefixes<T: Copy>(x: &[T], block: usize, op: Op<T>) -> Vec<Option<T>> {
    let totals = totals(x, block, op);
    let mut all = Vec::new();
    for (number, items) in x.chunks(block).enumerate() {
        let base = prefix(None, &totals, number, op);
        all.extend((0..items.len()).map(|m| prefix(base, items, m, op)));
    }
    all.push(prefix(None, &totals, totals.len(), op));
    all
}

/// The same for a sum of floats, where each is the reduction of the items so far.
pub fn reductions<T: Copy>(x: &[T], block: usize, op: Op<T>) -> Vec<Option<T>> {
    (0..=x.len()).map(|m| (m != 0).then(|| reduce(&x[..m], block, op))).collect()
}

fn totals<T: Copy>(x: &[T], block: usize, op: Op<T>) -> Vec<T> {
    x.chunks(block).map(|items| tree(items, op)).collect()
}
