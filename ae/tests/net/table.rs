//! Finding connections and their data.

use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;

use ae::EventLoop;
use ae::net::{self, ConnectionId, Connections, Handler, Input};

use crate::support::everywhere;

#[test]
fn a_connection_is_found_by_its_fd_until_it_has_gone() {
    everywhere(|rig| {
        let ((first, _peer), (second, _other)) = (rig.connect(), rig.connect());
        let table = &mut rig.server.table;
        let fds = [first, second].map(|id| table.stream(id).unwrap().as_raw_fd());
        assert_eq!(
            fds.map(|fd| table.id_of_fd(fd)),
            [Some(first), Some(second)]
        );
        assert_eq!([-1, 0, i32::MAX].map(|fd| table.id_of_fd(fd)), [None; 3]);
        table.abort(first);
        rig.flush();
        assert_eq!(
            fds.map(|fd| rig.server.table.id_of_fd(fd)),
            [None, Some(second)]
        );

        // It takes the first one's slot.
        let (third, _peer) = rig.connect();
        assert!(first < second && second < third);
        for (_, data) in rig.server.table.iter_mut().filter(|&(id, _)| id == third) {
            *data = "changed";
        }
        let data = [first, second, third].map(|id| rig.server.table.data(id).copied());
        assert_eq!(data, [None, Some("inbound"), Some("changed")]);
    });
}

struct Borrowing<'a>(Connections<&'a mut Vec<u8>>);

impl<'a> Handler for Borrowing<'a> {
    type Data = &'a mut Vec<u8>;

    fn connections(&mut self) -> &mut Connections<Self::Data> {
        &mut self.0
    }

    fn on_data(&mut self, _: &mut EventLoop<Self>, id: ConnectionId, input: &mut Input) {
        self.0.data_mut(id).unwrap().extend(input.take(input.len()));
    }
}

#[test]
#[expect(
    clippy::redundant_closure,
    reason = "`flush` by itself is not 'static here"
)]
fn a_handler_and_its_data_may_borrow() {
    let (ours, mut peer) = UnixStream::pair().unwrap();
    std::io::Write::write_all(&mut peer, b"hello").unwrap();
    drop(peer);
    let mut heard = Vec::new();
    {
        let (mut el, mut state) = (EventLoop::new().unwrap(), Borrowing(Connections::new()));
        (state.0.add(&mut el, ours.try_into().unwrap(), &mut heard)).unwrap();
        el.set_before_sleep(|el, state| net::flush(el, state));
        el.run(&mut state).unwrap();
    }
    assert_eq!(heard, b"hello");
}
