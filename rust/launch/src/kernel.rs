//! The driver's calls that check, size and launch a kernel.

use crate::driver::{Device, DeviceAttribute, Handle, check};
use crate::{Dim3, Error, Shape};
use std::ffi::c_void;
use std::marker::PhantomData;

/// A `CUfunction_attribute`.
#[derive(Clone, Copy)]
enum Attribute {
    MostThreads = 0,
    StaticSharedBytes = 1,
    MostDynamicSharedBytes = 8,
}

/// The bytes of one of a kernel's arguments.
pub struct Argument<'a> {
    address: *mut c_void,
    bytes: usize,
    borrowed: PhantomData<&'a ()>,
}

#[allow(missing_docs)]
impl<'a> Argument<'a> {
    pub fn new<T: Copy>(value: &'a T) -> Self {
        let address = std::ptr::from_ref(value).cast_mut().cast();
        Self { address, bytes: size_of::<T>(), borrowed: PhantomData }
    }
}

pub struct Kernel {
    device: Device,
    function: Handle,
}

impl Kernel {
    /// # Safety
    ///
    /// `function` must be null, or a `CUfunction` of the current context that outlives the result.
    pub unsafe fn new(function: Handle) -> Result<Self, Error> {
        if function.is_null() {
            return Err(Error::Invalid("the kernel is null".into()));
        }
        Ok(Self { device: Device::current()?, function })
    }

    pub fn device(&self) -> Device {
        self.device
    }

    pub fn check_arguments(&self, arguments: &[Argument]) -> Result<(), Error> {
        let refuse = |message| Err(Error::Invalid(message));
        let sizes = self.parameter_sizes()?;
        let [8, sizes @ ..] = sizes.as_slice() else {
            return refuse("a cooperative kernel's first parameter must be a GridScratch".into());
        };
        if sizes.len() != arguments.len() {
            return refuse(format!(
                "the kernel takes {} arguments after its GridScratch, and was given {}",
                sizes.len(),
                arguments.len()
            ));
        }
        for (number, (&bytes, argument)) in (1..).zip(sizes.iter().zip(arguments)) {
            if argument.bytes != bytes {
                return refuse(format!(
                    "argument {number} has {} bytes, and the kernel's parameter has {bytes}",
                    argument.bytes
                ));
            }
        }
        Ok(())
    }

    /// Checks all of the shape but the grid, and counts the blocks that can be resident at once.
    pub fn capacity(&self, shape: &Shape) -> Result<u32, Error> {
        if self.device.attribute(DeviceAttribute::LaunchesCooperatively)? == 0 {
            return Err(Error::Invalid("this device has no cooperative launch".into()));
        }
        shape.check_block(self.attribute(Attribute::MostThreads)?)?;
        self.allow_shared_memory(shape.shared_bytes)?;
        let mut each = 0;
        let (threads, bytes) = (shape.block.volume() as i32, shape.shared_bytes as usize);
        let count = self.device.cuda.cuOccupancyMaxActiveBlocksPerMultiprocessor;
        // SAFETY: the function is live.
        let code = unsafe { count(&mut each, self.function, threads, bytes) };
        check(code, "find how many blocks fit")?;
        Ok(each as u32 * self.device.attribute(DeviceAttribute::Multiprocessors)?)
    }

    /// # Safety
    ///
    /// As for [`crate::launch_cooperative!`].
    pub unsafe fn launch(
        &self,
        shape: &Shape,
        stream: Handle,
        scratch: u64,
        arguments: &[Argument],
    ) -> Result<(), Error> {
        let mut addresses = vec![Argument::new(&scratch).address];
        addresses.extend(arguments.iter().map(|argument| argument.address));
        let Shape { grid: Dim3 { x, y, z }, block, shared_bytes } = *shape;
        // SAFETY: the caller vouches for the stream and the arguments.
        let code = unsafe {
            (self.device.cuda.cuLaunchCooperativeKernel)(
                self.function,
                x,
                y,
                z,
                block.x,
                block.y,
                block.z,
                shared_bytes,
                stream,
                addresses.as_mut_ptr(),
            )
        };
        check(code, "launch the kernel cooperatively")
    }

    fn attribute(&self, which: Attribute) -> Result<u32, Error> {
        let mut value = 0;
        let read = self.device.cuda.cuFuncGetAttribute;
        // SAFETY: the function is live.
        check(unsafe { read(&mut value, which as i32, self.function) }, "look up the kernel")?;
        Ok(value as u32)
    }

    fn parameter_sizes(&self) -> Result<Vec<usize>, Error> {
        const PAST_THE_LAST: i32 = 1; // CUDA_ERROR_INVALID_VALUE
        let read = self.device.cuda.cuFuncGetParamInfo;
        let mut sizes = Vec::new();
        loop {
            let (mut offset, mut bytes) = (0, 0);
            // SAFETY: the function is live.
            match unsafe { read(self.function, sizes.len(), &mut offset, &mut bytes) } {
                PAST_THE_LAST => return Ok(sizes),
                code => check(code, "look up the kernel's parameters")?,
            }
            sizes.push(bytes);
        }
    }

    fn allow_shared_memory(&self, bytes: u32) -> Result<(), Error> {
        if bytes <= self.attribute(Attribute::MostDynamicSharedBytes)? {
            return Ok(());
        }
        let most = self.device.attribute(DeviceAttribute::MostSharedBytes)?;
        let own = self.attribute(Attribute::StaticSharedBytes)?;
        let room = most.saturating_sub(own);
        if bytes > room {
            return Err(Error::Invalid(format!(
                "the launch asks for {bytes} bytes of shared memory besides the kernel's own \
                 {own}, and the device has {most}"
            )));
        }
        // All the room, so that no host thread lowers the limit under another's launch.
        let (set, limit) = (self.device.cuda.cuFuncSetAttribute, Attribute::MostDynamicSharedBytes);
        // SAFETY: the function is live.
        let code = unsafe { set(self.function, limit as i32, room as i32) };
        check(code, "give the kernel its shared memory")
    }
}
