//! Starting, listening, logging and stopping.

use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixDatagram, UnixStream};
use std::path::Path;
use std::process::Command;

use ae::BackendKind;
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getsid};
use tempfile::TempDir;

use crate::support::{MINI_REDIS, PATIENCE, Server, failure_to_start, wait_until};

fn failure(args: &[&str]) -> String {
    failure_to_start(TempDir::new().unwrap().path(), args)
}

fn ask_on_socket(path: &Path, request: &str) -> String {
    let (mut stream, mut reply) = (UnixStream::connect(path).unwrap(), String::new());
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream
        .write_all(format!("{request}\r\nQUIT\r\n").as_bytes())
        .unwrap();
    stream.read_to_string(&mut reply).unwrap();
    reply
}

#[test]
fn help_and_version_only_print() {
    let print = |flag| {
        let output = Command::new(MINI_REDIS).arg(flag).output().unwrap();
        assert!(output.status.success());
        String::from_utf8(output.stdout).unwrap()
    };
    assert!(print("--help").contains("  --port \"6379\"\n"));
    assert_eq!(
        print("-v"),
        format!("mini-redis {}\n", env!("CARGO_PKG_VERSION"))
    );
}

#[test]
fn a_bad_command_line_says_why() {
    for (args, cause) in [
        (
            &["--prot", "1"][..],
            "on the command line: unknown directive \"prot\"",
        ),
        (&["--port"], "port: it needs a value"),
        (
            &["--port", "x"],
            "port: argument couldn't be parsed into an integer, in \"x\"",
        ),
        (&["--backend", "x"], "backend: "),
        (&["--port", "0"], "nothing to listen on"),
        (&["--logfile", "missing/log"], "cannot open the logfile "),
        (&["missing.conf"], "cannot read missing.conf: No such file"),
        (&["a.conf", "b.conf"], "give one config file"),
    ] {
        let error = failure(args);
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_port_in_use_is_reported_even_by_a_daemon() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    for daemonize in ["no", "yes"] {
        let folder = TempDir::new().unwrap();
        let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
        fs::write(folder.path().join("pid"), "another's").unwrap();
        let args = [
            "--port",
            &port,
            "--daemonize",
            daemonize,
            "--pidfile",
            "pid",
            "--logfile",
            "log",
        ];
        let cause = format!("cannot listen on 127.0.0.1:{port}: Address already in use");
        assert!(failure_to_start(folder.path(), &args).contains(&cause));
        assert!(read("log").contains(&cause));
        assert_eq!(read("pid"), "another's");
    }
}

#[test]
fn signals_stop_it_cleanly_but_for_a_hangup() {
    for signal in [Signal::SIGTERM, Signal::SIGINT] {
        let mut server = Server::start(&["--unixsocket", "socket", "--pidfile", "pid"]);
        server.signal(Signal::SIGHUP);
        let pid = fs::read_to_string(server.folder().join("pid")).unwrap();
        assert_eq!(pid, server.client().info("process_id") + "\n");
        server.signal(signal);
        assert!(server.wait_for_exit().success());
        assert_eq!(fs::read_dir(server.folder()).unwrap().count(), 0);
    }
}

#[test]
fn a_unix_socket_serves_with_its_permissions() {
    let server = Server::start(&[
        "--port",
        "0",
        "--unixsocket",
        "socket",
        "--unixsocketperm",
        "660",
    ]);
    let path = server.folder().join("socket");
    assert_eq!(
        fs::metadata(&path).unwrap().permissions().mode() & 0o777,
        0o660
    );
    let error = failure_to_start(server.folder(), &["--port", "0", "--unixsocket", "socket"]);
    assert!(error.contains("cannot listen on socket"), "{error}");
    assert_eq!(ask_on_socket(&path, "PING"), "+PONG\r\n+OK\r\n");
}

#[test]
fn bind_takes_host_names_and_several_words() {
    let server = Server::start(&["--bind", "localhost 127.0.0.2 -::1"]);
    server
        .client()
        .check(r#"CONFIG GET bind => ["bind", "localhost 127.0.0.2 -::1"]"#);
    assert!(TcpStream::connect(("127.0.0.2", server.port)).is_ok());
}

#[test]
fn every_backend_serves() {
    for backend in BackendKind::available() {
        let server = Server::start(&["--backend", &backend.to_string()]);
        assert_eq!(
            server.client().info("multiplexing_api"),
            backend.to_string()
        );
    }
}

#[test]
fn maxclients_turns_clients_away_until_one_leaves() {
    let server = Server::start(&["--maxclients", "2"]);
    let (mut first, mut second) = (server.client(), server.client());
    second.check("PING => +PONG");
    assert_eq!(
        server.client().read_to_end(),
        b"-ERR max number of clients reached\r\n"
    );
    assert_eq!(first.info("rejected_connections"), "1");
    drop(second);
    first.wait_for_info("connected_clients", "1");
    server.client().check("PING => +PONG");
}

#[test]
fn maxclients_is_lowered_to_fit_the_descriptors() {
    for (threads, fitting) in [("1", 68), ("4", 44)] {
        let server = Server::launch(
            &["sh", "-c", "ulimit -n 100; exec \"$0\" \"$@\"", MINI_REDIS],
            &["--io-threads", threads],
        );
        let notice = format!("maxclients is lowered from 10000 to {fitting},");
        assert!(server.log().contains(&notice));
        let setting = format!(r#"CONFIG GET maxclients => ["maxclients", "{fitting}"]"#);
        server.client().check(&setting);
    }
}

#[test]
fn an_idle_client_is_closed_and_a_subscriber_is_not() {
    let server = Server::start(&["--tcp-keepalive", "1000000"]);
    let (mut subscriber, mut idle) = (server.client(), server.client());
    subscriber.check(r#"SUBSCRIBE a => ["subscribe", "a", 1]"#);
    idle.check("CONFIG SET timeout 1 => +OK");
    assert_eq!(idle.read_to_end(), b"");
    subscriber.check(r#"PING => ["pong", ""]"#);
}

#[test]
fn loglevel_changes_at_run_time() {
    let server = Server::start(&[]);
    let mut client = server.client();
    for (level, lines) in [("notice", 1), ("warning", 1), ("debug", 2), ("nothing", 2)] {
        client.check(&format!(
            "CONFIG SET loglevel {level} activerehashing no => +OK"
        ));
        assert_eq!(
            server.log().matches("activerehashing").count(),
            lines,
            "{level}"
        );
    }
}

/// A daemon is not the test's child, so `Server` cannot end it.
struct Daemon(Pid);

impl Drop for Daemon {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let _ = kill(self.0, Signal::SIGKILL);
        }
    }
}

#[test]
fn a_daemon_is_ready_when_its_starter_exits() {
    let folder = TempDir::new().unwrap();
    let path = |name| folder.path().join(name);
    // `output` also waits until the daemon lets go of the terminal.
    let starter = Command::new(MINI_REDIS)
        .args(
            "--daemonize yes --port 0 --unixsocket socket --pidfile pid --logfile log --dir"
                .split(' '),
        )
        .arg(folder.path())
        .output()
        .unwrap();
    assert!(starter.status.success() && starter.stdout.is_empty() && starter.stderr.is_empty());
    let pid = fs::read_to_string(path("pid")).unwrap();
    let daemon = Daemon(Pid::from_raw(pid.trim().parse().unwrap()));
    assert_eq!(getsid(Some(daemon.0)), Ok(daemon.0));
    assert_eq!(ask_on_socket(&path("socket"), "PING"), "+PONG\r\n+OK\r\n");

    fs::rename(path("log"), path("log.1")).unwrap();
    kill(daemon.0, Signal::SIGTERM).unwrap();
    wait_until("the pidfile is removed", || !path("pid").exists());
    assert!(
        fs::read_to_string(path("log.1"))
            .unwrap()
            .contains("Ready to accept")
    );
    assert!(fs::read_to_string(path("log")).unwrap().contains("Stopped"));
}

#[test]
fn systemd_hears_when_it_is_ready_and_when_it_stops() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("notify");
    let systemd = UnixDatagram::bind(&path).unwrap();
    systemd.set_read_timeout(Some(PATIENCE)).unwrap();
    let hear = || {
        let mut message = [0; 64];
        let len = systemd.recv(&mut message).unwrap();
        String::from_utf8_lossy(&message[..len]).trim().to_owned()
    };
    let variable = format!("NOTIFY_SOCKET={}", path.display());
    let server = Server::launch(
        &["env", &variable, MINI_REDIS],
        &["--supervised", "auto", "--daemonize", "yes"],
    );
    assert_eq!(hear(), "READY=1");
    server.signal(Signal::SIGTERM);
    assert_eq!(hear(), "STOPPING=1");
}

#[cfg(target_os = "linux")]
#[test]
fn huge_pages_are_off_unless_left_to_the_system() {
    let allowed = |flags: &[&str]| Server::start(flags).threads()[0].status("THP_enabled");
    let own = std::fs::read_to_string("/proc/self/status").unwrap();
    assert!(own.contains(&format!(
        "THP_enabled:\t{}\n",
        allowed(&["--disable-thp", "no"])
    )));
    assert_eq!(allowed(&[]), "0");
}
