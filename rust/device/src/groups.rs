//! The groups of threads that a collective can span.

use crate::bridge::Scope;
use crate::hw::{self, Dim3};

/// No one outside the crate can name this, so no one can add a group.
pub trait HasScope: Copy {
    fn scope(self) -> Scope;
}

/// A warp, a block or a grid. Every member must make the same calls on it, in the same order.
pub trait Group: HasScope {
    /// This thread's place in the group. Threads are ranked with x fastest.
    fn rank(self) -> usize;

    /// How many threads the group has.
    fn size(self) -> usize;

    /// Waits for every member, and makes each one's earlier writes visible to all.
    #[inline(always)]
    fn sync(self) {
        call_on!(self.scope(), [sync] () -> ())
    }
}

#[inline(always)]
fn rank_in(index: Dim3, extent: Dim3) -> u32 {
    index.x + extent.x * (index.y + extent.y * index.z)
}

#[inline(always)]
fn volume(extent: Dim3) -> u32 {
    extent.x * extent.y * extent.z
}

/// A warp, or `WIDTH` consecutive lanes of one. All its lanes must exist.
#[derive(Clone, Copy, Debug)]
pub struct Warp<const WIDTH: usize = 32>(());

/// This thread's warp.
#[inline(always)]
pub fn this_warp() -> Warp {
    Warp(())
}

/// This thread's sub-warp. Sub-warps may diverge from each other.
#[inline(always)]
pub fn this_sub_warp<const WIDTH: usize>() -> Warp<WIDTH> {
    const {
        assert!(
            WIDTH.is_power_of_two() && WIDTH <= 32,
            "warpfold: a warp's width must be 1, 2, 4, 8, 16 or 32"
        );
    }
    Warp(())
}

impl<const WIDTH: usize> HasScope for Warp<WIDTH> {
    #[inline(always)]
    fn scope(self) -> Scope {
        Scope::Warp(WIDTH)
    }
}

impl<const WIDTH: usize> Group for Warp<WIDTH> {
    #[inline(always)]
    fn rank(self) -> usize {
        this_block().rank() % WIDTH
    }

    #[inline(always)]
    fn size(self) -> usize {
        WIDTH
    }
}

/// A block of any size and shape.
#[derive(Clone, Copy, Debug)]
pub struct Block(());

/// This thread's block.
#[inline(always)]
pub fn this_block() -> Block {
    Block(())
}

impl HasScope for Block {
    #[inline(always)]
    fn scope(self) -> Scope {
        Scope::Block
    }
}

impl Group for Block {
    #[inline(always)]
    fn rank(self) -> usize {
        rank_in(hw::thread_index(), hw::block_extent()) as usize
    }

    #[inline(always)]
    fn size(self) -> usize {
        volume(hw::block_extent()) as usize
    }
}

/// The first parameter of a cooperative kernel, which `launch_cooperative!` fills in.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct GridScratch(*mut u8);

/// The grid of a cooperative launch. It is also the handle that the bridge's grid functions take.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Grid(*mut u8);

/// The whole grid. Every thread calls this once, and passes the result around.
#[inline(always)]
pub fn this_grid(GridScratch(scratch): GridScratch) -> Grid {
    Grid(call!([grid open] (scratch: *mut u8) -> *mut u8))
}

impl HasScope for Grid {
    #[inline(always)]
    fn scope(self) -> Scope {
        Scope::Grid(self.0)
    }
}

/// A cooperative grid is resident all at once, so its threads can be counted in 32 bits.
impl Group for Grid {
    #[inline(always)]
    fn rank(self) -> usize {
        let block = rank_in(hw::block_index(), hw::grid_extent());
        (block * volume(hw::block_extent()) + this_block().rank() as u32) as usize
    }

    #[inline(always)]
    fn size(self) -> usize {
        (volume(hw::grid_extent()) * volume(hw::block_extent())) as usize
    }
}
