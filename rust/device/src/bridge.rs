//! Calls of the C++ bridge, whose symbols docs/bridge.md spells out.
//!
//! A symbol cannot depend on a generic parameter, so each call is a `match` over every group. One
//! arm is left after inlining, and the builder generates only the functions that are still called.

/// A group, as the bridge tells them apart.
#[derive(Clone, Copy)]
pub enum Scope {
    Warp(usize),
    Block,
    Grid(*mut u8),
}

/// Calls the function whose symbol is these fields.
#[cfg(target_arch = "nvptx64")]
macro_rules! call {
    ([$($field:ident)*] ($($name:ident: $type:ty),*) -> $result:ty) => {{
        unsafe extern "C" {
            #[link_name = concat!("wf", $("_", stringify!($field)),*)]
            fn function($($name: $type),*) -> $result;
        }
        // SAFETY: this is the bridge's signature, and whoever launched the kernel vouched that the
        // members of a group make the same calls.
        unsafe { function($($name),*) }
    }};
}

#[cfg(not(target_arch = "nvptx64"))]
macro_rules! call {
    ([$($field:ident)*] ($($name:ident: $type:ty),*) -> $result:ty) => {{
        $(let _: $type = $name;)*
        crate::hw::not_on_a_gpu::<$result>()
    }};
}

/// As `call`, with the group's field first.
macro_rules! call_on {
    ($scope:expr, [$($field:ident)*] ($($name:ident: $type:ty),*) -> $result:ty) => {
        match $scope {
            Scope::Warp(1) => call!([warp1 $($field)*] ($($name: $type),*) -> $result),
            Scope::Warp(2) => call!([warp2 $($field)*] ($($name: $type),*) -> $result),
            Scope::Warp(4) => call!([warp4 $($field)*] ($($name: $type),*) -> $result),
            Scope::Warp(8) => call!([warp8 $($field)*] ($($name: $type),*) -> $result),
            Scope::Warp(16) => call!([warp16 $($field)*] ($($name: $type),*) -> $result),
            Scope::Warp(_) => call!([warp32 $($field)*] ($($name: $type),*) -> $result),
            Scope::Block => call!([block $($field)*] ($($name: $type),*) -> $result),
            Scope::Grid(grid) => {
                call!([grid $($field)*] (grid: *mut u8 $(, $name: $type)*) -> $result)
            }
        }
    };
}
