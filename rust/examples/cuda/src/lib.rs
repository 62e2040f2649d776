//! The few calls of CUDA that the example and the tests need. Use `cust` or `cudarc` instead.

use std::ffi::{CString, c_char, c_void};
use std::marker::PhantomData;
use std::ptr::null_mut;
use warpfold_device::{Plain, View};
use warpfold_launch::_private::check;
use warpfold_launch::Error;

pub type Handle = *mut c_void;

warpfold_launch::_driver_functions! {
    cuInit(u32);
    cuDevicePrimaryCtxRetain(*mut Handle, i32);
    cuCtxSetCurrent(Handle);
    cuCtxSynchronize();
    cuModuleLoadData(*mut Handle, *const u8);
    cuModuleGetFunction(*mut Handle, Handle, *const c_char);
    cuMemAlloc_v2(*mut u64, usize);
    cuMemFree_v2(u64);
    cuMemcpyHtoD_v2(u64, *const c_void, usize);
    cuMemcpyDtoH_v2(*mut c_void, u64, usize);
}

/// A cubin, loaded on the first GPU for the rest of the program.
pub struct Module(Handle);

impl Module {
    /// Also makes that GPU's context current on this thread.
    pub fn load(cubin: &[u8]) -> Result<Self, Error> {
        let cuda = driver()?;
        let (mut context, mut module) = (null_mut(), null_mut());
        let aligned = cubin.to_vec(); // include_bytes! gives no alignment
        // SAFETY: each call gets the handle that the one before it made.
        unsafe {
            check((cuda.cuInit)(0), "find a GPU")?;
            check((cuda.cuDevicePrimaryCtxRetain)(&mut context, 0), "open the GPU")?;
            check((cuda.cuCtxSetCurrent)(context), "open the GPU")?;
            check((cuda.cuModuleLoadData)(&mut module, aligned.as_ptr()), "load the cubin")?;
        }
        Ok(Self(module))
    }

    pub fn function(&self, name: &str) -> Result<Handle, Error> {
        let text = CString::new(name).map_err(|cause| Error::Invalid(cause.to_string()))?;
        let mut function = null_mut();
        // SAFETY: the module is never unloaded.
        let code = unsafe { (driver()?.cuModuleGetFunction)(&mut function, self.0, text.as_ptr()) };
        check(code, &format!("find the kernel {name}"))?;
        Ok(function)
    }
}

/// Waits for all of the GPU's work.
pub fn synchronize() -> Result<(), Error> {
    // SAFETY: it has no parameters.
    check(unsafe { (driver()?.cuCtxSynchronize)() }, "finish the GPU's work")
}

/// An array on the GPU.
pub struct Buffer<T> {
    address: u64,
    len: usize,
    items: PhantomData<T>,
}

impl<T: Plain + Default> Buffer<T> {
    pub fn new(items: &[T]) -> Result<Self, Error> {
        let (cuda, bytes) = (driver()?, size_of_val(items));
        let mut buffer = Self { address: 0, len: items.len(), items: PhantomData };
        // SAFETY: both sides of the copy have that many bytes.
        unsafe {
            check((cuda.cuMemAlloc_v2)(&mut buffer.address, bytes.max(1)), "allocate")?;
            check((cuda.cuMemcpyHtoD_v2)(buffer.address, items.as_ptr().cast(), bytes), "copy")?;
        }
        Ok(buffer)
    }

    /// # Safety
    ///
    /// The view is only for a kernel that ends before the buffer is dropped.
    pub unsafe fn view(&self) -> View<T> {
        unsafe { View::from_raw_parts(self.address as *mut T, self.len) }
    }

    pub fn to_vec(&self) -> Result<Vec<T>, Error> {
        synchronize()?;
        let mut items = vec![T::default(); self.len];
        let (copy, bytes) = (driver()?.cuMemcpyDtoH_v2, size_of_val(items.as_slice()));
        // SAFETY: both sides have that many bytes.
        check(unsafe { copy(items.as_mut_ptr().cast(), self.address, bytes) }, "copy")?;
        Ok(items)
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        if let Ok(cuda) = driver() {
            // SAFETY: the memory is this buffer's own.
            unsafe { (cuda.cuMemFree_v2)(self.address) };
        }
    }
}
