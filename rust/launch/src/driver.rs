//! The CUDA driver, loaded at run time so that a program builds and starts without it.

use crate::Error;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;

unsafe extern "C" {
    fn dlopen(name: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    fn dlerror() -> *const c_char;
}

/// The driver's library, which stays loaded.
pub struct Library(*mut c_void);

#[allow(missing_docs)]
impl Library {
    pub fn open() -> Result<Self, Error> {
        const RTLD_NOW: c_int = 2;
        // SAFETY: the name is a C string, and so is dlerror's answer after a failure.
        unsafe {
            let library = dlopen(c"libcuda.so.1".as_ptr(), RTLD_NOW);
            if library.is_null() {
                let cause = CStr::from_ptr(dlerror()).to_string_lossy();
                return Err(Error::NoDriver(format!("there is no CUDA driver here: {cause}")));
            }
            Ok(Self(library))
        }
    }

    /// # Safety
    ///
    /// `F` must be the type of a pointer to the function of that name.
    pub unsafe fn function<F>(&self, name: &str) -> Result<F, Error> {
        // SAFETY: the library is open, and the name is a C string.
        let address = unsafe { dlsym(self.0, format!("{name}\0").as_ptr().cast()) };
        if address.is_null() {
            return Err(Error::NoDriver(format!(
                "the CUDA driver has no {name}; update it to one for CUDA 12.4 or later"
            )));
        }
        // SAFETY: the caller vouches for the type.
        Ok(unsafe { std::mem::transmute_copy(&address) })
    }
}

/// Defines `Driver`, a table of these functions, and `driver()`, which fills it in once.
#[doc(hidden)]
#[macro_export]
macro_rules! _driver_functions {
    ($($name:ident($($parameter:ty),*);)*) => {
        #[allow(non_snake_case)]
        pub(crate) struct Driver {
            $(pub $name: unsafe extern "C" fn($($parameter),*) -> i32,)*
        }

        pub(crate) fn driver() -> Result<&'static Driver, $crate::Error> {
            use std::sync::OnceLock;
            static DRIVER: OnceLock<Result<Driver, $crate::Error>> = OnceLock::new();
            let load = || {
                let library = $crate::_private::Library::open()?;
                // SAFETY: each signature is that of cuda.h.
                unsafe { Ok(Driver { $($name: library.function(stringify!($name))?,)* }) }
            };
            DRIVER.get_or_init(load).as_ref().map_err(Clone::clone)
        }
    };
}

pub(crate) type Handle = *mut c_void;

/// `CUmemPoolProps`, for memory on one device.
#[repr(C)]
pub(crate) struct PoolProperties {
    allocation_type: i32,
    handle_types: i32,
    location_type: i32,
    device: i32,
    unused: [u64; 9],
}

impl PoolProperties {
    pub fn on(device: i32) -> Self {
        Self { allocation_type: 1, handle_types: 0, location_type: 1, device, unused: [0; 9] }
    }
}

_driver_functions! {
    cuGetErrorName(i32, *mut *const c_char);
    cuCtxGetDevice(*mut i32);
    cuDeviceGetAttribute(*mut i32, i32, i32);
    cuFuncGetAttribute(*mut i32, i32, Handle);
    cuFuncSetAttribute(Handle, i32, i32);
    cuFuncGetParamInfo(Handle, usize, *mut usize, *mut usize);
    cuOccupancyMaxActiveBlocksPerMultiprocessor(*mut i32, Handle, i32, usize);
    cuThreadExchangeStreamCaptureMode(*mut i32);
    cuMemPoolCreate(*mut Handle, *const PoolProperties);
    cuMemPoolSetAttribute(Handle, i32, *mut u64);
    cuMemAllocFromPoolAsync(*mut u64, usize, Handle, Handle);
    cuMemFreeAsync(u64, Handle);
    cuMemAlloc_v2(*mut u64, usize);
    cuMemFree_v2(u64);
    cuMemsetD8Async(u64, u8, usize, Handle);
    cuStreamSynchronize(Handle);
    cuLaunchCooperativeKernel(Handle, u32, u32, u32, u32, u32, u32, u32, Handle, *mut *mut c_void);
}

/// Turns the `CUresult` of an attempt to do `what` into a `Result`.
pub fn check(code: i32, what: &str) -> Result<(), Error> {
    if code == 0 {
        return Ok(());
    }
    let mut name = ptr::null();
    // SAFETY: the driver gives a static C string, or fails.
    let name = match unsafe { (driver()?.cuGetErrorName)(code, &mut name) } {
        0 => unsafe { CStr::from_ptr(name) }.to_string_lossy(),
        _ => format!("error {code}").into(),
    };
    Err(Error::Cuda { code, message: format!("could not {what}: {name}") })
}

/// A `CUdevice_attribute`.
#[derive(Clone, Copy)]
pub(crate) enum DeviceAttribute {
    Multiprocessors = 16,
    LaunchesCooperatively = 95,
    MostSharedBytes = 97,
    HasPools = 115,
}

#[derive(Clone, Copy)]
pub(crate) struct Device {
    pub cuda: &'static Driver,
    pub number: i32,
}

impl Device {
    pub fn current() -> Result<Self, Error> {
        let cuda = driver()?;
        let mut number = 0;
        // SAFETY: it writes one integer.
        let code = unsafe { (cuda.cuCtxGetDevice)(&mut number) };
        check(code, "find this thread's current CUDA context")?;
        Ok(Self { cuda, number })
    }

    pub fn attribute(self, which: DeviceAttribute) -> Result<u32, Error> {
        let mut value = 0;
        // SAFETY: it writes one integer.
        let code =
            unsafe { (self.cuda.cuDeviceGetAttribute)(&mut value, which as i32, self.number) };
        check(code, "query the device")?;
        Ok(value as u32)
    }
}
