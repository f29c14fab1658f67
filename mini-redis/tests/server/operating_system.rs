//! What the server asks of Linux and its services, and tells them.

use std::env::consts::ARCH;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::{MetadataExt, symlink};
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::process::Command;
use std::{fs, thread};

use nix::unistd::{Gid, Group, geteuid, getgid};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use crate::persistence::faults::Faults;
use crate::support::{Disk, MINI_REDIS, PATIENCE, Server, wait_until};

#[test]
fn syslog_gets_each_line_as_text_with_its_severity() {
    let (faults, disk) = (Faults::new(), Disk::empty());
    let flags = "--syslog-enabled yes --syslog-ident cache --syslog-facility LOCAL3";
    let mut server = disk.launch(&faults.command(), flags);
    server.client().send("SHUTDOWN");
    server.wait_for_exit();
    let trace = faults.trace();
    for line in [
        "openlog 152 cache\n",
        "syslog 5 Ready to accept",
        "syslog 4 Shutting down",
    ] {
        assert!(trace.contains(line), "{trace}");
    }
}

#[test]
fn the_unix_socket_is_given_to_a_group() {
    // Only root may name a group that it is not in.
    let gid = if geteuid().is_root() {
        Gid::from_raw(1)
    } else {
        getgid()
    };
    let (name, disk) = (Group::from_gid(gid).unwrap().unwrap().name, Disk::empty());
    let _server = disk.start(&format!("--unixsocket s --unixsocketgroup {name}"));
    assert_eq!(fs::metadata(disk.path("s")).unwrap().gid(), gid.as_raw());
    let error = Disk::empty().refusal("--unixsocket s --unixsocketgroup no-such-group");
    assert!(error.contains("there is no group"), "{error}");
}

#[test]
fn the_oom_score_follows_the_role_and_goes_back() {
    let score = |pid: &str| {
        let text = fs::read_to_string(format!("/proc/{pid}/oom_score_adj"));
        text.unwrap().trim().parse::<i32>().unwrap()
    };
    let (faults, disk, first) = (Faults::new(), Disk::empty(), score("self"));
    let relative = |value: i32| (first + value).min(1000);
    let server = faults.start(&disk, "--oom-score-adj yes --oom-score-adj-values 1 2 3");
    let mut client = server.client();
    let pid = client.info("process_id");
    assert_eq!(score(&pid), relative(1));

    faults.turn_on("sync-waits", "temp");
    client.call("BGSAVE");
    wait_until("it has forked", || server.log().contains("by process "));
    let log = server.log();
    let child = log.split_once("by process ").unwrap().1.lines().next();
    assert_eq!(score(child.unwrap()), relative(3));

    let master = Server::start(&[]);
    client.check(&format!("REPLICAOF 127.0.0.1 {} => +OK", master.port));
    assert_eq!(score(&pid), relative(2));
    client.check(r#"CONFIG SET oom-score-adj absolute oom-score-adj-values "0 2000 0" => +OK"#);
    assert_eq!(score(&pid), 1000);
    client.check("CONFIG SET oom-score-adj no => +OK");
    assert_eq!(score(&pid), first);
}

#[test]
fn an_abstract_notify_socket_hears_that_it_is_ready() {
    let disk = Disk::empty();
    let name = disk.path("notify").display().to_string();
    let systemd = UnixDatagram::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
    systemd.set_read_timeout(Some(PATIENCE)).unwrap();
    let variable = format!("NOTIFY_SOCKET=@{name}");
    let _server = disk.launch(&["env", &variable, MINI_REDIS], "--supervised systemd");
    let mut message = [0; 64];
    let len = systemd.recv(&mut message).unwrap();
    assert_eq!(&message[..len], b"READY=1\n");
}

#[test]
fn a_filter_that_kills_for_io_uring_only_turns_batching_off() {
    for call in [libc::SYS_io_uring_setup, libc::SYS_io_uring_enter] {
        let (rules, arch) = ([(call, Vec::new())].into(), ARCH.try_into().unwrap());
        let filter = SeccompFilter::new(
            rules,
            SeccompAction::Allow,
            SeccompAction::KillProcess,
            arch,
        );
        let program = BpfProgram::try_from(filter.unwrap()).unwrap();
        // It binds only this thread, and what that starts.
        let filtered = thread::spawn(move || {
            seccompiler::apply_filter(&program).unwrap();
            let server = Disk::empty().start("--backend epoll --io-batching yes");
            server.client().check("PING => +PONG");
            assert!(server.log().contains("a seccomp filter kills"));
            let error = Disk::empty().refusal("--backend io_uring");
            assert!(error.contains("choose another backend"), "{error}");
        });
        filtered.join().unwrap();
    }
}

#[test]
fn under_redis_name_the_version_has_redis_form() {
    let link = Disk::empty();
    symlink(MINI_REDIS, link.path("redis-server")).unwrap();
    let output = Command::new(link.path("redis-server"))
        .arg("--version")
        .output();
    assert!(
        output
            .unwrap()
            .stdout
            .starts_with(b"Redis server v=7.4.0 sha=")
    );
}
