//! Sends datagrams to the udp example.

mod support;

use std::net::UdpSocket;

use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;

use support::{HANG_GUARD, Server, line};

fn client_of(server: &Server) -> UdpSocket {
    let client = UdpSocket::bind("127.0.0.1:0").unwrap();
    client.connect(server.address).unwrap();
    client.set_read_timeout(Some(HANG_GUARD)).unwrap();
    client
}

fn receive(client: &UdpSocket) -> Vec<u8> {
    let mut buffer = vec![0; 1 << 16];
    let length = client.recv(&mut buffer).unwrap();
    buffer[..length].to_vec()
}

#[test]
fn datagrams_of_every_size_come_back_whole() {
    let server = Server::start(env!("CARGO_BIN_EXE_udp"), &[]);
    let client = client_of(&server);
    // The first is the most that IPv4 carries, and the second is macOS's default limit.
    let longest = if cfg!(target_os = "linux") {
        65_507
    } else {
        9216
    };
    let mut rng = fastrand::Rng::with_seed(0);
    for length in [0, 1, 1500, longest, 0, 5] {
        // This one has gone before its echo comes.
        client_of(&server).send(b"bye").unwrap();
        let mut datagram = vec![0; length];
        rng.fill(&mut datagram);
        client.send(&datagram).unwrap();
        assert!(receive(&client) == datagram, "{length} bytes");
    }
}

#[test]
fn a_backlog_is_served_in_several_turns() {
    let mut server = Server::start(env!("CARGO_BIN_EXE_udp"), &[]);
    let client = client_of(&server);
    let pid = Pid::from_raw(server.process.id().cast_signed());
    kill(pid, Signal::SIGSTOP).unwrap();
    waitpid(pid, Some(WaitPidFlag::WUNTRACED)).unwrap();
    for number in 0..100 {
        client.send(&[number]).unwrap();
    }
    kill(pid, Signal::SIGCONT).unwrap();
    for number in 0..100 {
        assert_eq!(receive(&client), [number]);
    }

    // A report may fall between two turns.
    let (mut echoed, mut turns) = (0, 0);
    while echoed < 100 {
        let report = line(&mut server.output);
        let mut numbers = report.split(' ').flat_map(str::parse::<u32>);
        echoed += numbers.next().unwrap();
        turns += numbers.next().unwrap();
    }
    assert_eq!(echoed, 100);
    assert!(turns >= 4, "{turns} turns of 32");
}
