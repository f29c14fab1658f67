//! `--explain yes`.

use crate::support::{Server, wait_until};

/// The narration so far, once it has `last`. Each line's words are one space apart.
fn narration(server: &Server, last: &str) -> Vec<String> {
    wait_until("the narration", || server.log().contains(last));
    let log = server.log();
    let lines = log
        .lines()
        .filter_map(|line| line.split_once("] iteration "));
    lines
        .map(|(_, line)| Vec::from_iter(line.split_whitespace()).join(" "))
        .collect()
}

#[test]
fn each_stage_of_a_request_gets_a_line_in_order() {
    let server = Server::start(&[
        "--explain",
        "yes",
        "--appendonly",
        "yes",
        "--io-threads",
        "1",
    ]);
    let mut client = server.client();
    let id = client.call("CLIENT ID").integer();
    client.check("SET greeting hello => +OK");
    client.call("ECHO last");
    let lines = narration(&server, "\"last\"");
    let parse = lines.iter().position(|it| it.contains("\"SET\"")).unwrap();
    let (iterations, texts): (Vec<_>, Vec<_>) = lines[parse - 1..parse + 7]
        .iter()
        .map(|line| line.split_once(' ').unwrap())
        .unzip();
    let expected = format!(
        "read client {id} 38 bytes pipeline/read.rs
         parse client {id} \"SET\" \"greeting\" \"hello\" pipeline/parse.rs
         gate client {id} admitted pipeline/gate.rs
         call client {id} set changed the data pipeline/call.rs
         reply client {id} 5 bytes queued pipeline/reply.rs
         flush 61 bytes to the AOF pipeline/flush.rs
         flush client {id} 5 bytes to the socket pipeline/flush.rs
         sleep until the next event pipeline/sleep.rs"
    );
    assert_eq!(texts, Vec::from_iter(expected.lines().map(str::trim)));
    assert!(iterations.iter().all(|it| *it == iterations[0]));
    let accept = format!("accept client {id} connected from 127.0.0.1:");
    assert!(lines.iter().any(|line| line.contains(&accept)));
}

#[test]
fn secrets_stay_out_and_a_clients_text_stays_on_its_line() {
    let server = Server::start(&["--explain", "yes"]);
    let mut client = server.client();
    for request in [
        "AUTH hunter2",
        "AUHT hunter2",
        "HELLO 2 AUTH hunter2 hunter2",
        "ACL SETUSER ann >hunter2",
        "CONFIG SET masterauth hunter2",
        "CONFIG SET requirepas hunter2",
    ] {
        client.call(request);
    }
    client.call_words(["ECHO", "a\r\nforged"]);
    client.call_words(["ECHO", &"x".repeat(100_000)]);
    client.call("ECHO last");
    let lines = narration(&server, "\"last\"");
    assert!(!server.log().contains("hunter2"));
    assert!(
        lines
            .iter()
            .any(|line| line.contains("\"AUTH\" \"(redacted)\""))
    );
    assert!(lines.iter().any(|line| line.contains(r#""a\r\nforged""#)));
    assert!(lines.iter().all(|line| line.len() < 200));
}

#[test]
fn it_is_off_unless_asked_for() {
    let server = Server::start(&["--loglevel", "debug"]);
    server.client().check("SET greeting hello => +OK");
    assert!(!server.log().contains("] iteration "));
}
