//! A table that is indexed by fd.

use std::ops::{Index, IndexMut};
use std::os::fd::RawFd;

/// Simulated sockets count down from here. No system call takes a negative number for a file, so
/// they cannot be mistaken for real ones. The numbers nearer to zero have meanings, as `AT_FDCWD` has.
pub(crate) const FIRST_SIMULATED_FD: RawFd = -1000;

/// A value for every fd up to the highest that has been [inserted](Self::entry).
pub(crate) struct FdMap<T> {
    real: Vec<T>,
    simulated: Vec<T>,
}

impl<T> FdMap<T> {
    pub const fn new() -> Self {
        Self {
            real: Vec::new(),
            simulated: Vec::new(),
        }
    }

    /// A negative fd is past the end of `real`, so a real one pays for no test of its sign.
    #[inline]
    pub fn get(&self, fd: RawFd) -> Option<&T> {
        let real = self.real.get(fd as usize);
        real.or_else(|| self.simulated.get(simulated_index(fd)?))
    }

    #[inline]
    pub fn get_mut(&mut self, fd: RawFd) -> Option<&mut T> {
        let real = self.real.get_mut(fd as usize);
        real.or_else(|| self.simulated.get_mut(simulated_index(fd)?))
    }

    /// Grows the table as far as `fd`, which must be real or simulated.
    pub fn entry(&mut self, fd: RawFd, vacant: impl FnMut() -> T) -> &mut T {
        let (values, index) = match simulated_index(fd) {
            Some(index) => (&mut self.simulated, index),
            None => (&mut self.real, fd as usize),
        };
        if index >= values.len() {
            values.resize_with(index + 1, vacant);
        }
        &mut values[index]
    }

    /// The values of the real fds, from 0 up.
    pub fn real(&self) -> &[T] {
        &self.real
    }
}

#[cold]
fn simulated_index(fd: RawFd) -> Option<usize> {
    (fd <= FIRST_SIMULATED_FD).then(|| FIRST_SIMULATED_FD.abs_diff(fd) as usize)
}

impl<T> Index<RawFd> for FdMap<T> {
    type Output = T;

    #[inline]
    fn index(&self, fd: RawFd) -> &T {
        self.get(fd).expect("the fd has an entry")
    }
}

impl<T> IndexMut<RawFd> for FdMap<T> {
    #[inline]
    fn index_mut(&mut self, fd: RawFd) -> &mut T {
        self.get_mut(fd).expect("the fd has an entry")
    }
}
