//! The rules of a kqueue kernel, over this system's readiness.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::rc::Rc;
use std::time::Duration;

use ae::backend::{Events, Timeout};
use ae::{Backend, Interest};
use nix::errno::Errno;
use nix::sys::stat::fstat;

use super::kqueue::{Kernel, Kqueue};
use super::outside::{borrow, ready_among};
use crate::support::{BOTH, NONE, READ, WRITE, readable};

#[derive(Clone, Default)]
pub struct Model(Rc<RefCell<State>>);

#[derive(Default)]
struct State {
    filters: BTreeMap<RawFd, Interest>,
    /// The filters for which there is no memory.
    refused: Interest,
}

fn file_type(fd: RawFd) -> libc::mode_t {
    fstat(borrow(fd)).unwrap().st_mode & libc::S_IFMT
}

impl Kernel for Model {
    fn add(&mut self, fd: RawFd, filter: Interest) -> nix::Result<()> {
        let mut state = self.0.borrow_mut();
        let probe = || ready_among(&[(fd, NONE)].into(), Some(Duration::ZERO));
        match file_type(fd) {
            _ if state.refused.contains(filter) => return Err(Errno::ENOMEM),
            libc::S_IFCHR => return Err(Errno::ENODEV),
            libc::S_IFIFO if filter == WRITE && !probe()?.is_empty() => return Err(Errno::EPIPE),
            libc::S_IFREG => panic!("a regular file's filter falls silent at its end"),
            _ => {}
        }
        *state.filters.entry(fd).or_default() |= filter;
        Ok(())
    }

    fn delete(&mut self, fd: RawFd, filter: Interest) -> nix::Result<()> {
        let filters = &mut self.0.borrow_mut().filters;
        let had = filters.remove(&fd).unwrap_or_default();
        assert!(
            had.contains(filter),
            "deleted a filter that was never added"
        );
        if had != filter {
            filters.insert(fd, had - filter);
        }
        Ok(())
    }

    fn wait(
        &mut self,
        events: &mut Events,
        room: usize,
        limit: Option<Duration>,
    ) -> nix::Result<()> {
        assert!(room > 0, "with no room, kevent does not wait");
        let filters = &self.0.borrow().filters;
        let found = ready_among(filters, limit)?;
        // The awkward order: each fd's write event first, and far from its read event.
        let all = [WRITE, READ].into_iter().flat_map(|filter| {
            let fired =
                move |&&(fd, ready): &&(RawFd, Interest)| (ready & filters[&fd]).contains(filter);
            found.iter().filter(fired).map(move |&(fd, _)| (fd, filter))
        });
        all.take(room)
            .for_each(|(fd, filter)| events.push(fd, filter));
        Ok(())
    }

    fn is_regular_file(&self, fd: RawFd) -> nix::Result<bool> {
        Ok(file_type(fd) == libc::S_IFREG)
    }

    fn queue(&self) -> Option<BorrowedFd<'_>> {
        None
    }
}

#[test]
fn a_failed_second_filter_undoes_the_first() {
    let (model, (socket, _peer)) = (Model::default(), readable());
    model.0.borrow_mut().refused = WRITE;
    let mut kqueue = Kqueue::new(model.clone());
    let error = kqueue
        .set_interest(socket.as_raw_fd(), NONE, BOTH)
        .unwrap_err();
    assert_eq!(error.raw_os_error(), Some(libc::ENOMEM));
    assert!(model.0.borrow().filters.is_empty());
}

#[test]
fn a_failed_switch_keeps_the_old_filter() {
    let (model, (socket, _peer)) = (Model::default(), readable());
    model.0.borrow_mut().refused = WRITE;
    let (mut kqueue, fd) = (Kqueue::new(model), socket.as_raw_fd());
    kqueue.set_interest(fd, NONE, READ).unwrap();
    kqueue.set_interest(fd, READ, WRITE).unwrap_err();

    let mut events = Events::default();
    kqueue.poll(&mut events, Timeout::ZERO).unwrap();
    assert!(events.iter().eq([(fd, READ)]));
}
