//! Listeners.

use std::cell::OnceCell;
use std::fs;
use std::io::ErrorKind;
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::net::UnixListener;
use std::rc::Rc;

use ae::net::{Address, Listener, Listening, Stream};

use crate::support::{PLAIN, Peer, Server, Transport, over};

#[test]
fn an_iteration_accepts_no_more_than_the_cap() {
    over(&PLAIN, |rig| {
        let mut listener = rig.listener();
        let address = listener.local_addr().unwrap();
        listener.set_accepts_per_iteration(3);
        listener.accept_on(&mut rig.el, Server::accept).unwrap();
        let _peers = [(); 8].map(|()| Peer::connect(&address, rig.transport));
        let mut counts = vec![0];
        rig.until(|server| {
            counts.push(server.accepted.len());
            server.accepted.len() == 8
        });
        let batches = counts.windows(2).map(|pair| pair[1] - pair[0]);
        assert_eq!(batches.max(), Some(3));
    });
}

#[test]
fn a_listener_that_is_closed_from_its_callback_accepts_no_more() {
    over(&PLAIN, |rig| {
        let listener = rig.listener();
        let address = listener.local_addr().unwrap();
        let _peers = [(); 3].map(|()| Peer::connect(&address, rig.transport));
        let handle = Rc::new(OnceCell::<Listening>::new());
        let own = Rc::clone(&handle);
        let listening = listener.accept_on(&mut rig.el, move |el, server, stream| {
            Server::accept(el, server, stream);
            own.get().unwrap().close(el);
        });
        handle.set(listening.unwrap()).unwrap();
        rig.until(|server| !server.accepted.is_empty());
        rig.until_asleep();
        handle.get().unwrap().close(&mut rig.el);
        assert_eq!(
            (rig.server.accepted.len(), rig.probe.watched_fds.get()),
            (1, 2)
        );
    });
}

#[test]
fn a_refused_client_hears_why_although_it_has_sent_a_request() {
    over(&PLAIN, |rig| {
        let listener = rig.listener();
        let mut peer = Peer::connect(&listener.local_addr().unwrap(), rig.transport);
        rig.send(&mut peer, b"request");
        let refuse =
            |_: &mut _, _: &mut _, stream: Result<Stream, _>| stream.unwrap().refuse(b"full");
        listener.accept_on(&mut rig.el, refuse).unwrap();
        rig.expect(&mut peer, b"full");
        rig.expect_eof(&mut peer);
    });
}

#[test]
fn a_client_that_dies_while_it_waits_costs_nothing() {
    over(&PLAIN, |rig| {
        Peer::connect(&rig.address, rig.transport).reset();
        let mut peer = Peer::connect(&rig.address, rig.transport);
        rig.send(&mut peer, b"ping");
        rig.expect(&mut peer, b"ping");
        rig.until(|server| server.table.len() == 1);
    });
}

#[test]
fn an_address_in_use_is_an_error() {
    over(&PLAIN, |rig| {
        let second = match &rig.address {
            Address::Tcp(address) => Listener::tcp(*address),
            Address::Unix(path) => Listener::unix(path),
            _ => unreachable!(),
        };
        assert_eq!(second.unwrap_err().kind(), ErrorKind::AddrInUse);
    });
}

#[test]
fn a_tcp_listener_reuses_its_port_and_keeps_to_its_family() {
    over(&[Transport::Ipv6], |rig| {
        let listener = rig.listener();
        let socket = socket2::SockRef::from(&listener);
        assert!(socket.reuse_address().unwrap() && socket.only_v6().unwrap());
    });
    let taken = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    assert!(Listener::tcp(taken.local_addr().unwrap()).is_err());
}

#[test]
fn a_dead_socket_file_is_replaced_and_any_other_file_is_kept() {
    let folder = tempfile::tempdir().unwrap();
    let (socket, file) = (folder.path().join("socket"), folder.path().join("file"));
    drop(Listener::unix(&socket).unwrap());
    let again = Listener::unix(&socket).unwrap();
    assert_eq!(again.local_addr().unwrap(), Address::Unix(socket));

    fs::write(&file, "precious").unwrap();
    assert_eq!(
        Listener::unix(&file).unwrap_err().kind(),
        ErrorKind::AddrInUse
    );
    assert_eq!(fs::read(&file).unwrap(), b"precious");

    let too_long = Listener::unix(folder.path().join("x".repeat(200)));
    assert_eq!(too_long.unwrap_err().kind(), ErrorKind::InvalidInput);
}

#[test]
fn a_live_socket_file_is_kept_and_its_owner_hears_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("socket");
    let second = || Listener::unix(&path).unwrap_err().kind();

    // Until it listens it refuses streams, as one with a full backlog does on the BSDs.
    let owner = socket2::Socket::new(socket2::Domain::UNIX, socket2::Type::STREAM, None).unwrap();
    (owner.bind(&socket2::SockAddr::unix(&path).unwrap())).unwrap();
    assert_eq!(second(), ErrorKind::AddrInUse);

    owner.listen(1).unwrap();
    owner.set_nonblocking(true).unwrap();
    assert_eq!(second(), ErrorKind::AddrInUse);
    assert_eq!(owner.accept().unwrap_err().kind(), ErrorKind::WouldBlock);

    let connect = |_| Stream::connect(Address::Unix(path.clone()));
    let _waiting = Vec::from_iter((0..8).map(connect));
    assert_eq!(second(), ErrorKind::AddrInUse);
}

#[test]
fn a_standard_listener_can_be_taken_over() {
    over(&PLAIN, |rig| {
        let folder = tempfile::tempdir().unwrap();
        let listener: Listener = match rig.transport {
            Transport::Unix => UnixListener::bind(folder.path().join("socket"))
                .unwrap()
                .try_into(),
            _ => TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
                .unwrap()
                .try_into(),
        }
        .unwrap();
        let mut peer = Peer::connect(&listener.local_addr().unwrap(), rig.transport);
        listener.accept_on(&mut rig.el, Server::accept).unwrap();
        rig.send(&mut peer, b"ping");
        rig.expect(&mut peer, b"ping");
    });
}

#[test]
fn a_paused_listener_keeps_its_clients_waiting() {
    over(&PLAIN, |rig| {
        let listener = rig.listener();
        let address = listener.local_addr().unwrap();
        let handle = Rc::new(OnceCell::<Listening>::new());
        let own = Rc::clone(&handle);
        let listening = listener.accept_on(&mut rig.el, move |el, server, stream| {
            Server::accept(el, server, stream);
            own.get().unwrap().pause(el).unwrap();
        });
        let listening = handle.get_or_init(|| listening.unwrap());
        let _peers = [(); 3].map(|()| Peer::connect(&address, rig.transport));
        for admitted in 1..=3 {
            rig.until(|server| server.accepted.len() >= admitted);
            rig.until_asleep();
            assert_eq!(rig.server.accepted.len(), admitted);
            listening.resume(&mut rig.el).unwrap();
        }
    });
}

#[test]
fn a_listener_that_is_taken_back_loses_no_client() {
    over(&PLAIN, |rig| {
        let listener = rig.listener();
        let address = listener.local_addr().unwrap();
        let _peers = [(); 3].map(|()| Peer::connect(&address, rig.transport));
        let handle = Rc::new(OnceCell::<Listening>::new());
        let own = Rc::clone(&handle);
        // From its own callback, and straight back to the same loop.
        let listening = listener.accept_on(&mut rig.el, move |el, server, _| {
            server.seen.push(b"old".to_vec());
            let listener = own.get().unwrap().take(el).unwrap();
            listener.accept_on(el, Server::accept).unwrap();
            own.get().unwrap().close(el);
        });
        let listening = handle.get_or_init(|| listening.unwrap());
        rig.until(|server| server.accepted.len() == 2);
        assert_eq!(rig.server.seen, [b"old"]);
        assert!(listening.take(&mut rig.el).is_none());
        listening.pause(&mut rig.el).unwrap();
        let _later = Peer::connect(&address, rig.transport);
        rig.until(|server| server.accepted.len() == 3);
    });
}
