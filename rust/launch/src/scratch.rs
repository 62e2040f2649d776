//! The memory through which a grid's blocks meet. Each launch has its own, allocated and released
//! in stream order, so launches on different streams or threads share nothing.

use crate::driver::{Device, DeviceAttribute, Handle, PoolProperties, check};
use crate::{Error, Shape};
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

/// The barrier's counter, which is all that must start as zero.
const COUNTER_BYTES: usize = 128;

/// As `grid_memory::bytes_for` in C++.
fn bytes_for(shape: &Shape) -> usize {
    COUNTER_BYTES + (shape.grid.volume() * (512 + 4 * shape.block.volume())) as usize
}

pub struct Scratch {
    device: Device,
    stream: Handle,
    address: u64,
    is_pooled: bool,
}

impl Scratch {
    /// # Safety
    ///
    /// `stream` must be a `CUstream` of the current context that outlives the result.
    pub unsafe fn new(device: Device, shape: &Shape, stream: Handle) -> Result<Self, Error> {
        let (cuda, bytes) = (device.cuda, bytes_for(shape));
        let is_pooled = device.attribute(DeviceAttribute::HasPools)? != 0;
        let mut address = 0;
        // SAFETY: the stream and the pool are live, and the counter lies in the allocation.
        unsafe {
            let code = if is_pooled {
                (cuda.cuMemAllocFromPoolAsync)(&mut address, bytes, pool_of(device)?, stream)
            } else {
                (cuda.cuMemAlloc_v2)(&mut address, bytes)
            };
            check(code, "allocate the grid's scratch")?;
            let scratch = Self { device, stream, address, is_pooled };
            let code = (cuda.cuMemsetD8Async)(address, 0, COUNTER_BYTES, stream);
            check(code, "zero the grid's scratch")?;
            Ok(scratch)
        }
    }

    pub fn address(&self) -> u64 {
        self.address
    }
}

impl Drop for Scratch {
    /// A failure here is the context's, which the caller's next call reports.
    fn drop(&mut self) {
        let cuda = self.device.cuda;
        // SAFETY: the memory goes after the stream's work so far, and nothing later uses it.
        unsafe {
            if self.is_pooled {
                (cuda.cuMemFreeAsync)(self.address, self.stream);
            } else {
                (cuda.cuStreamSynchronize)(self.stream);
                (cuda.cuMemFree_v2)(self.address);
            }
        }
    }
}

/// The device's default pool gives its memory back at every synchronisation, and the next launch
/// would have to map it again. This one keeps it.
fn pool_of(device: Device) -> Result<Handle, Error> {
    static POOLS: Mutex<BTreeMap<i32, usize>> = Mutex::new(BTreeMap::new());
    let mut pools = POOLS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(&pool) = pools.get(&device.number) {
        return Ok(pool as Handle);
    }
    let pool = create_pool(device)?;
    pools.insert(device.number, pool as usize);
    Ok(pool)
}

fn create_pool(Device { cuda, number }: Device) -> Result<Handle, Error> {
    const RELAXED_CAPTURE: i32 = 2;
    const RELEASE_THRESHOLD: i32 = 4;
    let (mut pool, mut mode, mut kept_bytes) = (std::ptr::null_mut(), RELAXED_CAPTURE, 64 << 20);
    // SAFETY: every pointer is to a local of the right type.
    unsafe {
        // The first launch may come while a graph is being captured.
        (cuda.cuThreadExchangeStreamCaptureMode)(&mut mode);
        let mut code = (cuda.cuMemPoolCreate)(&mut pool, &PoolProperties::on(number));
        if code == 0 {
            code = (cuda.cuMemPoolSetAttribute)(pool, RELEASE_THRESHOLD, &mut kept_bytes);
        }
        (cuda.cuThreadExchangeStreamCaptureMode)(&mut mode);
        check(code, "create the scratch pool")?;
    }
    Ok(pool)
}
