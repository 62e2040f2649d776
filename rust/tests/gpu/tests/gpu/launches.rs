//! The launcher against the real driver.

use crate::kernel;
use minimal_cuda::{Buffer, Handle};
use std::ptr::null_mut;
use warpfold_launch::{DEFAULT_STREAM, Error, Shape, cooperative_capacity, launch_cooperative};

warpfold_launch::_driver_functions! {
    cuStreamCreate(*mut Handle, u32);
    cuStreamBeginCapture_v2(Handle, i32);
    cuStreamEndCapture(Handle, *mut Handle);
    cuGraphInstantiateWithFlags(*mut Handle, Handle, u64);
    cuGraphLaunch(Handle, Handle);
}

fn new_stream() -> Handle {
    const NON_BLOCKING: u32 = 1;
    let mut stream = null_mut();
    assert_eq!(unsafe { (driver().unwrap().cuStreamCreate)(&mut stream, NON_BLOCKING) }, 0);
    stream
}

/// Each launch adds 7 to a word.
struct Counter {
    function: Handle,
    word: Buffer<u32>,
    changes: Buffer<u32>,
}

impl Counter {
    fn new() -> Self {
        let function = kernel("read_across_syncs");
        let [word, changes] = [1, 1 << 20].map(|items| Buffer::new(&vec![0; items]).unwrap());
        minimal_cuda::synchronize().unwrap();
        Self { function, word, changes }
    }

    fn launch(&self, shape: Shape, stream: Handle) -> Result<u32, Error> {
        let Self { function, word, changes } = self;
        let grid =
            unsafe { launch_cooperative!(*function, shape, stream, (word.view(), changes.view())) };
        Ok(grid?.x)
    }

    fn launches(&self) -> u32 {
        self.word.to_vec().unwrap()[0] / 7
    }
}

#[test]
fn one_block_more_than_fits_is_an_error_that_names_the_largest_grid() {
    let counter = Counter::new();
    for shared_bytes in [0, 60_000] {
        let shape = |blocks| Shape::new(blocks, 256).with_shared_bytes(shared_bytes);
        let largest = unsafe { cooperative_capacity(counter.function, shape(1)) }.unwrap();
        assert_eq!(counter.launch(shape(largest), DEFAULT_STREAM), Ok(largest));
        let too_many = Error::GridTooLarge { blocks: u64::from(largest) + 1, largest };
        assert_eq!(counter.launch(shape(largest + 1), DEFAULT_STREAM), Err(too_many));
    }
    assert_eq!(counter.launches(), 2);
}

#[test]
fn wrong_arguments_are_refused() {
    let (function, shape) = (kernel("rotate"), Shape::new(1, 32));
    let refusal = |outcome: Result<_, Error>| outcome.unwrap_err().to_string();
    let none = refusal(unsafe { launch_cooperative!(function, shape, DEFAULT_STREAM, ()) });
    assert!(none.contains("takes 1 arguments"), "{none}");
    let bare = refusal(unsafe { launch_cooperative!(function, shape, DEFAULT_STREAM, (0_u64)) });
    assert!(bare.contains("argument 1 has 8 bytes, and the kernel's parameter has 16"), "{bare}");
}

#[test]
fn host_threads_launch_side_by_side() {
    let launch_many = || {
        let (counter, stream) = (Counter::new(), new_stream());
        for blocks in 1..=40 {
            counter.launch(Shape::new(1 + blocks % 8, 64), stream).unwrap();
        }
        assert_eq!(counter.launches(), 40);
    };
    std::thread::scope(|scope| (0..3).for_each(|_| drop(scope.spawn(launch_many))));
}

#[test]
fn a_captured_launch_can_be_replayed() {
    let (counter, stream, cuda) = (Counter::new(), new_stream(), driver().unwrap());
    let (mut graph, mut ready) = (null_mut(), null_mut());
    unsafe {
        assert_eq!((cuda.cuStreamBeginCapture_v2)(stream, 0), 0);
        counter.launch(Shape::new(9, 64), stream).unwrap();
        assert_eq!((cuda.cuStreamEndCapture)(stream, &mut graph), 0);
        assert_eq!((cuda.cuGraphInstantiateWithFlags)(&mut ready, graph, 0), 0);
        (0..3).for_each(|_| assert_eq!((cuda.cuGraphLaunch)(ready, stream), 0));
    }
    assert_eq!(counter.launches(), 3);
}
