//! The `http_proxy` program, with real sockets and curl. Its simulated tests are beside its source.

mod harness;
#[cfg(target_os = "linux")]
mod memory;
#[path = "../support/mod.rs"]
mod support;

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Seek, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};

use nix::sys::signal::Signal;

use harness::*;
use support::{line, say};

/// As the limit of a wait, this is so long that the hang guard would trip first.
const A_DAY: &str = "86400";

#[test]
fn one_connection_on_each_side_serves_many_requests() {
    let (proxy, accept) = start_by_hand(&[]);
    let three = url(&proxy) + "[1-3]";
    let curl = spawn_curl(&["-w", " %{num_connects}\n", &three], Stdio::null());
    let mut peer = accept();
    for number in 1..=3 {
        let head = read_head(&mut peer).unwrap();
        assert!(head.starts_with(&format!("GET /{number} HTTP/1.1\r\n")));
        assert!(head.contains("X-Forwarded-For: 127.0.0.1\r\nX-Forwarded-Proto: http\r\n"));
        say(&mut peer, "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi");
    }
    assert_eq!(output_of(curl), b"hi 1\nhi 0\nhi 0\n");
}

#[test]
fn chunks_go_both_ways_after_100_continue() {
    let mut body = vec![0; 3_000_000];
    fastrand::Rng::with_seed(1).fill(&mut body);
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(&body).unwrap();
    file.rewind().unwrap();

    let proxy = start(&[], |mut peer| {
        let head = read_head(&mut peer).unwrap();
        assert!(head.contains("Expect: 100-continue\r\n"));
        say(&mut peer, "HTTP/1.1 100 Continue\r\n\r\n");
        let mut upload = Vec::new();
        read_chunks(&mut peer, |chunk| upload.extend_from_slice(chunk));
        say(
            &mut peer,
            "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n",
        );
        for chunk in upload.chunks(70_001) {
            say(&mut peer, &format!("{:x}\r\n", chunk.len()));
            peer.get_mut().write_all(chunk).unwrap();
            say(&mut peer, "\r\n");
        }
        say(&mut peer, "0\r\n\r\n");
    });
    let arguments = ["--expect100-timeout", A_DAY, "-T", "-", &url(&proxy)];
    assert!(output_of(spawn_curl(&arguments, file)) == body);
}

#[test]
fn every_early_refusal_of_a_large_upload_is_heard() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("upload");
    File::create(&path).unwrap().set_len(50_000_000).unwrap();
    let proxy = start(&[], |mut peer| {
        read_head(&mut peer).unwrap();
        // Closing with input unread makes the kernel send a reset.
        peer.get_ref().peek(&mut [0]).unwrap();
        say(
            &mut peer,
            "HTTP/1.1 413 Content Too Large\r\nContent-Length: 3\r\n\r\nno ",
        );
    });
    let (path, url) = (path.to_str().unwrap(), url(&proxy));
    for attempt in 0..60 {
        let answer = curl(&["-H", "Expect:", "-w", "%{http_code}", "-T", path, &url]);
        assert_eq!(answer, "no 413", "attempt {attempt}");
    }
}

#[test]
fn curl_fails_on_a_body_that_a_reset_cut_short() {
    const PARTIAL_FILE: i32 = 18;
    const RECEIVE_ERROR: i32 = 56;
    let (proxy, accept) = start_by_hand(&[]);
    let (length, until_close) = ("Content-Length: 9\r\n\r\npart", "\r\npart");
    let chunked = "Transfer-Encoding: chunked\r\n\r\n4\r\npart\r\n";
    for (version, rest, code) in [
        ("--http1.1", length, PARTIAL_FILE),
        ("--http1.1", chunked, PARTIAL_FILE),
        ("--http1.1", until_close, PARTIAL_FILE),
        ("--http1.0", length, PARTIAL_FILE),
        ("--http1.0", chunked, RECEIVE_ERROR),
        ("--http1.0", until_close, RECEIVE_ERROR),
    ] {
        let mut curl = spawn_curl(&[version, &url(&proxy)], Stdio::null());
        let mut peer = accept();
        // The request is left unread, so that the close is a reset.
        peer.get_ref().peek(&mut [0]).unwrap();
        say(&mut peer, &format!("HTTP/1.1 200 OK\r\n{rest}"));
        expect_output(&mut curl, "part");
        drop(peer);
        assert_eq!(
            curl.wait().unwrap().code(),
            Some(code),
            "{version} {rest:?}"
        );
    }
}

#[test]
fn a_silent_upstream_gives_504_and_a_broken_one_502() {
    let status = |proxy| curl(&["-o", "/dev/null", "-w", "%{http_code}", &url(&proxy)]);
    let (silent, _never_served) = start_by_hand(&["--stall-timeout", "0.05"]);
    assert_eq!(status(silent), "504");
    assert_eq!(status(start(&[], drop)), "502");
}

#[test]
fn tls_chooses_a_certificate_by_name_and_agrees_on_http_1_1() {
    let folder = tempfile::tempdir().unwrap();
    let names = ["default.test", "one.test", "two.test"];
    let [default, one, two] = names.map(|name| {
        let made = rcgen::generate_simple_self_signed([name.to_owned()]).unwrap();
        let path = |kind| format!("{}/{name}.{kind}", folder.path().display());
        fs::write(path("crt"), made.cert.pem()).unwrap();
        fs::write(path("key"), made.signing_key.serialize_pem()).unwrap();
        (path("crt"), path("key"))
    });
    let flags = [
        &["--tls", &default.0, &default.1][..],
        &["--sni", "one.test", &one.0, &one.1],
        &["--sni", "two.test", &two.0, &two.1],
    ];
    let proxy = start(&flags.concat(), echo_heads);

    let port = proxy.address.port();
    for (name, (chain, _)) in names.into_iter().zip([default, one, two]) {
        let (place, url) = (
            format!("{name}:{port}:127.0.0.1"),
            format!("https://{name}:{port}/"),
        );
        // curl trusts this one certificate alone.
        let arguments = ["--verbose", "--cacert", &chain, "--resolve", &place, &url];
        let output = spawn_curl(&arguments, Stdio::null())
            .wait_with_output()
            .unwrap();
        let [head, log] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        assert!(output.status.success(), "{log}");
        assert!(head.contains("X-Forwarded-Proto: https\r\n"));
        let is_agreement = |it: &str| it.contains("server accepted") && it.ends_with("http/1.1");
        assert!(log.lines().any(is_agreement), "{log}");
    }
}

#[test]
fn metrics_count_the_requests() {
    let mut proxy = start(&["--metrics-port", "0"], echo_heads);
    let metrics = line(&mut proxy.output).replace("metrics on ", "http://") + "/metrics";
    curl(&[&(url(&proxy) + "[1-3]")]);
    let report = curl(&["--fail", &metrics]);
    let requests = "# TYPE http_proxy_requests_total counter\nhttp_proxy_requests_total 3\n";
    assert!(report.contains(requests), "{report}");
    assert!(
        report.contains("\nhttp_proxy_connects_total 1\n"),
        "{report}"
    );
}

#[test]
fn a_drain_finishes_a_transfer_and_refuses_new_clients() {
    let (mut proxy, accept) = start_by_hand(&["--drain-timeout", A_DAY]);
    let mut idle = proxy.connect();
    let mut curl = spawn_curl(&[&url(&proxy)], Stdio::null());
    let mut peer = accept();
    read_head(&mut peer).unwrap();
    say(
        &mut peer,
        "HTTP/1.1 200 OK\r\nContent-Length: 11\r\n\r\nbefore",
    );
    expect_output(&mut curl, "before");

    signal(&proxy, Signal::SIGTERM);
    // The idle client is dropped after the listener is closed.
    assert_eq!(idle.read(&mut [0]).unwrap(), 0);
    let refusal = TcpStream::connect(proxy.address).unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::ConnectionRefused);

    say(&mut peer, "after");
    assert_eq!(output_of(curl), b"after");
    assert_eq!(wait_for_exit(&mut proxy).code(), Some(0));
}

#[test]
fn a_drain_that_reaches_its_limit_fails() {
    let (mut proxy, accept) = start_by_hand(&["--drain-timeout", "0.05"]);
    let mut curl = spawn_curl(&[&url(&proxy)], Stdio::null());
    let _silent = accept();
    signal(&proxy, Signal::SIGTERM);
    assert_eq!(wait_for_exit(&mut proxy).code(), Some(1));
    assert!(!curl.wait().unwrap().success());
}

#[test]
fn an_idle_proxy_stops_though_its_clients_never_close() {
    let timeouts = ["--drain-timeout", "--idle-timeout", "--head-timeout"].map(|it| [it, A_DAY]);
    let flags = [timeouts.as_flattened(), &["--metrics-port", "0"]].concat();
    for stop in [Signal::SIGTERM, Signal::SIGINT] {
        let mut proxy = start(&flags, echo_heads);
        let (_silent, mut served) = (proxy.connect(), proxy.connect());
        say(&mut served, "GET / HTTP/1.1\r\nHost: example\r\n\r\n");
        assert_eq!(line(&mut served), "HTTP/1.1 200 OK");
        signal(&proxy, stop);
        assert_eq!(wait_for_exit(&mut proxy).code(), Some(0));
    }
}

#[test]
fn bad_arguments_are_explained() {
    for (arguments, complaint) in [
        ("", "usage: http_proxy"),
        ("0 localhost", "is not HOST:PORT"),
        ("x localhost:1", "\"x\" is not a port"),
        ("0 localhost:1 --idle-timeout -1", "positive number"),
        ("0 localhost:1 --max-clients 0", "zero"),
        ("0 localhost:1 --tls missing.crt missing.key", "missing.crt"),
        ("0 localhost:1 --nonsense", "--nonsense"),
    ] {
        let output = Command::new(PROGRAM)
            .args(arguments.split_whitespace())
            .output()
            .unwrap();
        assert_eq!(output.status.code(), Some(1));
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(said.contains(complaint), "{said}");
    }
}
