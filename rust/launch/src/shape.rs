//! The shape of a launch, and the rules that it must satisfy.

use crate::Error;

/// As a grid's `x`: the most that can be resident at once.
pub const AS_MANY_AS_FIT: u32 = u32::MAX;

/// The extent of a grid or a block. It converts from `x`, `(x, y)` and `(x, y, z)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Dim3 {
    pub x: u32,
    pub y: u32,
    pub z: u32,
}

impl From<u32> for Dim3 {
    fn from(x: u32) -> Self {
        Self { x, y: 1, z: 1 }
    }
}

impl From<(u32, u32)> for Dim3 {
    fn from((x, y): (u32, u32)) -> Self {
        Self { x, y, z: 1 }
    }
}

impl From<(u32, u32, u32)> for Dim3 {
    fn from((x, y, z): (u32, u32, u32)) -> Self {
        Self { x, y, z }
    }
}

impl Dim3 {
    /// Of an extent that has been checked, so it cannot overflow.
    pub(crate) fn volume(self) -> u64 {
        u64::from(self.x) * u64::from(self.y) * u64::from(self.z)
    }

    fn check(self, name: &str, limits: [u32; 3]) -> Result<(), Error> {
        let axes = [('x', self.x), ('y', self.y), ('z', self.z)];
        for ((axis, value), limit) in axes.into_iter().zip(limits) {
            if !(1..=limit).contains(&value) {
                return Err(Error::Invalid(format!(
                    "{name}.{axis} is {value}, and must be from 1 to {limit}"
                )));
            }
        }
        Ok(())
    }
}

/// The grid, the block and the dynamic shared memory of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Shape {
    /// In blocks. Its `x` may be [`AS_MANY_AS_FIT`].
    pub grid: Dim3,
    /// In threads.
    pub block: Dim3,
    /// Dynamic shared memory for each block.
    pub shared_bytes: u32,
}

impl Shape {
    /// A shape with no dynamic shared memory.
    pub fn new(grid: impl Into<Dim3>, block: impl Into<Dim3>) -> Self {
        Self { grid: grid.into(), block: block.into(), shared_bytes: 0 }
    }

    /// The same shape with dynamic shared memory, which may be more than 48 KiB.
    #[must_use]
    pub fn with_shared_bytes(self, shared_bytes: u32) -> Self {
        Self { shared_bytes, ..self }
    }

    pub(crate) fn check_block(&self, most_threads: u32) -> Result<(), Error> {
        self.block.check("block", [1024, 1024, 64])?;
        let threads = self.block.volume();
        if threads > most_threads.into() {
            return Err(Error::Invalid(format!(
                "a block has {threads} threads, and this kernel can have at most {most_threads}"
            )));
        }
        Ok(())
    }

    /// Checks the grid against how many blocks can be resident, and replaces `AS_MANY_AS_FIT`.
    pub(crate) fn fit_grid(&mut self, capacity: u32) -> Result<(), Error> {
        let fills = self.grid.x == AS_MANY_AS_FIT;
        if fills {
            self.grid.x = 1;
        }
        self.grid.check("grid", [0x7fff_ffff, 65535, 65535])?;
        if capacity == 0 {
            return Err(Error::Invalid(format!(
                "no cooperative grid fits: the device cannot run this kernel with {} threads and \
                 {} bytes of dynamic shared memory a block",
                self.block.volume(),
                self.shared_bytes
            )));
        }
        let blocks = self.grid.volume();
        if blocks > capacity.into() {
            return Err(Error::GridTooLarge { blocks, largest: capacity });
        }
        if fills {
            self.grid.x = capacity / blocks as u32;
        }
        Ok(())
    }
}
