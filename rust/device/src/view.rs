use crate::Plain;
use core::cell::Cell;
use core::ops::Deref;

/// An array in the GPU's memory that the threads of a kernel share.
///
/// It is a slice of [`Cell`]s: read an item with `view[i].get()`, and write it with
/// `view[i].set(x)`. It never lends a `&T` or a `&mut T`. Those promise that no one else writes, so
/// the compiler would keep a value across a sync and miss what other threads wrote.
///
/// As in C++, a thread must not touch an item that another writes without a sync between the two.
///
/// In a launch it is a pointer and then a 64-bit number of items.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct View<T: Plain> {
    first: *mut T,
    len: usize,
}

impl<T: Plain> View<T> {
    /// A view of `len` items. On the host, this makes a kernel's argument.
    ///
    /// # Safety
    ///
    /// The items must be aligned, stay allocated while the view is used, and each hold a valid `T`
    /// when it is read. No `&T` or `&mut T` may refer to them meanwhile. On the host, a view of the
    /// GPU's memory may only be passed on.
    #[inline(always)]
    pub const unsafe fn from_raw_parts(first: *mut T, len: usize) -> Self {
        Self { first, len }
    }
}

impl<T: Plain> Deref for View<T> {
    type Target = [Cell<T>];

    #[inline(always)]
    fn deref(&self) -> &[Cell<T>] {
        // An empty allocation is often null, which a slice must never be.
        let first = if self.len == 0 { core::ptr::dangling() } else { self.first.cast_const() };
        // SAFETY: a Cell<T> has the layout of a T, and the view's maker vouched for the items.
        unsafe { core::slice::from_raw_parts(first.cast(), self.len) }
    }
}
